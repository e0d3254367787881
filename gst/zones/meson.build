gst_sources += files(
  'ground_plane.cpp',
  'jump_filter.cpp',
  'passage.cpp',
  'shapes.cpp',
  'zone_counter.cpp',
  'zone_file.cpp',
)
