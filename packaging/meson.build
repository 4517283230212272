# What is installed beside the programs, the library, its headers and its modules.
data_dir = get_option('datadir')

# Within `meson devenv`, pkg-config finds a second file, for the library in the build tree.
import('pkgconfig').generate(libweir,
  name: 'Weir',
  filebase: 'weir',
  description: 'Lazy tensor graphs that explain their failures',
  libraries: weir_dep,
)

if meson.can_run_host_binaries()
  foreach kind, path : {
    'man': get_option('mandir') / 'man1/weir.1',
    'bash': data_dir / 'bash-completion/completions/weir',
    'zsh': data_dir / 'zsh/site-functions/_weir',
    'fish': data_dir / 'fish/vendor_completions.d/weir.fish',
  }
    custom_target('generate-' + kind,
      output: import('fs').name(path),
      command: [weir_cli, '--generate', kind],
      capture: true,
      install: true,
      install_dir: import('fs').parent(path),
    )
  endforeach
endif

install_subdir('../docs', install_dir: data_dir / 'doc/weir')
install_subdir('../samples', install_dir: data_dir / 'doc/weir',
  exclude_files: ['meson.build', 'faults/meson.build'],
)
install_data('../README.md', install_dir: data_dir / 'doc/weir')
install_data('../core/proto/weir.proto', install_dir: data_dir / 'weir')

# The mpi module's sources, so that a site can build it against its own MPI.
install_subdir('../core/base', install_dir: data_dir / 'weir/mpi/core',
  exclude_files: ['module.c', 'module.h'],
)
install_data(
  '../core/comm/comm.h', '../core/comm/mailbox.c', '../core/comm/mailbox.h', '../core/comm/mpi.c',
  install_dir: data_dir / 'weir/mpi/core/comm',
)
configure_file(
  input: 'weir-build-mpi',
  output: 'weir-build-mpi',
  # Each is relative to the prefix, so that an installation can be moved.
  configuration: {
    'datadir': data_dir,
    'includedir': get_option('includedir'),
    'module_dir': module_dir,
  },
  install_dir: get_option('bindir'),
  install_mode: 'rwxr-xr-x',
)
install_man('weir-build-mpi.1')

if gui_dep.found()
  install_man('weir-gui.1')
  install_data('app.weir.Weir.desktop', install_dir: data_dir / 'applications')
  install_data('app.weir.Weir.xml', install_dir: data_dir / 'mime/packages')
  install_data('../gui/data/app.weir.Weir.svg', install_dir: data_dir / 'icons/hicolor/scalable/apps')
endif
