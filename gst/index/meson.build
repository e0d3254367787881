gst_sources += files(
  'embedder.cpp',
  'file_indexer.cpp',
  'index_writer.cpp',
  'searcher.cpp',
)
