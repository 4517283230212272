analysis_needs = [core_dep, store_dep]

subdir('collectives')

analysis_lib = static_library('weir-analysis',
  collectives_sources,
  files(
    'causes.c',
    'diagnose.c',
    'findings/dead_rank.c',
    'findings/deaths.c',
    'findings/divergence.c',
    'findings/durations.c',
    'findings/hang.c',
    'findings/last_record.c',
    'findings/non_finite.c',
    'findings/non_finite_words.c',
    'findings/straggler.c',
    'findings/unfinished_run.c',
    'flow.c',
    'job_diff.c',
    'memory.c',
    'moment.c',
    'ordering.c',
    'replay.c',
    'replicas.c',
    'step.c',
    'stepping.c',
    'summary.c',
    'timing.c',
    'why.c',
  ),
  dependencies: analysis_needs,
)
analysis_dep = declare_dependency(link_with: analysis_lib, dependencies: analysis_needs)
