gst_version = '>= 1.20'
gst_dep = declare_dependency(
  dependencies: [
    dependency('gstreamer-1.0', version: gst_version, include_type: 'system'),
    dependency('gstreamer-base-1.0', version: gst_version, include_type: 'system'),
    dependency('gstreamer-video-1.0', version: gst_version, include_type: 'system'),
  ],
)
gst_analytics_dep = dependency('gstreamer-analytics-1.0',
  version: '>= 1.24', required: get_option('analytics'), include_type: 'system')
pangocairo_dep = dependency('pangocairo', include_type: 'system')

gst_sources = files(
  'elements/elements.cpp',
  'elements/overlay.cpp',
  'elements/publish.cpp',
  'infer/async_element.cpp',
  'infer/inference_element.cpp',
  'infer/inference_properties.cpp',
  'infer/labels.cpp',
  'infer/output_fifo.cpp',
  'infer/picture_dump.cpp',
  'meta/objects.cpp',
  'overlay/canvas.cpp',
  'overlay/object_drawing.cpp',
  'overlay/text_masks.cpp',
  'publish/frame_json.cpp',
  'publish/line_file.cpp',
  'support/element.cpp',
  'support/engine_context.cpp',
  'support/in_place_element.cpp',
  'video/mapped_frame.cpp',
  'video/video_format.cpp',
)
if gst_analytics_dep.found()
  gst_sources += files('meta/analytics.cpp')
endif
gst_features = ['-DCLNN_HAS_ANALYTICS=@0@'.format(gst_analytics_dep.found().to_int())]

# The elements are a library of their own, so that applications can link what they share with them.
gst_library = library('clnn-gst', gst_sources,
  cpp_args: gst_features,
  dependencies: [engine_dep, gst_dep, gst_analytics_dep, pangocairo_dep, json_dep],
  version: meson.project_version(),
  install: true,
)
clnn_gst_dep = declare_dependency(
  link_with: gst_library,
  compile_args: gst_features,
  dependencies: [engine_dep, gst_dep],
)

subdir('plugin')
