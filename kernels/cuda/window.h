// The sliding window of a convolution or a pooling.
#ifndef WEIR_KERNELS_CUDA_WINDOW_H
#define WEIR_KERNELS_CUDA_WINDOW_H

#include "core/plan/backend.h"
#include "kernels/cuda/gpu/window.h"

// Reads the first stage's strides, pads and dilations, for a kernel of these two extents. x and y
// are the forward op's. False if a position in the window might not fit 32 bits.
bool weir_cuda_read_windows(const weir_kernel_spec *spec, const weir_meta *x, const weir_meta *y,
                            const int64_t *kernel, weir_cuda_window *rows,
                            weir_cuda_window *columns);

// Whether the windows are the input's pixels, one each.
bool weir_cuda_is_pointwise(const weir_cuda_window *rows, const weir_cuda_window *columns);

#endif
