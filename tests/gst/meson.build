gst_test_deps = [
  clnn_gst_dep,
  gst_analytics_dep,
  dependency('cairo', include_type: 'system'),
  dependency('gstreamer-check-1.0', include_type: 'system'),
  dependency('gmock', include_type: 'system'),
]
gst_rig_dep = declare_dependency(
  link_whole: static_library('gst_rig', 'rig/harness.cpp', 'rig/main.cpp', 'rig/pictures.cpp',
    dependencies: gst_test_deps, override_options: 'optimization=0'),
  dependencies: gst_test_deps,
)

gst_tests = {
  'gst_elements': [
    'cl_memory_test.cpp',
    'objects_test.cpp',
    'overlay_test.cpp',
    'publish_test.cpp',
    'video_format_test.cpp',
  ],
}
foreach name, sources : gst_tests
  test(name,
    executable(name + '_test', sources, dependencies: gst_rig_dep, override_options: 'optimization=0'),
    protocol: 'gtest', timeout: 900)
endforeach
