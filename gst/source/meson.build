gst_sources += files(
  'camera_connection.cpp',
  'certificate_check.cpp',
  'failure_cause.cpp',
)
