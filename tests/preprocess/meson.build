test('preprocess',
  executable('preprocess_test',
    'preprocess_test.cpp',
    dependencies: [engine_dep, gtest_dep, opencl_dep],
    override_options: 'optimization=0',
  ),
  protocol: 'gtest',
  timeout: 300,
)
