// A convolution, whichever of its three tensors a kernel is to compute. Images are channels-last,
// and weights plain.
#ifndef WEIR_KERNELS_CPU_CONVOLUTION_H
#define WEIR_KERNELS_CPU_CONVOLUTION_H

#include "kernels/cpu/epilogue.h"

typedef enum {
    CPU_FORWARD,     // (x, weights, bias) to y
    CPU_INPUT_GRAD,  // (dy, weights) to dx
    CPU_WEIGHT_GRAD, // (dy, x) to the weights' gradient
} cpu_direction;

typedef struct {
    int64_t in, out; // the extents of x and of y
    int64_t taps, stride, dilation, before, after;
} cpu_window_axis;

typedef struct {
    cpu_direction direction;
    int64_t images, in_channels, out_channels, groups;
    cpu_window_axis down, across;
} cpu_convolution;

// Axis 0 is down and 1 across. `x` and `y` are [N,C,H,W].
cpu_window_axis cpu_window_axis_of(weir_attrs attrs, int32_t axis, const weir_meta *x,
                                   const weir_meta *y, int64_t taps);
cpu_convolution cpu_convolution_of(const weir_kernel_spec *spec);
// Sets the layouts, and goes on as cpu_epilogue_select.
bool cpu_convolution_select(weir_kernel_spec *spec, unsigned abilities, weir_kernel_choice *choice);

#endif
