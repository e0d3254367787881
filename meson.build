project('gst-clnn', 'c', 'cpp',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>= 1.0',
  default_options: ['cpp_std=c++20', 'optimization=2', 'debug=false', 'warning_level=2'],
)

# Designated initialisers leave out the fields whose defaults are right.
add_project_arguments('-Wno-missing-field-initializers', language: ['c', 'cpp'])

# Every include of a private header names it from the top of the tree.
root_include = include_directories('.')

fmt_dep = declare_dependency(
  dependencies: dependency('fmt', include_type: 'system'),
  # fmt/core.h is the quick header in fmt 9. From 12.2 it has fmt::format only with this.
  compile_args: '-DFMT_DEPRECATED_HEAVY_CORE',
)
json_dep = dependency('nlohmann_json', include_type: 'system')
threads_dep = dependency('threads')
opencl_dep = declare_dependency(
  dependencies: dependency('OpenCL', include_type: 'system'),
  # OpenCL-CLHPP does not compile for target 300 with a minimum of 120.
  compile_args: [
    '-DCL_TARGET_OPENCL_VERSION=300',
    '-DCL_HPP_TARGET_OPENCL_VERSION=300',
    '-DCL_HPP_MINIMUM_OPENCL_VERSION=110',
    '-DCL_HPP_ENABLE_EXCEPTIONS',
  ],
)

# Outside /usr the loader would not find the installed libraries by itself.
needs_rpath = get_option('prefix') != '/usr'
library_rpath = needs_rpath ? '$ORIGIN' : ''
program_rpath = needs_rpath ? get_option('prefix') / get_option('libdir') : ''

subdir('include')
subdir('kernels')
subdir('engine')

gst_version = '>= 1.22'
has_gstreamer = true
foreach name : ['gstreamer-video-1.0', 'pangocairo']
  version = name == 'pangocairo' ? [] : gst_version
  has_gstreamer = has_gstreamer and dependency(name, version: version, required: get_option('gstreamer')).found()
endforeach
gst_optional_parts = {}
if has_gstreamer
  subdir('va_interop')
  subdir('gst')
endif
has_python = false
if not meson.is_subproject()
  subdir('python')
endif

if has_gstreamer and not get_option('wheel')
  subdir('gst/plugin')
  subdir('tools')
  if not meson.is_subproject() and (get_option('examples') or get_option('tests'))
    subdir('pipelines')
    subdir('benchmarks')
    if get_option('tests')
      subdir('tests')
    endif
  endif
endif

optional_parts = {'gstreamer': has_gstreamer, 'python': has_python}
foreach name, part : gst_optional_parts
  optional_parts += {name.to_lower(): part[0]}
endforeach
summary(optional_parts, section: 'Features', bool_yn: true)
