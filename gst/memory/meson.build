gst_sources += files(
  'backed_memory.cpp',
  'cl_frame.cpp',
  'cl_memory.cpp',
  'cl_pool.cpp',
  'cl_rung.cpp',
  'cl_storage.cpp',
  'dma_buf_rung.cpp',
  'frame_caps.cpp',
  'frame_importer.cpp',
  'packed_view.cpp',
  'pinned_allocator.cpp',
  'rung.cpp',
)
