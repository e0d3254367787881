subdir('device')

libclnn = library('clnn', device_sources,
  include_directories: root_include,
  dependencies: device_deps,
)
engine_dep = declare_dependency(
  include_directories: root_include,
  link_with: libclnn,
  dependencies: fmt_dep,
)
