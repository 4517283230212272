reference_dep = declare_dependency(
  link_with: static_library('weir-reference',
    'reference/elementwise.c',
    'reference/matrix.c',
    'reference/movement.c',
    'reference/reduction.c',
    'reference/reference.c',
    'reference/window.c',
    dependencies: core_dep,
  ),
  dependencies: core_dep,
)

kernels_dep = declare_dependency(
  link_with: static_library('weir-devices', 'devices.c', dependencies: reference_dep),
  dependencies: reference_dep,
)

subdir('cpu')
subdir('cuda')
