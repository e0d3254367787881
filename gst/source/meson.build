gst_sources += files(
  'camera_connection.cpp',
)
