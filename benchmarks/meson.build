executable('decode_routes', 'decode_routes.cpp', dependencies: clnn_gst_dep)
