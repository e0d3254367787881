gst_sources += files(
  'event_log.cpp',
  'events.cpp',
)
