device_sources = files(
  'cl/cl_device.cpp',
  'cl/cl_memory.cpp',
  'cl/cl_queue.cpp',
  'cl/cl_sharing.cpp',
  'cl/completions.cpp',
  'cl/extensions.cpp',
  'cl/facts.cpp',
  'cl/platforms.cpp',
  'cl/status.cpp',
  'compile_context.cpp',
  'disk_cache.cpp',
  'event.cpp',
  'hidden_ptx.cpp',
)

device_deps = [fmt_dep, opencl_dep, threads_dep, dependency('libxxhash', include_type: 'system')]
