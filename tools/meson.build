model_inputs_source = files('clnn/model_inputs.cpp')
coco_sources = files('clnn/accuracy/coco_metric.cpp', 'clnn/accuracy/picture_set.cpp')
npy_source = files('clnn/npy.cpp')

trial_sources = files(
  'clnn/trials/cuda_trial.cpp',
  'clnn/trials/dma_heap_trials.cpp',
  'clnn/trials/kernel_trials.cpp',
  'clnn/trials/opencl_trials.cpp',
  'clnn/trials/picture.cpp',
)
trial_deps = [dependency('dl'), opencl_dep]
if va_interop_dep.found()
  trial_sources += files('clnn/trials/va_trials.cpp')
  trial_deps += [libva_drm_dep, va_interop_dep]
endif

soup_dep = dependency('libsoup-3.0', version: '>= 3.2', required: get_option('serve'), include_type: 'system')
serve_sources = files('clnn/serve_absent.cpp')
serve_frames = []
if soup_dep.found()
  page_files = custom_target('page_files',
    input: files(
      'clnn/serve/page/app.js',
      'clnn/serve/page/counts.js',
      'clnn/serve/page/dom.js',
      'clnn/serve/page/editor.js',
      'clnn/serve/page/events.js',
      'clnn/serve/page/icon.svg',
      'clnn/serve/page/index.html',
      'clnn/serve/page/live.js',
      'clnn/serve/page/picture.js',
      'clnn/serve/page/search.js',
      'clnn/serve/page/shapes.js',
      'clnn/serve/page/style.css',
    ),
    output: 'page_files.inc',
    command: [find_program('../kernels/embed.py'), '@OUTPUT@', '@INPUT@'],
  )
  # These see every frame, so they are optimised.
  serve_frames = static_library('serve_frames',
    'clnn/serve/camera_pipeline.cpp',
    'clnn/serve/collector.cpp',
    dependencies: [clnn_gst_dep, json_dep],
  )
  serve_sources = [page_files, files(
    'clnn/serve.cpp',
    'clnn/serve/access.cpp',
    'clnn/serve/api.cpp',
    'clnn/serve/camera.cpp',
    'clnn/serve/http.cpp',
    'clnn/serve/live_picture.cpp',
    'clnn/serve/model_check.cpp',
    'clnn/serve/reports.cpp',
    'clnn/serve/service.cpp',
    'clnn/serve/store_writer.cpp',
    'clnn/serve/viewers.cpp',
  )]
endif

# Nothing here is hot, and the option parser takes a long time to optimise.
clnn_tool = executable('clnn',
  'clnn/accuracy/agreement.cpp',
  'clnn/accuracy/contact_sheet.cpp',
  'clnn/accuracy/evaluation.cpp',
  'clnn/accuracy/photo_model.cpp',
  'clnn/bench.cpp',
  'clnn/ceilings.cpp',
  'clnn/check.cpp',
  'clnn/detect.cpp',
  'clnn/devices.cpp',
  'clnn/eval.cpp',
  'clnn/fit.cpp',
  'clnn/index.cpp',
  'clnn/inspect.cpp',
  'clnn/main.cpp',
  'clnn/media/covers.cpp',
  'clnn/media/draft.cpp',
  'clnn/media/encoder_input.cpp',
  'clnn/media/interrupts.cpp',
  'clnn/media/photo_writer.cpp',
  'clnn/media/playback.cpp',
  'clnn/media/result_files.cpp',
  'clnn/media/sound_track.cpp',
  'clnn/media/video_writer.cpp',
  'clnn/redact.cpp',
  'clnn/run.cpp',
  'clnn/search.cpp',
  'clnn/tune.cpp',
  coco_sources,
  model_inputs_source,
  npy_source,
  serve_sources,
  trial_sources,
  cpp_pch: '../pch/gst.h',
  cpp_args: '-DCLNN_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [
    clnn_gst_dep,
    json_dep,
    pangocairo_dep,
    soup_dep,
    trial_deps,
    yaml_dep,
    dependency('gstreamer-audio-1.0', version: gst_version, include_type: 'system'),
    dependency('CLI11', include_type: 'system'),
  ],
  link_with: serve_frames,
  override_options: 'optimization=0',
  install: true,
  install_rpath: program_rpath,
)
meson.override_find_program('clnn', clnn_tool)
