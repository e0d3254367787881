# Every test that runs on the stand-ins for a GPU.
if not rig_dep.found()
  subdir_done()
endif

# The plugin finds GStreamer's CUDA library by this name among those that are loaded.
cuda_stand_in = shared_library('gstcuda-1.0', '../gst/rig/cuda_stand_in.cpp',
  soversion: 0,
  include_directories: root_include,
  dependencies: gst_dep,
)
has_egl_images = has_gles and gst_gl_dep.found()

rig_test = executable('rig_test',
  '../gst/descriptor_test.cpp',
  '../gst/device_failure_test.cpp',
  '../gst/integrated_gpu_test.cpp',
  '../gst/va_test.cpp',
  'check_tool_test.cpp',
  'group_limit_test.cpp',
  'importer_test.cpp',
  'layer_rules_test.cpp',
  'rig_sharing_test.cpp',
  'shared_tensors_test.cpp',
  has_egl_images ? ['../gst/egl_image_test.cpp', '../gst/rig/egl_stand_in.cpp'] : [],
  objects: [gst_test.extract_objects(gst_rig_sources), kernel_case_objects],
  cpp_pch: '../../pch/gst_tests.h',
  link_with: cuda_stand_in,
  dependencies: [gst_test_deps, rig_dep, va_interop_dep, egl_dep, gles_dep],
  override_options: 'optimization=0',
)

rig_runs = {
  'rig': {'env': {'CLNN_TOOL': clnn_tool.full_path()}, 'depends': clnn_tool},
  'gst_zero_copy': {'filter': 'Descriptors.*:DeviceFailure.*:Va.*:VaRoute.*:*/VaRoute.*', 'suite': 'slow'},
  'integrated_gpu': {'filter': 'IntegratedGpu.*'},
  # Apart, as its engine lives on, and would keep the others from changing what the layer offers.
  'group_limit': {'filter': 'GroupLimit.*'},
}
if has_egl_images
  rig_runs += {'gst_egl_image': {'filter': 'Egl*'}}
endif
test_programs += {'program': rig_test, 'suite': 'rig', 'runs': rig_runs}
