test_programs += {
  'ordinary': {
    'sources': files('ordinary_test.c'),
    'dependencies': [test_process_dep, formats_dep],
    'depends': weir_cli,
  },
}
