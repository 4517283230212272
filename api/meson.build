api_needs = [runtime_dep, kernels_dep, store_dep, formats_dep, analysis_dep]

api_lib = static_library('weir-api',
  files(
    'agreement.c',
    'building.c',
    'call.c',
    'checkpoint.c',
    'compile.c',
    'context.c',
    'custom.c',
    'diff/diff.c',
    'diff/distance.c',
    'diff/pieces.c',
    'diff/values.c',
    'drift.c',
    'files.c',
    'fit.c',
    'gather.c',
    'graph.c',
    'inspect.c',
    'launch.c',
    'live/client.c',
    'live/server.c',
    'model.c',
    'ops.c',
    'ops_layers.c',
    'recording.c',
    'rerun/calls.c',
    'rerun/evaluate.c',
    'rerun/fetch.c',
    'rerun/join.c',
    'rerun/load.c',
    'rerun/probes.c',
    'reshape.c',
    'scratch_trace.c',
    'settings.c',
    'tensor.c',
    'train.c',
  ),
  c_args: ['-DWEIR_VERSION="@0@"'.format(meson.project_version())],
  dependencies: api_needs,
)
# For Weir's own programs, which also use what the library hides.
api_dep = declare_dependency(link_with: api_lib, dependencies: api_needs)

libweir = shared_library('weir',
  link_whole: [api_lib, core_lib],
  dependencies: api_needs,
  version: meson.project_version(),
  install: true,
)
weir_dep = declare_dependency(link_with: libweir, include_directories: public_includes)
meson.override_dependency('weir', weir_dep)
