python = import('python').find_installation(required: get_option('python'), pure: false)
if not python.found()
  subdir_done()
endif
python_deps = [
  python.dependency(required: get_option('python'), include_type: 'system'),
  dependency('pybind11', required: get_option('python'), include_type: 'system'),
]
if not python_deps[0].found() or not python_deps[1].found()
  subdir_done()
endif

has_python = true
python_conversions = static_library('python_conversions', 'binding/conversions.cpp',
  include_directories: [root_include, public_include],
  dependencies: python_deps,
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
)
subdir('clnn')

# The build folder holds the whole package.
python_env = environment()
python_env.prepend('PYTHONPATH', meson.current_build_dir())
meson.add_devenv(python_env)
python_package_folder = meson.current_build_dir()
