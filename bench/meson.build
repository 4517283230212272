executable('scale', 'scale.c', dependencies: kernels_dep)
executable('layers', 'layers.c', dependencies: kernels_dep)
