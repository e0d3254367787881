libva_dep = dependency('libva', required: get_option('va'), include_type: 'system')
libva_drm_dep = dependency('libva-drm', required: get_option('va'), include_type: 'system')

# Not found without libva.
va_interop_dep = dependency('', required: false)
if libva_dep.found() and libva_drm_dep.found()
  va_interop_dep = declare_dependency(
    link_with: static_library('clnn-va',
      'decoder_waits.cpp',
      'host_image.cpp',
      'importer.cpp',
      'routes.cpp',
      dependencies: [engine_dep, libva_dep, opencl_dep, threads_dep],
      pic: true,
    ),
    dependencies: [engine_dep, libva_dep],
  )
endif
