# Every test that needs neither GStreamer nor the rig.
kernel_case_sources = files('kernel_cases.cpp', 'tiers.cpp')
stock_sources = files('shipped_configurations.cpp', 'stock_networks.cpp')
engine_test = executable('engine_test',
  '../device/compile_context_test.cpp',
  '../device/device_test.cpp',
  '../device/event_test.cpp',
  '../library/application_kernel_test.cpp',
  '../library/c_api_test.cpp',
  '../library/introspection_test.cpp',
  '../library/model_test.cpp',
  '../library/threads_test.cpp',
  '../preprocess/preprocess_test.cpp',
  '../zero_copy/sharing_test.cpp',
  'box_layout_test.cpp',
  'bundles_test.cpp',
  'family_test.cpp',
  'first_use_test.cpp',
  'gles_test.cpp',
  'kernel_test.cpp',
  'lowering_test.cpp',
  'map_family_test.cpp',
  'memory_plan_test.cpp',
  'model_file_test.cpp',
  'network_test.cpp',
  'node_test.cpp',
  'pace_test.cpp',
  'passes_test.cpp',
  'quantization_test.cpp',
  'random_graph_test.cpp',
  'source_test.cpp',
  'structure_test.cpp',
  'tool_test.cpp',
  'tracker_test.cpp',
  'tuner_test.cpp',
  'vision_model_test.cpp',
  'vision_test.cpp',
  kernel_case_sources,
  stock_sources,
  model_inputs_source,
  npy_source,
  cpp_pch: '../../pch/engine_tests.h',
  dependencies: [dependency('gtest', main: true), gtest_dep, json_dep, opencl_dep, engine_test_dep],
  override_options: 'optimization=0',
)
kernel_case_objects = engine_test.extract_objects(kernel_case_sources)

# For scripts/check-kernels.
executable('dump_kernels', 'dump_kernels.cpp',
  objects: [kernel_case_objects, engine_test.extract_objects(stock_sources)],
  dependencies: [gtest_dep, engine_test_dep],
  override_options: 'optimization=0',
)

# PoCL compiles on one core, so the kernel tests run as several processes.
test_programs += {'program': engine_test, 'suite': 'engine', 'runs': {
  'engine': {},
  'device': {
    'filter': 'CompileContextTest.*:DeviceTest.*:Engine.*:SelectDevice.*',
    'env': {'POCL_MAX_PTHREAD_COUNT': '4'},  # Enough for three queues to run at once.
  },
  'library': {'filter': 'ApplicationKernel.*:CustomOperator.*:CApi.*:OneLine.*:Threads.*'},
  'preprocess': {'filter': 'Preprocess.*:SharingTest.*'},
  'cpu_kernels': {'filter': 'All/Kernels.*/cpu_*'},
  'portable_kernels': {'filter': 'All/Kernels.*/portable_*', 'suite': 'slow'},
  'other_gpu_kernels': {'filter': 'All/Kernels.*/xmx*:All/Kernels.*/packed_halves_*'},
  'tensor_core_kernels': {'filter': 'All/Kernels.*/tensor_cores_*', 'suite': 'slow'},
  'gles': {'filter': 'All/Kernels.*/*gles_*:*Gles*', 'suite': 'gles'},
  'tool': {
    'filter': 'Tool.*',
    'env': {'CLNN_TOOL': clnn_tool.full_path()},
    'depends': clnn_tool,
    'suite': 'tool',
  },
  'engine_on_device': {'filter': '*.Slow*', 'suite': 'slow'},
}}

if has_gles
  # The same cases on the other back end, but for those that make OpenCL's images.
  test('gles_networks', engine_test, args: '--gtest_filter=Network.*:Preprocess.*-*Images*',
    env: {'CLNN_DEVICE': 'gles'}, suite: 'gles', protocol: 'gtest', timeout: 300)
endif
