executable('scale', 'scale.c', dependencies: kernels_dep)
executable('layers', 'layers.c', dependencies: kernels_dep)

case_dep = declare_dependency(sources: files('case.c'), dependencies: [sample_models_dep, api_dep])
parity = executable('parity', 'parity.c', dependencies: case_dep)
executable('train', 'train.c', dependencies: case_dep)
executable('trace', 'trace.c', dependencies: api_dep)
if gui_dep.found()
  executable('window', 'window.c', dependencies: gui_dep)
endif

peak_threads = dependency('openmp', required: false)
if peak_threads.found() and cc.has_argument('-march=native')
  executable('peak', 'peak.c', c_args: ['-march=native', '-ffp-contract=fast'], dependencies: peak_threads)
endif
