collectives_sources = files(
  'causes.c',
  'compare.c',
  'cycles.c',
  'grid.c',
  'habit.c',
  'waits.c',
)
