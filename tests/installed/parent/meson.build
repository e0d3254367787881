# A project that has gst-clnn as a subproject. scripts/check-install builds it.
project('parent', 'c', 'cpp', default_options: 'cpp_std=c++20')

clnn_dep = dependency('clnn', fallback: 'gst-clnn')
executable('library_c', 'library_c.c', dependencies: clnn_dep)
executable('library_cpp', 'library_cpp.cpp', dependencies: clnn_dep)
executable('read_metadata', 'read_metadata.cpp',
  dependencies: [dependency('clnn-gst'), dependency('gstreamer-app-1.0')],
)
