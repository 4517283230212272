test_programs += {
  'base': {'sources': files('base/base_test.c'), 'dependencies': []},
}
