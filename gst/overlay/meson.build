gst_sources += files(
  'captions.cpp',
  'covers.cpp',
  'device_painter.cpp',
  'frame_drawing.cpp',
  'host_painter.cpp',
  'object_drawing.cpp',
  'overlay_caps.cpp',
  'polygons.cpp',
  'scene.cpp',
  'text_masks.cpp',
  'trails.cpp',
  'upright_view.cpp',
)
