analysis_needs = [core_dep, store_dep]

subdir('collectives')

analysis_lib = static_library('weir-analysis',
  collectives_sources,
  files(
    'causes.c',
    'diagnose.c',
    'findings/dead_rank.c',
    'findings/deaths.c',
    'findings/durations.c',
    'findings/hang.c',
    'findings/last_record.c',
    'findings/straggler.c',
    'findings/unfinished_run.c',
    'memory.c',
    'ordering.c',
    'replay.c',
    'step.c',
    'summary.c',
    'timing.c',
  ),
  dependencies: analysis_needs,
)
analysis_dep = declare_dependency(link_with: analysis_lib, dependencies: analysis_needs)
