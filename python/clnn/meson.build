python_package = [
  python.extension_module('_engine', '../binding/engine_module.cpp',
    include_directories: root_include,
    link_with: python_conversions,
    dependencies: [python_deps, clnn_dep],
    subdir: 'clnn',
    install: get_option('wheel'),
  ),
]
if has_gstreamer
  python_package += python.extension_module('_gst',
    '../binding/changes.cpp', '../binding/gst_module.cpp', '../binding/site.cpp',
    cpp_args: '-DCLNN_VERSION="@0@"'.format(meson.project_version()),
    link_with: python_conversions,
    dependencies: [python_deps, clnn_gst_dep, json_dep],
    subdir: 'clnn',
    install: get_option('wheel'),
  )
endif

foreach name : [
  '__init__.py',
  '_engine.pyi',
  '_gst.pyi',
  'addresses.py',
  'array_source.py',
  'attaching.py',
  'errors.py',
  'gstreamer.py',
  'hub.py',
  'index.py',
  'model.py',
  'pictures.py',
  'pipeline.py',
  'process.py',
  'py.typed',
  'results.py',
  'stages.py',
  'tap.py',
]
  python_package += import('fs').copyfile(name,
    install: get_option('wheel'), install_dir: python.get_install_dir() / 'clnn')
endforeach
subdir('cluster')
