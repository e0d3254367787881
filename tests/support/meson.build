# The engine's own tests look inside it, so they link the archive and not libclnn.
engine_inside_dep = declare_dependency(
  include_directories: [root_include, public_include],
  link_with: engine_archive,
  dependencies: [fmt_dep, glib_dep, threads_dep],
)
test_support = static_library('test_support', 'onnx_builder.cpp', 'tiny_detectors.cpp',
  dependencies: [engine_inside_dep, onnx_schema_dep],
  override_options: 'optimization=0',
)
engine_test_dep = declare_dependency(link_with: test_support, dependencies: engine_inside_dep)
test_support_dep = declare_dependency(link_with: [libclnn, test_support], dependencies: engine_dep)

add_test_setup('default',
  env: {
    'CLNN_SHARED_DATA': meson.project_source_root() / '..' / 'shared',
    'CLNN_SOURCE_DIR': meson.project_source_root(),
  },
  is_default: true,
)
