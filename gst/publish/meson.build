gst_sources += files(
  'broker.cpp',
  'coco_format.cpp',
  'csv_cell.cpp',
  'csv_format.cpp',
  'held_frame.cpp',
  'line_file.cpp',
  'outbox.cpp',
  'result_format.cpp',
  'results_file.cpp',
)
