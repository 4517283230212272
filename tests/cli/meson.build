test_programs += {
  'commands': {
    'sources': files('commands_test.c'),
    'dependencies': [test_process_dep, formats_dep],
    'depends': [weir_cli, samples],
  },
}

test_programs += {
  'untrusted': {
    'sources': files('untrusted_test.c'),
    'dependencies': [test_process_dep, viz_dep],
    'depends': [weir_cli],
  },
}
