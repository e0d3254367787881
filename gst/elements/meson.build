gst_sources += files(
  'classify.cpp',
  'detect.cpp',
  'elements.cpp',
  'file_source.cpp',
  'infer.cpp',
  'overlay.cpp',
  'publish.cpp',
  'segment.cpp',
  'source.cpp',
  'track.cpp',
  'transfer.cpp',
  'zones.cpp',
)
