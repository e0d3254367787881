gst_sources += files(
  'attacher.cpp',
  'copies.cpp',
  'frame_results.cpp',
  'gather.cpp',
  'objects.cpp',
  'record.cpp',
  'regions.cpp',
  'remap.cpp',
)
