fuzz_sources = files('model_from_bytes.cpp', 'targets.cpp')
fuzz_deps = [clnn_gst_dep, test_support_dep]

test('mutants',
  executable('mutation_test', 'mutation_test.cpp', fuzz_sources,
    dependencies: [fuzz_deps, gtest_dep],
    override_options: 'optimization=0',
  ),
  protocol: 'gtest',
  timeout: 300,
)

# For scripts/long-runs.
if meson.get_compiler('cpp').get_id() == 'clang' and get_option('b_sanitize') != 'none'
  executable('fuzzer', 'fuzzer.cpp', fuzz_sources,
    dependencies: fuzz_deps,
    link_args: '-fsanitize=fuzzer',
    build_by_default: false,
  )
endif
