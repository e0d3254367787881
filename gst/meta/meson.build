gst_sources += files(
  'attacher.cpp',
  'copies.cpp',
  'frame_results.cpp',
  'gather.cpp',
  'near_labels.cpp',
  'objects.cpp',
  'record.cpp',
  'regions.cpp',
  'remap.cpp',
  'scaler.cpp',
  'transforms.cpp',
  'upstream.cpp',
)
