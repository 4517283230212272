foreach name : ['collectives', 'replay', 'diagnose', 'timing', 'deaths']
  test_programs += {
    name: {'sources': files(name + '_test.c'), 'dependencies': [analysis_dep, trace_fixture_dep]},
  }
endforeach
