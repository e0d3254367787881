gst_sources += files(
  'database.cpp',
  'event_store.cpp',
  'moment_store.cpp',
  'vector_scan.cpp',
)
