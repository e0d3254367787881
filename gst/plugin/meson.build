gst_plugin = shared_module('gstclnn', 'plugin.cpp',
  cpp_args: '-DCLNN_VERSION="@0@"'.format(meson.project_version()),
  include_directories: root_include,
  # With the engine's archive on its line, the linker would give the plugin a second engine.
  dependencies: clnn_gst_public_dep,
  install: true,
  install_dir: get_option('libdir') / 'gstreamer-1.0',
  install_rpath: needs_rpath ? '$ORIGIN/..' : '',
)

gst_plugin_env = environment()
gst_plugin_env.prepend('GST_PLUGIN_PATH', meson.current_build_dir())
# With no display, autovideosink would reach DirectFB, which crashes on Debian 12.
gst_plugin_env.append('GST_PLUGIN_FEATURE_RANK', 'dfbvideosink:0', separator: ',')
meson.add_devenv(gst_plugin_env)
