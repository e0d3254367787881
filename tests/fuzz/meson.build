fuzz_sources = files('model_from_bytes.cpp', 'targets.cpp') + coco_sources

# For scripts/long-runs.
if meson.get_compiler('cpp').get_id() == 'clang' and get_option('b_sanitize') != 'none'
  executable('fuzzer', 'fuzzer.cpp', fuzz_sources,
    dependencies: [clnn_gst_dep, json_dep, test_support_dep],
    link_args: '-fsanitize=fuzzer',
    build_by_default: false,
  )
endif
