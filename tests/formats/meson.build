test_programs += {
  'npy': {'sources': files('npy/npy_test.c'), 'dependencies': formats_dep},
  'safetensors': {'sources': files('safetensors/safetensors_test.c'), 'dependencies': formats_dep},
}
