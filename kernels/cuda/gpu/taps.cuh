// The geometry of a sliding window.
#ifndef WEIR_KERNELS_CUDA_GPU_TAPS_CUH
#define WEIR_KERNELS_CUDA_GPU_TAPS_CUH

#include "kernels/cuda/gpu/common.cuh"
#include "kernels/cuda/gpu/window.h"

// Where a tap of an output's window falls in the input, perhaps in the padding or past it.
INLINE int32_t tap(const weir_cuda_window &window, uint32_t output, uint32_t index) {
    return int32_t(output) * window.stride - window.before + int32_t(index) * window.dilation;
}

INLINE bool inside(const weir_cuda_window &window, int32_t position) {
    return uint32_t(position) < uint32_t(window.input);
}

INLINE bool inside_padding(const weir_cuda_window &window, int32_t position) {
    return position < window.input + window.after;
}

#endif
