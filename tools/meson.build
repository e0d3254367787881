model_inputs_source = files('clnn/model_inputs.cpp')
npy_source = files('clnn/npy.cpp')

# Nothing here is hot, and the option parser takes a long time to optimise.
clnn_tool = executable('clnn',
  'clnn/bench.cpp',
  'clnn/devices.cpp',
  'clnn/inspect.cpp',
  'clnn/main.cpp',
  'clnn/run.cpp',
  model_inputs_source,
  npy_source,
  cpp_args: '-DCLNN_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [engine_dep, json_dep, dependency('CLI11', include_type: 'system')],
  override_options: 'optimization=0',
  install: true,
)
