library_tests = {
  'library': ['application_kernel_test.cpp', 'c_api_test.cpp', 'introspection_test.cpp'],
  'threads': ['threads_test.cpp'],
}
foreach name, sources : library_tests
  test(name,
    executable(name + '_test', sources,
      dependencies: [engine_dep, gtest_dep, opencl_dep, test_support_dep],
      override_options: 'optimization=0',
    ),
    protocol: 'gtest',
    timeout: 600,
  )
endforeach
