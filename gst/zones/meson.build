gst_sources += files(
  'zone_counter.cpp',
  'zone_file.cpp',
)
