preprocess_test = executable('preprocess_test',
  'preprocess_test.cpp',
  dependencies: [engine_dep, gtest_dep, opencl_dep],
  override_options: 'optimization=0',
)
test('preprocess', preprocess_test, protocol: 'gtest', timeout: 300)
if has_gles
  # The tests of images make OpenCL's.
  test('gles_preprocess', preprocess_test, args: '--gtest_filter=-*Images*', env: on_gles,
    protocol: 'gtest', timeout: 300)
endif
