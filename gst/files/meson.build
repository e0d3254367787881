gst_sources += files(
  'demuxer_repairs.cpp',
  'file_digest.cpp',
  'file_kind.cpp',
  'inputs.cpp',
  'length_check.cpp',
  'lost_frames.cpp',
  'photo_source.cpp',
  'video_decoding.cpp',
  magick_dep.found() ? 'photo.cpp' : 'photo_absent.cpp',
)
