gst_sources += files(
  'element.cpp',
  'pipeline_graph.cpp',
  'va_display.cpp',
)
