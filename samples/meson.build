# Samples see the public headers and the shared library, and nothing else.
sample_args = ['-fmacro-prefix-map=../=', '-fmacro-prefix-map=@0@/='.format(meson.project_source_root())]

sample_models_dep = declare_dependency(
  link_with: static_library('sample-models', 'models/gpt.c', 'models/resnet.c', 'models/weights.c',
    c_args: sample_args,
    include_directories: public_includes,
  ),
  dependencies: cc.find_library('m'),
)

samples = []
foreach name : ['header_mismatch', 'pipeline_deadlock']
  samples += executable(name, name + '.c', 'common.c', c_args: sample_args, dependencies: weir_dep)
endforeach
foreach name : ['gpt', 'pipeline_classifier', 'resnet50']
  samples += executable(name, name + '.c', 'common.c', 'training.c',
    c_args: sample_args,
    dependencies: [sample_models_dep, weir_dep],
  )
endforeach

subdir('faults')
