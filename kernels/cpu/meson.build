# Debian ships oneDNN with no pkg-config file.
onednn_lib = cc.find_library('dnnl', has_headers: ['dnnl.h'], required: get_option('onednn'))
openmp_dep = dependency('openmp', required: get_option('onednn'))
if not (onednn_lib.found() and openmp_dep.found())
  subdir_done()
endif

# Neither of the first two changes a value: they let loops with comparisons vectorize.
cpu_args = cc.get_supported_arguments('-fno-trapping-math', '-fno-math-errno', '-ffp-contract=fast')

# For each instruction set: its name, its lanes, the vectors in a panel, and its flags.
simd_sets = [['baseline', 4, host_machine.cpu_family() == 'aarch64' ? 4 : 2, []]]
if host_machine.cpu_family() == 'x86_64'
  simd_sets += [
    ['avx2', 8, 2, ['-mavx2', '-mfma']],
    ['avx512', 16, 4, ['-mavx512f', '-mavx512dq', '-mavx512vl', '-mavx512bw', '-mfma']],
  ]
endif
simd_libs = []
foreach set : simd_sets
  simd_libs += static_library('weir-cpu-' + set[0], files('simd/matrix.c', 'simd/winograd_2.c', 'simd/winograd_4.c'),
    c_args: [
      cpu_args, set[3],
      '-DSIMD_SET=' + set[0], '-DLANES=@0@'.format(set[1]), '-DVECTORS=@0@'.format(set[2]),
    ],
    dependencies: [core_dep, openmp_dep],
  )
endforeach

cpu_module = shared_module('weir-cpu',
  files(
    'backend.c',
    'batch_norm.c',
    'broadcast.c',
    'chain.c',
    'channels.c',
    'conv_direct.c',
    'conv_gathered.c',
    'conv_pointwise.c',
    'conv_unfolded.c',
    'conv_winograd.c',
    'convolution.c',
    'copies.c',
    'dropout.c',
    'elementwise.c',
    'embedding.c',
    'epilogue.c',
    'families.c',
    'formulas.c',
    'gemm.c',
    'matrices.c',
    'measure.c',
    'optimizers.c',
    'pooling.c',
    'primitive.c',
    'reduction.c',
    'reorders.c',
    'rows.c',
    'selection.c',
    'threads.c',
    'winograd.c',
  ),
  name_prefix: '',
  c_args: cpu_args,
  link_with: simd_libs,
  dependencies: [core_dep, reference_dep, onednn_lib, openmp_dep],
  install: true,
  install_dir: module_dir,
)
modules += cpu_module
