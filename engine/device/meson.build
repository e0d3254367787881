device_sources = files(
  'cl/cl_device.cpp',
  'cl/cl_memory.cpp',
  'cl/cl_queue.cpp',
  'cl/cl_sharing.cpp',
  'cl/completions.cpp',
  'cl/extensions.cpp',
  'cl/facts.cpp',
  'cl/host_views.cpp',
  'cl/platforms.cpp',
  'cl/status.cpp',
  'compile_context.cpp',
  'disk_cache.cpp',
  'engine.cpp',
  'event.cpp',
  'hidden_ptx.cpp',
  'target.cpp',
)

device_deps = [fmt_dep, opencl_dep, threads_dep, dependency('libxxhash', include_type: 'system')]

egl_dep = dependency('egl', required: get_option('gles'), include_type: 'system')
gles_dep = dependency('glesv2', required: get_option('gles'), include_type: 'system')
has_gles = egl_dep.found() and gles_dep.found()
if has_gles
  device_deps += [egl_dep, gles_dep]
  device_sources += files(
    'gles/context.cpp',
    'gles/displays.cpp',
    'gles/egl_image.cpp',
    'gles/gl_device.cpp',
    'gles/gl_kernel.cpp',
    'gles/gl_memory.cpp',
    'gles/gl_queue.cpp',
    'gles/worker.cpp',
  )
else
  device_sources += files('gles/absent.cpp')
endif
