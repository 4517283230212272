plan_sources = files(
  'blame.c',
  'breakpoint.c',
  'check.c',
  'checks/memory.c',
  'checks/repair.c',
  'checks/reuse.c',
  'layout.c',
  'link.c',
  'liveness.c',
  'machine.c',
  'part.c',
  'plan.c',
  'reports.c',
  'spec.c',
  'standstill.c',
  'verdict/cycle.c',
  'verdict/judge.c',
  'verdict/programs.c',
  'verdict/stall.c',
  'waits.c',
)

# These flags let its reductions vectorize. They need no OpenMP library.
stats_lib = static_library('weir-stats', 'stats.c',
  c_args: cc.get_supported_arguments('-fopenmp-simd', '-fno-trapping-math'),
  include_directories: [public_includes, root_includes],
)
