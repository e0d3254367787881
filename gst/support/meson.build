gst_sources += files(
  'element.cpp',
  'engine_context.cpp',
  'in_place_element.cpp',
  'metadata_element.cpp',
  'va_display.cpp',
)
