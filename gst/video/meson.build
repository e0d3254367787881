gst_sources += files(
  'mapped_frame.cpp',
  'stream_orientation.cpp',
  'unpacked_frame.cpp',
  'video_format.cpp',
)
