subdir('debug')
subdir('generate')

weir_cli = executable('weir',
  debug_sources,
  generate_sources,
  files(
    'args.c',
    'convert.c',
    'diagnose.c',
    'diff.c',
    'inputs.c',
    'main.c',
    'outputs.c',
    'recording.c',
    'render.c',
    'report.c',
    'run.c',
    'show.c',
    'show_step.c',
    'tensor.c',
    'tensors.c',
  ),
  dependencies: [api_dep, edit_dep, viz_dep],
  install: true,
)
meson.override_find_program('weir', weir_cli)
