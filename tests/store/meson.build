trace_fixture_dep = declare_dependency(
  link_with: static_library('weir-trace-fixture', 'fixture.c', 'simulation.c',
    dependencies: [store_dep, test_support_dep],
  ),
  dependencies: store_dep,
)

foreach name : ['tables', 'recorder', 'recovery', 'shards', 'damage', 'live', 'sql']
  test_programs += {
    'store-' + name: {'sources': files(name + '_test.c'), 'dependencies': [trace_fixture_dep]},
  }
endforeach
