test('installed', find_program('check'),
  args: [meson.project_build_root(), meson.project_source_root() / 'pipelines'],
  timeout: 300,
)
