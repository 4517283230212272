# scripts/fuzz links this with libFuzzer. Any build compiles it, so that the linters see it.
fuzzer_lib = static_library('weir-fuzzer',
  'fuzzer.c',
  'input.c',
  'mutate_message.c',
  'mutate_trace.c',
  'mutate_tree.c',
  'mutator.c',
  'rings.c',
  'targets.c',
  c_args: get_option('fuzzer') ? ['-fno-sanitize=fuzzer-no-link'] : [],
  dependencies: cli_dep,
)

if get_option('fuzzer')
  executable('fuzzer', cli_main,
    c_args: ['-Dmain=weir_main', '-Wno-missing-prototypes', '-fsanitize=fuzzer-no-link'],
    link_args: '-fsanitize=fuzzer',
    link_whole: fuzzer_lib,
    dependencies: cli_dep,
  )
endif
