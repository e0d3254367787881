gst_sources += files(
  'clip_file.cpp',
  'clip_recorder.cpp',
  'frame_encoder.cpp',
  'host_pixels.cpp',
  'privacy.cpp',
  'record_folder.cpp',
  'side_pipeline.cpp',
  'snapshots.cpp',
)
