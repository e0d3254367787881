rig_dep = dependency('', required: false)
if not va_interop_dep.found()
  subdir_done()
endif

opencl_headers_dep = opencl_dep.partial_dependency(compile_args: true, includes: true)

# libva opens a driver by this name.
rig_va_driver = shared_library('rig_drv_video', 'va_entry_points.cpp', 'va_surface.cpp',
  name_prefix: '',
  include_directories: root_include,
  dependencies: libva_dep.partial_dependency(compile_args: true, includes: true),
)

rig_layer = shared_library('rig-layer',
  'layer_entry_points.cpp',
  'layer_faults.cpp',
  'layer_objects.cpp',
  include_directories: root_include,
  link_with: rig_va_driver,
  dependencies: [libva_dep, opencl_headers_dep],
)

rig_render_node = shared_library('rig-render-node', 'render_node.cpp',
  include_directories: root_include,
  dependencies: [dependency('dl'), dependency('gobject-2.0', include_type: 'system')],
)

rig_dep = declare_dependency(
  link_whole: static_library('rig', 'rig.cpp',
    include_directories: root_include,
    dependencies: [gtest_dep, libva_dep, libva_drm_dep],
  ),
  link_with: [rig_render_node, rig_layer, rig_va_driver],
  dependencies: [dependency('dl'), libva_dep, libva_drm_dep],
)
