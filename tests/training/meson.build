foreach name : ['gpt', 'mixtures', 'custom']
  test_programs += {
    'train-' + name: {
      'sources': files(name + '_test.c'),
      'dependencies': [sample_models_dep, api_fixture_dep],
      'many_ranks': true,
    },
  }
endforeach
foreach name : ['checkpoint', 'recompute', 'schedule', 'updates']
  test_programs += {
    'train-' + name: {'sources': files(name + '_test.c'), 'dependencies': api_fixture_dep},
  }
endforeach

onednn_found = is_variable('cpu_module')

# The files hold PyTorch's results; `bench/parity.py --store tests/training/data` writes them.
foreach model : ['gpt', 'resnet']
  foreach device : ['reference'] + (onednn_found ? ['cpu'] : [])
    test('parity-@0@-@1@'.format(model, device), parity,
      args: [files('data' / model + '.safetensors'), '1e-6'],
      env: {'WEIR_DEVICE': device},
      depends: modules,
      timeout: 600,
    )
  endforeach
endforeach

test('train-samples', files('samples-test')[0],
  args: [meson.project_build_root(), onednn_found ? 'cpu' : 'reference', mpi.found() ? 'mpi' : 'no-mpi'],
  depends: [modules, samples, weir_cli],
  timeout: 600,
)
