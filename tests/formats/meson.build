test_programs += {
  'npy': {'sources': files('npy/npy_test.c'), 'dependencies': formats_dep},
  'safetensors': {'sources': files('safetensors/safetensors_test.c'), 'dependencies': formats_dep},
  'onnx-import': {
    'sources': files('onnx/import_test.c', 'onnx/models.c'),
    'dependencies': [formats_dep, kernels_dep],
  },
  'onnx-nodes': {'sources': files('onnx/nodes_test.c'), 'dependencies': api_dep},
  'onnx-training': {
    'sources': files('onnx/training_test.c', 'onnx/models.c'),
    'dependencies': [formats_dep, kernels_dep],
  },
  'onnx-operators': {
    'sources': files('onnx/operators_test.c', 'onnx/models.c'),
    'dependencies': [formats_dep, kernels_dep],
  },
}
