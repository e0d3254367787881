gst_sources += files(
  'launch_line.cpp',
  'page_edits.cpp',
  'site.cpp',
  'site_file.cpp',
  'site_shapes.cpp',
  'stage_settings.cpp',
  'yaml_entry.cpp',
)
