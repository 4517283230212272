op_sources = files(
  'elementwise.c',
  'global.c',
  'gradient.c',
  'matrix.c',
  'movement.c',
  'normalization.c',
  'op.c',
  'ports.c',
  'reduction.c',
  'rules.c',
  'signature.c',
  'window.c',
)
