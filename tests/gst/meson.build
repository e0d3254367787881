gst_test_deps = [
  clnn_gst_dep,
  gst_analytics_dep,
  gtest_dep,
  json_dep,
  test_support_dep,
  dependency('cairo', include_type: 'system'),
  dependency('gstreamer-check-1.0', include_type: 'system'),
]
gst_rig_sources = files(
  'rig/gated_device.cpp',
  'rig/harness.cpp',
  'rig/main.cpp',
  'rig/pictures.cpp',
  'rig/reference.cpp',
  'rig/route_check.cpp',
  'rig/servers.cpp',
)

gst_test = executable('gst_test',
  '../fuzz/mutation_test.cpp',
  'applications_test.cpp',
  'blur_test.cpp',
  'camera_test.cpp',
  'cl_memory_test.cpp',
  'counting_test.cpp',
  'decoder_needs_test.cpp',
  'detect_flow_test.cpp',
  'detect_memory_test.cpp',
  'detect_test.cpp',
  'endurance_test.cpp',
  'events_test.cpp',
  'examples_test.cpp',
  'files_test.cpp',
  'labels_test.cpp',
  'live_lag_test.cpp',
  'map_test.cpp',
  'models_test.cpp',
  'motion_test.cpp',
  'objects_test.cpp',
  'overlay_test.cpp',
  'publish_test.cpp',
  'record_test.cpp',
  'reference_test.cpp',
  'region_test.cpp',
  'side_file_test.cpp',
  'site_test.cpp',
  'streams_test.cpp',
  'track_test.cpp',
  'upstream_test.cpp',
  'video_format_test.cpp',
  'zones_test.cpp',
  'zoo_test.cpp',
  fuzz_sources,
  gst_rig_sources,
  gst_analytics_dep.found() ? 'analytics_test.cpp' : [],
  has_gles and gst_gl_dep.found() ? ['gl_memory_test.cpp', 'mesa_test.cpp'] : [],
  kafka_dep.found() ? 'kafka_test.cpp' : [],
  mqtt_dep.found() ? 'mqtt_test.cpp' : [],
  get_option('b_sanitize') == 'thread' ? 'rig/glib_locks.cpp' : [],
  cpp_pch: '../../pch/gst_tests.h',
  dependencies: [gst_test_deps, gst_gl_dep, kafka_dep, mqtt_dep],
  override_options: 'optimization=0',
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

endurance_env = gst_plugin_env
endurance_env.set('GST_TRACERS', 'leaks')

example_env = gst_plugin_env
example_env.prepend('PATH', meson.project_build_root() / 'tools')

gst_runs = {
  'gst_elements': {},
  'gst_cameras': {'filter': 'Camera*'},
  'gst_reference': {'filter': 'Reference.*'},
  'mutants': {'filter': 'All/Mutants.*', 'suite': 'fuzz'},
  'applications': {
    'filter': 'Languages/Application.*:ResultsMeta.*',
    'env': application_env,
    'depends': [gst_plugin, cpp_application],
  },
  'endurance': {'filter': 'Endurance.*:KilledPublisher.*', 'env': endurance_env, 'depends': gst_plugin},
  # Twelve models take minutes to compile on a CPU.
  'gst_models': {'filter': '*/Detectors.*:Models.*', 'suite': 'slow'},
  'gst_zoo': {'filter': 'All/Zoo.*', 'suite': 'slow'},
  'examples': {
    'filter': 'Examples.*',
    'env': example_env,
    'depends': [gst_plugin, clnn_tool],
    'suite': 'slow',
  },
}
if mqtt_dep.found() or kafka_dep.found()
  gst_runs += {'gst_brokers': {'filter': 'Broker.*:Kafka.*:Mqtt.*'}}
endif
if has_gles and gst_gl_dep.found()
  gst_runs += {'gst_gl_memory': {'filter': 'Apis/GlMemory.*'}}
endif
test_programs += {'program': gst_test, 'suite': 'gst', 'runs': gst_runs}
alias_target('element-tests', gst_test, gst_plugin, clnn_tool, cpp_application)

executable('scaling', 'scaling.cpp',
  dependencies: [clnn_gst_dep, test_support_dep],
  override_options: 'optimization=0',
  build_by_default: false,
)
