gst_sources += files(
  'inference_element.cpp',
  'inference_properties.cpp',
  'lag_watch.cpp',
  'live_lag.cpp',
  'model_slot.cpp',
  'motion_gate.cpp',
  'object_crops.cpp',
  'picture_dump.cpp',
  'regions.cpp',
  'statistics.cpp',
  'tensor_description.cpp',
)
