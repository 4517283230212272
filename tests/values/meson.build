values_fixture_dep = declare_dependency(
  link_with: static_library('weir-values-fixture', 'fixture.c',
    dependencies: [api_fixture_dep, test_support_dep],
  ),
  dependencies: [sample_models_dep, api_fixture_dep],
)

foreach name : ['findings', 'rerun']
  test_programs += {
    'values-' + name: {
      'sources': files(name + '_test.c'),
      'dependencies': values_fixture_dep,
      'many_ranks': true,
    },
  }
endforeach
foreach name : ['diff', 'live', 'stats', 'survival']
  test_programs += {
    'values-' + name: {
      'sources': files(name + '_test.c'),
      'dependencies': values_fixture_dep,
      'depends': weir_cli,
    },
  }
endforeach

test('values-commands', files('commands-test')[0],
  args: meson.project_build_root(),
  depends: [modules, samples, weir_cli],
  timeout: 600,
)
