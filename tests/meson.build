check_dep = dependency('check', required: get_option('tests'))
if not check_dep.found()
  subdir_done()
endif

test_support_dep = declare_dependency(
  link_with: static_library('weir-test-support', 'support/test.c',
    c_args: ['-DWEIR_SOURCE_ROOT="@0@"'.format(meson.project_source_root())],
    dependencies: [core_dep, check_dep],
  ),
  dependencies: [core_dep, check_dep],
)

test_process_dep = declare_dependency(
  link_with: static_library('weir-test-process', 'support/process.c',
    dependencies: [test_support_dep, dependency('json-c')],
  ),
  dependencies: dependency('json-c'),
)

# Each folder adds entries: 'name': {'sources', 'dependencies', and optionally 'depends' (targets
# that the test runs), 'env', 'wrapper' (a program that runs the test), 'many_ranks' (it also runs
# under mpirun) and 'processes' (under mpirun with only these counts)}. The programs are all made
# here, one folder below the build root, from where they find the modules.
test_programs = {}
subdir('core')
subdir('core/proto')
subdir('kernels')
subdir('store')
subdir('formats')
subdir('formats/perfetto')
subdir('analysis')
subdir('formats/foreign')
subdir('api')
subdir('training')
subdir('values')
subdir('viz')
subdir('cli')
subdir('faults')
subdir('sweeps')
subdir('limits')
subdir('ordinary')
subdir('gui')
subdir('compatibility')
subdir('fuzz')

# Older leak checkers misread the thread-local storage of a loaded module, and crash at exit.
common_env = environment()
common_env.append('ASAN_OPTIONS', 'intercept_tls_get_addr=0', separator: ':')
# However slow the machine, Graphviz is not given up on.
common_env.set('WEIR_DOT_SECONDS', '600')
add_test_setup('default', env: common_env, is_default: true)

mpirun = find_program(mpi.found() ? 'mpirun' : '', required: false)

foreach name, entry : test_programs
  program = executable('test-' + name, entry['sources'],
    dependencies: [test_support_dep, entry['dependencies']],
  )
  test(name, entry.get('wrapper', program),
    args: entry.has_key('wrapper') ? [program] : [],
    depends: [modules, entry.get('depends', [])],
    env: entry.get('env', {}),
    timeout: 600,
    suite: entry.get('many_ranks', false) ? 'threads' : [],
  )
  counts = entry.get('processes', entry.get('many_ranks', false) ? ['2', '4'] : [])
  foreach processes : mpirun.found() ? counts : []
    test('@0@-mpi-@1@'.format(name, processes), files('api/under-mpirun')[0],
      args: [processes, program],
      depends: modules,
      timeout: 600,
      suite: 'mpi',
    )
  endforeach
endforeach
