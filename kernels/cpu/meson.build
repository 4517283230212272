# Debian ships oneDNN with no pkg-config file.
onednn_lib = cc.find_library('dnnl', has_headers: ['dnnl.h'], required: get_option('onednn'))
openmp_dep = dependency('openmp', required: get_option('onednn'))
if not (onednn_lib.found() and openmp_dep.found())
  subdir_done()
endif

cpu_module = shared_module('weir-cpu',
  files(
    'backend.c',
    'blocks.c',
    'broadcast.c',
    'chain.c',
    'convolution.c',
    'elementwise.c',
    'families.c',
    'formulas.c',
    'matrices.c',
    'movement.c',
    'normalization.c',
    'pooling.c',
    'primitive.c',
    'product.c',
    'reduction.c',
  ),
  name_prefix: '',
  # These let loops with comparisons vectorize, and change no value.
  c_args: cc.get_supported_arguments('-fno-trapping-math', '-fno-math-errno'),
  dependencies: [core_dep, reference_dep, onednn_lib, openmp_dep],
  install: true,
  install_dir: module_dir,
)
modules += cpu_module
