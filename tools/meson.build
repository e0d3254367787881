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
  'clnn/inspect.cpp',
  'clnn/main.cpp',
  'clnn/media/covers.cpp',
  'clnn/media/draft.cpp',
  'clnn/media/encoder_input.cpp',
  'clnn/media/inputs.cpp',
  'clnn/media/interrupts.cpp',
  'clnn/media/photo_writer.cpp',
  'clnn/media/playback.cpp',
  'clnn/media/result_files.cpp',
  'clnn/media/sound_track.cpp',
  'clnn/media/video_writer.cpp',
  'clnn/redact.cpp',
  'clnn/run.cpp',
  'clnn/tune.cpp',
  coco_sources,
  model_inputs_source,
  npy_source,
  trial_sources,
  cpp_pch: '../pch/gst.h',
  cpp_args: '-DCLNN_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [
    clnn_gst_dep,
    json_dep,
    pangocairo_dep,
    trial_deps,
    dependency('gstreamer-audio-1.0', version: gst_version, include_type: 'system'),
    dependency('CLI11', include_type: 'system'),
  ],
  override_options: 'optimization=0',
  install: true,
  install_rpath: program_rpath,
)
meson.override_find_program('clnn', clnn_tool)
