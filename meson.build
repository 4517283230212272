project('weir', 'c',
  version: '0.1.0',
  meson_version: '>=1.0',
  default_options: [
    'c_std=c11',
    'warning_level=2',
    'buildtype=debugoptimized',
    'b_lundef=false',
    'pkgconfig.relocatable=true',
  ],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-fvisibility=hidden',
  cc.get_supported_arguments(
    '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wformat=2', '-Wvla',
    '-Wno-format-nonliteral', '-Wno-missing-field-initializers',
  ),
  language: 'c',
)

public_includes = include_directories('include')
root_includes = include_directories('.')
module_dir = get_option('libdir') / 'weir'
# Backends and transports that are loaded at run time; the folders below add to it.
modules = []

subdir('include')
subdir('core')
subdir('kernels')
subdir('store')
subdir('analysis')
subdir('formats')
subdir('api')
subdir('viz')
subdir('cli')
subdir('gui')
subdir('packaging')
if meson.is_subproject()
  subdir_done()
endif
subdir('samples')
subdir('bench')
subdir('tests')

# What a user runs, without the tests.
alias_target('programs', [weir_cli, samples, modules, gui_dep.found() ? weir_gui : []])
