gst_sources += files(
  'copies.cpp',
  'event_log.cpp',
  'events.cpp',
  'frame_json.cpp',
  'frame_results.cpp',
  'gather.cpp',
  'objects.cpp',
  'record.cpp',
  'regions.cpp',
  'remap.cpp',
  'scaler.cpp',
  'transforms.cpp',
)
