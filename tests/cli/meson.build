test_programs += {
  'commands': {
    'sources': files('commands_test.c'),
    'dependencies': [test_process_dep, formats_dep],
    'depends': [weir_cli, samples],
  },
}
