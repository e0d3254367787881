executable('results', 'results.cpp',
  dependencies: [clnn_gst_dep, dependency('gstreamer-app-1.0', include_type: 'system')])

executable('feed_detections', 'feed_detections.cpp',
  dependencies: [clnn_gst_dep, dependency('gstreamer-app-1.0', include_type: 'system')],
)
executable('decode_routes', 'decode_routes.cpp', dependencies: clnn_gst_dep)
executable('streams', 'streams.cpp', dependencies: clnn_gst_dep, override_options: 'optimization=0')
executable('call_overhead', 'call_overhead.cpp', dependencies: clnn_dep)
