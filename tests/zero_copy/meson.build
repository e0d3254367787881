# These run on any device, with its real driver.
test('sharing',
  executable('sharing_test',
    'sharing_test.cpp',
    dependencies: [engine_dep, gtest_dep, opencl_dep],
  ),
  protocol: 'gtest',
  timeout: 300,
)

if rig_dep.found()
  test('rig',
    executable('rig_test',
      'importer_test.cpp',
      'layer_rules_test.cpp',
      'rig_sharing_test.cpp',
      dependencies: [rig_dep, va_interop_dep, gtest_dep, opencl_dep, threads_dep],
    ),
    protocol: 'gtest',
    timeout: 600,
  )
endif
