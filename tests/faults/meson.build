test_programs += {
  'faults-planted': {
    'sources': files('planted_test.c', 'plan_faults.c', 'program_faults.c'),
    'dependencies': api_fixture_dep,
  },
}
foreach name : ['edits', 'verdicts']
  test_programs += {
    'faults-' + name: {'sources': files(name + '_test.c'), 'dependencies': api_fixture_dep},
  }
endforeach

has_launcher = mpi.found() and find_program('mpirun', required: false).found()
foreach name : ['hangs', 'samples']
  test_programs += {
    'faults-' + name: {
      'sources': files(name + '_test.c', 'running.c'),
      'dependencies': [test_process_dep, store_dep],
      'depends': [weir_cli, fault_samples],
      'env': has_launcher ? {'WEIR_TEST_MPIRUN': '1'} : {},
    },
  }
endforeach
