executable('scale', 'scale.c', dependencies: kernels_dep)
executable('layers', 'layers.c', dependencies: kernels_dep)

case_dep = declare_dependency(sources: files('case.c'), dependencies: [sample_models_dep, api_dep])
parity = executable('parity', 'parity.c', dependencies: case_dep)
executable('train', 'train.c', dependencies: case_dep)
executable('trace', 'trace.c', dependencies: api_dep)
if gui_dep.found()
  executable('window', 'window.c', dependencies: gui_dep)
endif
