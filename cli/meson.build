subdir('debug')
subdir('generate')

cli_needs = [api_dep, edit_dep, viz_dep]
cli_lib = static_library('weir-commands',
  debug_sources,
  generate_sources,
  files(
    'args.c',
    'convert.c',
    'diagnose.c',
    'diff.c',
    'inputs.c',
    'outputs.c',
    'recording.c',
    'render.c',
    'report.c',
    'run.c',
    'show.c',
    'show_step.c',
    'step_log.c',
    'tensor.c',
    'tensors.c',
  ),
  dependencies: cli_needs,
)
cli_dep = declare_dependency(link_with: cli_lib, dependencies: cli_needs)
cli_main = files('main.c')

weir_cli = executable('weir', cli_main, dependencies: cli_dep, install: true)
meson.override_find_program('weir', weir_cli)
