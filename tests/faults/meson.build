test_programs += {
  'faults-planted': {
    'sources': files('planted_test.c', 'plan_faults.c', 'program_faults.c'),
    'dependencies': api_fixture_dep,
  },
  'faults-samples': {
    'sources': files('samples_test.c'),
    'dependencies': [test_process_dep, store_dep],
    'depends': [weir_cli, fault_samples],
    'env': mpi.found() and find_program('mpirun', required: false).found() ? {'WEIR_TEST_MPIRUN': '1'} : {},
  },
}
