diverted = [
  'malloc', 'calloc', 'realloc', 'posix_memalign', 'free', 'mmap64', 'munmap',
  'pthread_create', 'pthread_join',
  'open64', 'pwrite64', 'posix_fallocate64', 'fflush', 'rename',
  'weir_thread_comms', 'weir_mpi_comm', 'weir_context_start',
]
test_programs += {
  'sweeps': {
    'sources': files('faults.c', 'sweep_test.c', 'verdict.c', 'workload.c'),
    'dependencies': [
      api_fixture_dep,
      declare_dependency(link_args: '-Wl,--wrap=' + ',--wrap='.join(diverted)),
    ],
    'processes': ['2'],
  },
}
