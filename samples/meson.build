# Samples see the public headers and the shared library, and nothing else.
samples = []
foreach name : ['header_mismatch', 'pipeline_deadlock']
  samples += executable(name, name + '.c', 'common.c',
    c_args: ['-fmacro-prefix-map=../=', '-fmacro-prefix-map=@0@/='.format(meson.project_source_root())],
    dependencies: weir_dep,
  )
endforeach
