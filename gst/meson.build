gst_dep = declare_dependency(
  dependencies: [
    dependency('gstreamer-1.0', version: gst_version, include_type: 'system'),
    dependency('gstreamer-allocators-1.0', version: gst_version, include_type: 'system'),
    dependency('gstreamer-base-1.0', version: gst_version, include_type: 'system'),
    dependency('gstreamer-video-1.0', version: gst_version, include_type: 'system'),
  ],
)
gst_analytics_dep = dependency('gstreamer-analytics-1.0',
  version: '>= 1.24', required: get_option('analytics'), include_type: 'system')
gst_gl_dep = dependency('gstreamer-gl-egl-1.0', required: get_option('gles'), include_type: 'system')
kafka_dep = dependency('rdkafka', version: '>= 1.6', required: get_option('kafka'), include_type: 'system')
magick_dep = dependency('GraphicsMagick++', required: get_option('pictures'), include_type: 'system')
mqtt_dep = dependency('libmosquitto', version: '>= 2.0', required: get_option('mqtt'), include_type: 'system')
pangocairo_dep = dependency('pangocairo', include_type: 'system')

gst_sources = []
subdir('base')
subdir('elements')
subdir('files')
subdir('index')
subdir('infer')
subdir('memory')
subdir('meta')
subdir('overlay')
subdir('publish')
subdir('record')
subdir('site')
subdir('source')
subdir('store')
subdir('support')
subdir('video')
subdir('zones')

gst_optional_parts = {
  'ANALYTICS': [gst_analytics_dep.found(), ['meta/analytics_read.cpp', 'meta/analytics_write.cpp']],
  'CUDA': [get_option('cuda').allowed(), 'memory/cuda_importer.cpp'],
  'GL': [has_gles and gst_gl_dep.found(), ['memory/gl_importer.cpp', 'support/gl_context.cpp']],
  'KAFKA': [kafka_dep.found(), 'publish/kafka.cpp'],
  'MQTT': [mqtt_dep.found(), 'publish/mqtt.cpp'],
  'PICTURES': [magick_dep.found(), []],
  'VA': [va_interop_dep.found(), 'memory/va_importer.cpp'],
}
gst_features = []
foreach name, part : gst_optional_parts
  gst_features += '-DCLNN_HAS_@0@=@1@'.format(name, part[0].to_int())
  gst_sources += part[0] ? files(part[1]) : []
endforeach
if not gst_analytics_dep.found()
  gst_sources += files('meta/analytics_absent.cpp')
endif

# The elements are a library of their own, so that applications can link what they share with them.
gst_library = shared_library('clnn-gst', gst_sources,
  cpp_pch: '../pch/gst.h',
  # OpenCL 1.2 drivers have only the old way to make a queue.
  cpp_args: [gst_features, '-DCL_USE_DEPRECATED_OPENCL_1_2_APIS'],
  dependencies: [
    dependency('dl'),
    dependency('gio-2.0', include_type: 'system'),
    dependency('gstreamer-tag-1.0', version: gst_version, include_type: 'system'),
    dependency('sqlite3', version: '>= 3.35', include_type: 'system'),
    engine_dep,
    gst_analytics_dep,
    gst_dep,
    gst_gl_dep,
    json_dep,
    kafka_dep,
    magick_dep,
    mqtt_dep,
    opencl_dep,
    pangocairo_dep,
    va_interop_dep,
    yaml_dep,
  ],
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  link_depends: 'exports.map',
  soversion: 1,
  install: true,
  install_rpath: library_rpath,
)
clnn_gst_dep = declare_dependency(
  link_with: gst_library,
  compile_args: gst_features,
  dependencies: [engine_dep, gst_dep, opencl_dep],
)
clnn_gst_public_dep = declare_dependency(link_with: gst_library, dependencies: [clnn_dep, gst_dep])
meson.override_dependency('clnn-gst', clnn_gst_public_dep)
if get_option('wheel')
  subdir_done()
endif
import('pkgconfig').generate(
  name: 'clnn-gst',
  description: 'OpenCL memory and contexts for the clnn GStreamer elements',
  libraries: ['-L${libdir}', '-lclnn-gst'],
  requires: ['clnn', 'gstreamer-video-1.0', 'OpenCL'],
  subdirs: 'clnn',
)
