test('device',
  executable('device_test',
    'compile_context_test.cpp',
    'device_test.cpp',
    'event_test.cpp',
    dependencies: [engine_dep, gtest_dep, threads_dep],
    override_options: 'optimization=0',
  ),
  env: {'POCL_MAX_PTHREAD_COUNT': '4'},  # Enough for three queues to run at once.
  protocol: 'gtest',
  timeout: 300,
)
