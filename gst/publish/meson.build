gst_sources += files(
  'broker.cpp',
  'frame_json.cpp',
  'line_file.cpp',
  'outbox.cpp',
  'results_file.cpp',
)
