# The system's PyGObject can load the elements only if they were built for the system's GStreamer.
if has_python and dependency('gstreamer-1.0').get_variable('prefix') == '/usr'
  python_test_env = gst_plugin_env
  python_test_env.set('CLNN_TOOL', clnn_tool.full_path())
  python_test_env.set('PYTHONPATH', python_package_folder)
  services = ['test_cluster.py', 'test_page.py', 'test_serve.py']
  without_services = []
  foreach file : services
    without_services += '--ignore=' + file
  endforeach
  foreach name, run : {'python': [without_services, 'python'], 'python_services': [services, 'slow']}
    test(name, find_program('run'), args: run[0], suite: run[1], env: python_test_env,
      depends: [gst_plugin, clnn_tool, python_package], timeout: 1200, priority: 1)
  endforeach
endif
