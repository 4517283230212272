test_programs += {
  'cuda-host': {
    'sources': files('host_test.c', '../../../kernels/cuda/walk.c'),
    'dependencies': [kernels_dep],
  },
  'cuda-gpu': {
    'sources': files('cases.c', 'gpu_test.c'),
    'dependencies': [kernel_rig_dep],
  },
}
