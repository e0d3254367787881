test_support_dep = declare_dependency(
  link_with: static_library('test_support', 'onnx_builder.cpp', 'tiny_detectors.cpp',
    dependencies: [engine_dep, onnx_schema_dep],
    override_options: 'optimization=0',
  ),
  dependencies: engine_dep,
)

add_test_setup('default',
  env: {
    'CLNN_SHARED_DATA': meson.project_source_root() / '..' / 'shared',
    'CLNN_SOURCE_DIR': meson.project_source_root(),
  },
  is_default: true,
)
