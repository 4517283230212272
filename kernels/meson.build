subdir('reference')

kernels_dep = declare_dependency(
  link_with: static_library('weir-devices', 'devices.c', dependencies: reference_dep),
  dependencies: reference_dep,
)

subdir('cpu')
subdir('cuda')
