# The cuda module's own sources, with its kernels compiled for the host and stand-ins for NVIDIA's
# libraries. It is never installed; a test loads it in place of the real one by WEIR_MODULE_PATH.
emulated_sources = []
foreach name : cuda_kernel_names
  emulated_sources += configure_file(input: 'kernel.cpp.in', output: name + '.cpp', configuration: {'NAME': name})
endforeach

standin_module = shared_module('weir-cuda',
  cuda_host_sources,
  emulated_sources,
  files(
    'cublas.c',
    'cudnn_descriptor.c',
    'cudnn_execute.c',
    'emulator.cpp',
    'fiber.cpp',
    'launch.c',
    'machine.c',
    'memory.c',
    'nccl.c',
    'streams.c',
  ),
  name_prefix: '',
  c_args: [cuda_includes, '-DREAL_CUDNN="@0@"'.format(cudnn_graph_library)],
  # Kernels reinterpret memory, which CUDA allows.
  cpp_args: [cuda_includes, '-fvisibility=hidden', '-fno-strict-aliasing', '-Wno-unknown-pragmas'],
  link_args: '-Wl,-Bsymbolic',
  override_options: ['cpp_std=c++17'],
  dependencies: core_dep,
)
standin_folder = meson.current_build_dir()
