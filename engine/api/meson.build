entry_headers = files('clnn.h', 'clnn.hpp')
install_headers(entry_headers, subdir: 'clnn')

# A parent project includes <clnn/clnn.h> too, as if it were installed.
subdir('clnn')
clnn_dep = declare_dependency(
  sources: copied_headers,
  include_directories: include_directories('.'),
  dependencies: [engine_dep, dependency('OpenCL', include_type: 'system')],
)
meson.override_dependency('clnn', clnn_dep)
