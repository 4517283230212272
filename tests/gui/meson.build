if not gui_dep.found()
  subdir_done()
endif

test_programs += {
  'camera': {
    'sources': files('../../gui/camera.c', 'camera_test.c'),
    'dependencies': [],
  },
}

foreach tool : ['xvfb-run', 'xauth', 'xdotool']
  if not find_program(tool, required: false).found()
    test('window', find_program('sh'),
      args: ['-c', 'echo "SKIPPED: the window: @0@ is not installed"; exit 77'.format(tool)],
    )
    subdir_done()
  endif
endforeach

foreach name : ['window', 'dialogs', 'ways', 'navigation', 'pages', 'faults']
  test_programs += {
    name == 'faults' ? 'window-faults' : name: {
      'sources': files('driver.c', name + '_test.c'),
      'dependencies': [gui_dep, runs_dep, viz_fixture_dep, views_fixture_dep, test_process_dep],
      'depends': [weir_cli, samples, fault_samples],
      'wrapper': find_program('with-display'),
    },
  }
endforeach
