collectives_sources = files(
  'causes.c',
  'compare.c',
  'cycles.c',
  'findings.c',
  'grid.c',
  'habit.c',
  'mismatch.c',
  'waits.c',
  'wording.c',
)
