gst_sources += files(
  'exif_orientation.cpp',
  'mapped_frame.cpp',
  'packet_tap.cpp',
  'stream_orientation.cpp',
  'unpacked_frame.cpp',
  'video_format.cpp',
)
