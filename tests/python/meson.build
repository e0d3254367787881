# The system's PyGObject can load the plugin only if that was built for the system's GStreamer.
if dependency('gstreamer-1.0').get_variable('prefix') == '/usr'
  python_env = gst_plugin_env
  python_env.set('CLNN_TOOL', clnn_tool.full_path())
  test('python', find_program('run'), env: python_env, depends: [gst_plugin, clnn_tool], timeout: 1200,
    priority: 1)
endif
