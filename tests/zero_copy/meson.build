# These run on any device, with its real driver.
test('sharing',
  executable('sharing_test',
    'sharing_test.cpp',
    dependencies: [engine_dep, gtest_dep, opencl_dep],
    override_options: 'optimization=0',
  ),
  protocol: 'gtest',
  timeout: 300,
)

if rig_dep.found()
  test('rig',
    executable('rig_test',
      'check_tool_test.cpp',
      'importer_test.cpp',
      'layer_rules_test.cpp',
      'rig_sharing_test.cpp',
      'shared_tensors_test.cpp',
      dependencies: [rig_dep, va_interop_dep, gtest_dep, opencl_dep, test_support_dep],
      override_options: 'optimization=0',
    ),
    depends: clnn_tool,
    env: {'CLNN_TOOL': clnn_tool.full_path()},
    protocol: 'gtest',
    timeout: 600,
  )
  # Apart, as its engine lives on, and would keep the others from changing what the layer offers.
  test('group_limit',
    executable('group_limit_test', 'group_limit_test.cpp',
      dependencies: [rig_dep, kernel_cases_dep],
      override_options: 'optimization=0',
    ),
    protocol: 'gtest',
    timeout: 300,
  )
endif
