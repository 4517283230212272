executable('scale', 'scale.c', dependencies: kernels_dep)
