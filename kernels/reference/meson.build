reference_dep = declare_dependency(
  link_with: static_library('weir-reference',
    'elementwise.c',
    'matrix.c',
    'movement.c',
    'reduction.c',
    'reference.c',
    'window.c',
    dependencies: core_dep,
  ),
  dependencies: core_dep,
)
