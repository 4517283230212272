mpi = dependency('mpi', language: 'c', required: get_option('mpi'), include_type: 'system')
if mpi.found()
  modules += shared_module('weir-mpi', 'mpi.c',
    name_prefix: '',
    dependencies: [core_dep, mpi],
    install: true,
    install_dir: module_dir,
  )
endif
