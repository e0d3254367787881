gst_sources += files(
  'async_element.cpp',
  'buffer_reserve.cpp',
  'in_place_element.cpp',
  'metadata_element.cpp',
  'output_fifo.cpp',
  'upstream.cpp',
)
