test_programs += {
  'perfetto': {'sources': files('perfetto_test.c'), 'dependencies': [formats_dep, trace_fixture_dep]},
}
