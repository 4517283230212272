test_programs += {
  'cuda-host': {
    'sources': files('host_test.c', '../../../kernels/cuda/walk.c'),
    'dependencies': [kernels_dep],
  },
  'cuda-gpu': {
    'sources': files('cases.c', 'gpu_test.c'),
    'dependencies': [kernel_rig_dep],
  },
  'cuda-training': {
    'sources': files('training.c', 'training_test.c'),
    'dependencies': [kernel_rig_dep, sample_models_dep, api_dep],
  },
}

# The cuda backend with no GPU. See standin/gpu.h.
standin_wanted = get_option('standins')
if not is_variable('cuda_host_sources') or standin_wanted.disabled() or not add_languages('cpp', native: false, required: standin_wanted)
  assert(not standin_wanted.enabled(), 'the stand-ins need the CUDA toolkit, cuBLAS and cuDNN')
  subdir_done()
endif
subdir('standin')

standin_env = {'WEIR_MODULE_PATH': standin_folder, 'WEIR_TEST_DEVICES': 'cuda'}
test_programs += {
  'cuda-emulated-table': test_programs['kernels'] + {
    'env': standin_env + {'WEIR_TEST_ONLY': 'cuda'},
    'depends': standin_module,
  },
  'cuda-emulated-training': test_programs['cuda-training'] + {
    'env': standin_env,
    'depends': standin_module,
  },
  'cuda-calls': {
    'sources': files('calls_test.c', 'training.c'),
    'dependencies': [sample_models_dep, api_dep, analysis_dep],
    'env': standin_env,
    'depends': standin_module,
  },
  # Its cases are large, so it takes the first algorithm; the table tries them all.
  'cuda-emulated': test_programs['cuda-gpu'] + {
    'env': standin_env + {'WEIR_CUDA_DETERMINISTIC': '1'},
    'depends': standin_module,
  },
}
