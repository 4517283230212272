# Every build compiles these, so that they keep up with the code; only that of scripts/fuzz links.
fuzz_sources = files('fuzzer.c', 'targets.c')

mutators_lib = static_library('weir-mutators',
  'input.c',
  'mutate_message.c',
  'mutate_trace.c',
  'mutate_tree.c',
  'mutator.c',
  'rings.c',
  c_args: get_option('fuzzer') ? ['-fno-sanitize=fuzzer-no-link'] : [],
  dependencies: cli_dep,
)

if get_option('fuzzer')
  # libFuzzer needs some code to be instrumented, even in the pass that coverage does not guide.
  executable('fuzzer', fuzz_sources, cli_main,
    c_args: ['-Dmain=weir_main', '-Wno-missing-prototypes', '-fsanitize=fuzzer-no-link'],
    link_args: '-fsanitize=fuzzer',
    link_with: mutators_lib,
    dependencies: cli_dep,
  )
else
  static_library('weir-fuzz-targets', fuzz_sources, dependencies: cli_dep)
endif
