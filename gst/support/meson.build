gst_sources += files(
  'element.cpp',
  'engine_context.cpp',
  'in_place_element.cpp',
  'metadata_element.cpp',
  'pipeline_graph.cpp',
  'va_display.cpp',
)
