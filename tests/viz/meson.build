if not viz_dep.found()
  subdir_done()
endif

viz_fixture_dep = declare_dependency(
  link_with: static_library('weir-viz-fixture', 'fixture.c',
    dependencies: [viz_dep, test_support_dep],
  ),
  dependencies: [viz_dep, trace_fixture_dep],
)

foreach name : ['fold', 'drawing', 'export', 'explore', 'pixels', 'route']
  test_programs += {
    'viz-' + name: {'sources': files(name + '_test.c'), 'dependencies': [viz_fixture_dep]},
  }
endforeach

runs_dep = declare_dependency(
  link_with: static_library('weir-test-runs', 'runs.c', dependencies: [api_dep, test_support_dep]),
  dependencies: api_dep,
)
test_programs += {
  'render': {
    'sources': files('render_test.c'),
    'dependencies': [runs_dep, viz_dep],
    'depends': weir_cli,
  },
}

subdir('views')
