views_fixture_dep = declare_dependency(
  link_with: static_library('weir-views-fixture', 'dumps.c', 'looking.c',
    dependencies: [viz_dep, api_dep, test_support_dep],
  ),
  dependencies: [viz_dep, runs_dep, trace_fixture_dep],
)

foreach name : ['ranks', 'report', 'timeline']
  test_programs += {
    'viz-' + name: {
      'sources': files(name + '_test.c'),
      'dependencies': [views_fixture_dep],
      'depends': weir_cli,
    },
  }
endforeach
