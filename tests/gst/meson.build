gst_test_deps = [
  clnn_gst_dep,
  gst_analytics_dep,
  json_dep,
  test_support_dep,
  dependency('cairo', include_type: 'system'),
  dependency('gmock', include_type: 'system'),
  dependency('gstreamer-check-1.0', include_type: 'system'),
]
gst_rig_dep = declare_dependency(
  link_with: static_library('gst_rig',
    'rig/coco_precision.cpp',
    'rig/gated_device.cpp',
    'rig/harness.cpp',
    'rig/pictures.cpp',
    'rig/reference.cpp',
    'rig/route_check.cpp',
    'rig/servers.cpp',
    dependencies: gst_test_deps,
    override_options: 'optimization=0',
  ),
  sources: files('rig/main.cpp'),
  dependencies: gst_test_deps,
)

# Name: sources, further dependencies.
gst_tests = {
  'gst_elements': [
    [
      'cl_memory_test.cpp',
      'detect_flow_test.cpp',
      'detect_memory_test.cpp',
      'detect_test.cpp',
      'objects_test.cpp',
      'overlay_test.cpp',
      'video_format_test.cpp',
    ],
    [],
  ],
  'gst_inference': [['region_test.cpp', 'side_file_test.cpp', 'streams_test.cpp'], []],
  'gst_cameras': ['camera_test.cpp', []],
  'gst_events': [['publish_test.cpp', 'track_test.cpp', 'zones_test.cpp'], []],
  'gst_reference': ['reference_test.cpp', []],
}
if gst_analytics_dep.found()
  gst_tests += {'gst_analytics': ['analytics_test.cpp', []]}
endif
if mqtt_dep.found()
  gst_tests += {'gst_mqtt': ['mqtt_test.cpp', mqtt_dep]}
endif
if kafka_dep.found()
  gst_tests += {'gst_kafka': ['kafka_test.cpp', kafka_dep]}
endif
if rig_dep.found()
  # The plugin finds GStreamer's CUDA library by this name among those that are loaded.
  cuda_stand_in_dep = declare_dependency(
    link_with: shared_library('gstcuda-1.0', 'rig/cuda_stand_in.cpp',
      soversion: 0,
      include_directories: root_include,
      dependencies: gst_dep,
    ),
  )
  gst_tests += {'gst_zero_copy': [
    ['descriptor_test.cpp', 'device_failure_test.cpp', 'va_test.cpp'],
    [rig_dep, cuda_stand_in_dep],
  ]}
endif
if has_gles and gst_gl_dep.found()
  gst_tests += {'gst_gl_memory': ['gl_memory_test.cpp', gst_gl_dep]}
  if rig_dep.found()
    gst_tests += {'gst_egl_image': [['egl_image_test.cpp', 'rig/egl_stand_in.cpp'], [rig_dep, egl_dep, gles_dep]]}
  endif
endif
foreach name, parts : gst_tests
  test(name,
    executable(name + '_test', parts[0],
      dependencies: [gst_rig_dep, parts[1]],
      override_options: 'optimization=0',
    ),
    protocol: 'gtest',
    timeout: 900,
  )
endforeach

# Twelve models take minutes to compile on a CPU.
test('gst_models',
  executable('gst_models_test', 'models_test.cpp',
    dependencies: gst_rig_dep,
    override_options: 'optimization=0',
  ),
  suite: 'slow',
  protocol: 'gtest',
  timeout: 1200,
)

application_env = gst_plugin_env
application_env.set('CLNN_CPP_APPLICATION', cpp_application.full_path())
# The system's PyGObject can load the plugin only if that was built for the system's GStreamer.
system_python = find_program('/usr/bin/python3', required: false)
if system_python.found() and dependency('gstreamer-1.0').get_variable('prefix') == '/usr'
  probe = 'import gi; gi.require_version("Gst", "1.0")'
  if run_command(system_python, '-c', probe, check: false).returncode() == 0
    application_env.set('CLNN_PYTHON_APPLICATION',
      meson.project_source_root() / 'pipelines/read_metadata.py')
  endif
endif
test('applications',
  executable('applications_test', 'applications_test.cpp',
    dependencies: gst_rig_dep,
    override_options: 'optimization=0',
  ),
  env: application_env,
  depends: [gst_plugin, cpp_application],
  protocol: 'gtest',
  timeout: 300,
)

endurance_env = gst_plugin_env
endurance_env.set('GST_TRACERS', 'leaks')
test('endurance',
  executable('endurance_test', 'endurance_test.cpp',
    get_option('b_sanitize') == 'thread' ? 'rig/glib_locks.cpp' : [],
    dependencies: gst_rig_dep,
    override_options: 'optimization=0',
  ),
  env: endurance_env,
  depends: gst_plugin,
  protocol: 'gtest',
  timeout: 600,
)

executable('scaling', 'scaling.cpp',
  dependencies: [clnn_gst_dep, test_support_dep],
  override_options: 'optimization=0',
  build_by_default: false,
)

test('examples',
  executable('examples_test', 'examples_test.cpp',
    dependencies: gst_rig_dep,
    override_options: 'optimization=0',
  ),
  env: gst_plugin_env,
  depends: gst_plugin,
  suite: 'slow',
  protocol: 'gtest',
  timeout: 900,
)
