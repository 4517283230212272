viz_ranks_sources = files(
  'figure.c',
  'matrix.c',
  'matrix_paint.c',
  'pairing.c',
  'standings.c',
  'wait_graph.c',
  'wait_layout.c',
  'wait_paint.c',
  'words.c',
)
