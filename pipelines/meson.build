executable('share_opencl', 'share_opencl.cpp',
  dependencies: [
    clnn_gst_public_dep,
    dependency('cairo', include_type: 'system'),
    dependency('gstreamer-app-1.0', include_type: 'system'),
  ],
)

cpp_application = executable('read_metadata', 'read_metadata.cpp',
  dependencies: [clnn_gst_public_dep, dependency('gstreamer-app-1.0', include_type: 'system')],
)
