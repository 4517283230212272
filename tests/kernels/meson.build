kernel_rig_dep = declare_dependency(
  link_with: static_library('weir-kernel-rig', 'rig.c', 'trial.c',
    dependencies: [kernels_dep, test_support_dep],
  ),
  dependencies: kernels_dep,
)
test_programs += {
  'kernels': {
    'sources': files('cases.c', 'random_cases.c', 'table_test.c'),
    'dependencies': [kernel_rig_dep],
  },
}
if is_variable('cpu_module')
  test_programs += {
    'cpu': {'sources': files('cpu/cpu_test.c'), 'dependencies': [kernel_rig_dep]},
    'cpu-shapes': {'sources': files('cpu/shapes_test.c'), 'dependencies': [kernel_rig_dep]},
  }
endif
subdir('cuda')
