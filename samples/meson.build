# Samples see the public headers and the shared library, and nothing else.
sample_args = ['-fmacro-prefix-map=../=', '-fmacro-prefix-map=@0@/='.format(meson.project_source_root())]

# The window looks for them here, wherever the installation is moved.
sample_dir = 'libexec/weir/samples'
installed_sample = {
  'install': true,
  'install_dir': sample_dir,
  'install_rpath': '$ORIGIN/../../..' / get_option('libdir'),
}

sample_models_dep = declare_dependency(
  link_with: static_library('sample-models', 'models/gpt.c', 'models/resnet.c', 'models/weights.c',
    c_args: sample_args,
    include_directories: public_includes,
  ),
  dependencies: cc.find_library('m'),
)

samples = []
foreach name : ['header_mismatch', 'pipeline_deadlock']
  samples += executable(name, name + '.c', 'common.c',
    c_args: sample_args,
    dependencies: weir_dep,
    kwargs: installed_sample,
  )
endforeach
foreach name : ['gpt', 'pipeline_classifier', 'resnet50']
  samples += executable(name, name + '.c', 'common.c', 'training.c',
    c_args: sample_args,
    dependencies: [sample_models_dep, weir_dep],
    kwargs: installed_sample,
  )
endforeach
# Its reader builds it; this keeps it free of warnings.
executable('tutorial-train', 'tutorial/train.c', c_args: sample_args, dependencies: weir_dep)

subdir('faults')
