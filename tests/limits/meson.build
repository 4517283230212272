test_programs += {
  'limits': {
    'sources': files('limits_test.c'),
    'dependencies': [api_fixture_dep, test_process_dep],
    'depends': weir_cli,
  },
}
