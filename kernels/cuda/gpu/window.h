// The kernels of window.cu and window_grad.cu.
#ifndef WEIR_KERNELS_CUDA_GPU_WINDOW_H
#define WEIR_KERNELS_CUDA_GPU_WINDOW_H

#include "kernels/cuda/gpu/params.h"

#ifdef __cplusplus
extern "C" {
#endif

// A sliding window along one axis.
typedef struct {
    weir_cuda_axis outputs, taps, inputs; // the last divides by `input`
    int32_t input, stride, dilation, before, after;
} weir_cuda_window;

// Over the middle axes of [outer, height, width, inner], which describes both layouts.
typedef struct {
    const void *x;
    void *y;
    uint32_t count;
    weir_cuda_axis inner;
    weir_cuda_window rows, columns;
    bool average, count_pads;
} weir_cuda_pool_params;

const void *weir_cuda_pool_entry(weir_dtype dtype, bool wide);

// `pool` describes the forward op, but its y is the gradient of its x and it counts those elements.
typedef struct {
    weir_cuda_pool_params pool;
    const void *dy;
    uint32_t dy_count;
    int32_t *winners; // of a maximum: for each window, the tap that had it, or -1
} weir_cuda_pool_grad_params;

// The first has a thread for each of dy and sets the winners, which the second reads.
const void *weir_cuda_pool_winners_entry(weir_dtype dtype, bool wide);
const void *weir_cuda_pool_grad_entry(weir_dtype dtype, bool wide);

// From x [N, H, W, C] to y [N, OH, OW, KH, KW, C], with zeros for the padding.
typedef struct {
    const void *x;
    void *y;
    uint32_t count;
    weir_cuda_axis channels;
    weir_cuda_window rows, columns;
} weir_cuda_unfold_params;

const void *weir_cuda_unfold_entry(weir_dtype dtype, bool wide);
// The other way, adding up the windows that overlap.
const void *weir_cuda_fold_entry(weir_dtype dtype, bool wide);

// y = steps(conv(x, w)), with w ordered [KH, KW, C / groups, O].
typedef struct {
    const void *x, *w;
    void *y;
    uint32_t count;
    weir_cuda_axis outputs; // these four count channels
    uint32_t inputs, group_inputs, group_outputs;
    weir_cuda_window rows, columns;
    bool channels_last; // of x and y
    weir_cuda_steps steps;
} weir_cuda_conv_params;

// The wide one is for channels last, with one channel in and out of each group.
const void *weir_cuda_conv_entry(weir_dtype dtype, bool wide);

// Either gradient of a convolution. Strides are in the order of a meta's axes.
typedef struct {
    const void *dy, *other; // the weights, or x
    void *y;
    uint32_t count, images, inputs, group_inputs, group_outputs, team;
    uint32_t x_strides[4], w_strides[4], dy_strides[4];
    weir_cuda_window rows, columns;
} weir_cuda_conv_grad_params;

// The first has a thread for each element, and the second a team.
const void *weir_cuda_conv_input_grad_entry(weir_dtype dtype);
const void *weir_cuda_conv_weight_grad_entry(weir_dtype dtype);

#ifdef __cplusplus
}
#endif

#endif
