gst_sources += files(
  'async_element.cpp',
  'inference_element.cpp',
  'inference_properties.cpp',
  'labels.cpp',
  'loaded_model.cpp',
  'model_info.cpp',
  'output_fifo.cpp',
  'picture_dump.cpp',
  'regions.cpp',
  'statistics.cpp',
  'tensor_description.cpp',
)
