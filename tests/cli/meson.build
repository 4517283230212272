test_programs += {
  'commands': {
    'sources': files('commands_test.c'),
    'dependencies': formats_dep,
    'depends': [weir_cli, samples],
  },
}
