kernel_cases_dep = declare_dependency(
  link_with: static_library('kernel_cases', 'kernel_cases.cpp', 'tiers.cpp',
    dependencies: [engine_dep, gtest_dep],
    override_options: 'optimization=0',
  ),
  dependencies: [test_support_dep, gtest_dep],
)

executable('dump_kernels', 'dump_kernels.cpp',
  dependencies: kernel_cases_dep,
  override_options: 'optimization=0',
)

engine_test = executable('engine_test',
  'gles_test.cpp',
  'kernel_test.cpp',
  'lowering_test.cpp',
  'memory_plan_test.cpp',
  'model_file_test.cpp',
  'network_test.cpp',
  'node_test.cpp',
  'passes_test.cpp',
  'random_graph_test.cpp',
  'side_by_side_test.cpp',
  'source_test.cpp',
  'tracker_test.cpp',
  'tuner_test.cpp',
  dependencies: kernel_cases_dep,
  override_options: 'optimization=0',
)

# PoCL compiles on one core, so the kernel tests run as several processes.
foreach name, filter : {
  'engine': '-All/Kernels.*:*.Slow*:*Gles*',
  'gles': 'All/Kernels.*/*gles_*:*Gles*',
  'cpu_kernels': 'All/Kernels.*/cpu_*',
  'portable_kernels': 'All/Kernels.*/portable_*',
  'tensor_core_kernels': 'All/Kernels.*/tensor_cores_*',
}
  test(name, engine_test, args: '--gtest_filter=' + filter, protocol: 'gtest', timeout: 900)
endforeach
if has_gles
  test('gles_networks', engine_test, args: '--gtest_filter=Network.*', env: on_gles,
    protocol: 'gtest', timeout: 300)
endif
test('engine_on_device', engine_test, args: '--gtest_filter=*.Slow*', suite: 'slow',
  protocol: 'gtest', timeout: 1200)

test('tool',
  executable('tool_test', 'tool_test.cpp', model_inputs_source, npy_source,
    dependencies: [test_support_dep, gtest_dep, json_dep],
    override_options: 'optimization=0',
  ),
  env: {'CLNN_TOOL': clnn_tool.full_path()},
  depends: clnn_tool,
  protocol: 'gtest',
  timeout: 300,
)

test('tasks',
  executable('tasks_test', 'family_test.cpp', 'vision_model_test.cpp', 'vision_test.cpp',
    dependencies: kernel_cases_dep,
    override_options: 'optimization=0',
  ),
  protocol: 'gtest',
  timeout: 300,
)
