# The tests' stand-ins need only the toolkit's headers, so they are looked for whatever `cuda` says.
wanted = get_option('cuda')
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: wanted.enabled())
if not nvcc.found()
  subdir_done()
endif

fs = import('fs')
toolkit = fs.parent(fs.parent(nvcc.full_path()))
cuda_includes = []
if toolkit != '/usr' and fs.is_dir(toolkit / 'include')
  cuda_includes = ['-isystem', toolkit / 'include']
endif
cuda_needs = []
foreach name, header : {'cudart': 'cuda_runtime_api.h', 'cublasLt': 'cublasLt.h', 'cudnn': 'cudnn_graph.h', 'nccl': 'nccl.h'}
  library = cc.find_library(name, dirs: [toolkit / 'lib64'], required: wanted.enabled())
  if not library.found() or not cc.has_header(header, args: cuda_includes, required: wanted.enabled())
    subdir_done()
  endif
  cuda_needs += library
endforeach
cudnn_graph_library = 'libcudnn_graph.so.9'
if fs.exists(toolkit / 'lib64' / cudnn_graph_library)
  cudnn_graph_library = toolkit / 'lib64' / cudnn_graph_library
endif

cuda_kernel_names = [
  'channels',
  'elementwise',
  'general',
  'lookup',
  'movement',
  'reduction',
  'rows',
  'stats',
  'update',
  'window',
  'window_grad',
]
cuda_host_sources = files(
  'batch_norm.c',
  'chain.c',
  'conv.c',
  'cudnn_conv.c',
  'device.c',
  'direct_conv.c',
  'direct_grad.c',
  'elementwise.c',
  'families.c',
  'family.c',
  'formula.c',
  'gemm.c',
  'gemm_conv.c',
  'graphs.c',
  'indices.c',
  'launch.c',
  'lookup.c',
  'matmul.c',
  'memory.c',
  'micro.c',
  'module.c',
  'move.c',
  'movement.c',
  'nccl.c',
  'pooling.c',
  'product.c',
  'queue.c',
  'reduction.c',
  'rows.c',
  'slices.c',
  'staging.c',
  'stats.c',
  'sums.c',
  'tuning.c',
  'update.c',
  'walk.c',
  'window.c',
)
if wanted.disabled()
  subdir_done()
endif

# nvcc is run as a plain tool: its objects then need neither a C++ library nor the sanitizers'
# flags. Spills and local arrays are warnings, so -Dwerror=true keeps them out.
nvcc_args = [
  '-std=c++17', '-O2', '-lineinfo',
  '-gencode=arch=compute_80,code=sm_80',
  '-gencode=arch=compute_90,code=[sm_90,compute_90]',
  '-Xptxas=--warn-on-spills',
  '-Xcompiler=-fPIC,-fvisibility=hidden,-fno-exceptions,-fno-threadsafe-statics,-Wall,-Wextra',
  '-I' + meson.project_source_root(), '-I' + meson.project_source_root() / 'include',
]
if get_option('werror')
  nvcc_args += '-Werror=all-warnings'
endif
cuda_kernels = []
foreach name : cuda_kernel_names
  # CUDA's own sine keeps an array, for large arguments.
  no_arrays = name == 'general' ? [] : ['-Xptxas=--warn-on-local-memory-usage']
  cuda_kernels += custom_target(
    input: 'gpu' / name + '.cu',
    output: name + '.cu.o',
    depfile: name + '.cu.d',
    command: [nvcc, nvcc_args, no_arrays, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  )
endforeach

modules += shared_module('weir-cuda',
  cuda_host_sources,
  cuda_kernels,
  name_prefix: '',
  c_args: cuda_includes,
  dependencies: [core_dep, cuda_needs],
  install: true,
  install_dir: module_dir,
  install_rpath: toolkit / 'lib64',
)
