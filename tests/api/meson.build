api_fixture_dep = declare_dependency(
  link_with: static_library('weir-api-fixture', 'fixture.c', 'late_device.c', 'random_graph.c',
    dependencies: [api_dep, test_support_dep],
  ),
  dependencies: api_dep,
)

test_programs += {'graph': {'sources': files('graph_test.c'), 'dependencies': api_fixture_dep}}
test_programs += {'files': {'sources': files('files_test.c'), 'dependencies': api_fixture_dep}}
test_programs += {'layers': {'sources': files('layers_test.c'), 'dependencies': api_fixture_dep}}
foreach name : ['layouts', 'lifetime', 'liveness', 'ranks', 'signatures']
  test_programs += {
    name: {'sources': files(name + '_test.c'), 'dependencies': api_fixture_dep, 'many_ranks': true},
  }
endforeach

has_mpirun = mpi.found() and find_program('mpirun', required: false).found()
test_programs += {
  'survival': {
    'sources': files('survival_test.c'),
    'dependencies': [
      analysis_dep,
      trace_fixture_dep,
      declare_dependency(compile_args: '-DWEIR_HAS_MPIRUN=@0@'.format(has_mpirun.to_int())),
    ],
    'depends': executable('victim', 'victim.c', dependencies: weir_dep),
  },
}

if has_mpirun
  test('command-mpi', files('command-under-mpirun')[0],
    args: weir_cli,
    depends: modules,
    timeout: 600,
    suite: 'mpi',
  )
endif
