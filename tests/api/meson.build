api_fixture_dep = declare_dependency(
  link_with: static_library('weir-api-fixture', 'fixture.c', 'late_device.c', 'random_graph.c',
    dependencies: [api_dep, test_support_dep],
  ),
  dependencies: api_dep,
)

test_programs += {'graph': {'sources': files('graph_test.c'), 'dependencies': api_fixture_dep}}
foreach name : ['layouts', 'liveness', 'ranks']
  test_programs += {
    name: {'sources': files(name + '_test.c'), 'dependencies': api_fixture_dep, 'many_ranks': true},
  }
endforeach
