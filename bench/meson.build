executable('scale', 'scale.c', dependencies: kernels_dep)
executable('layers', 'layers.c', dependencies: kernels_dep)
parity = executable('parity', 'parity.c', dependencies: [sample_models_dep, api_dep])
