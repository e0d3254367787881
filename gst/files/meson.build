gst_sources += files()
