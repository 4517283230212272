// The kernels of rows.cu, in which a team takes each row: a line along the middle axis of
// [count / inner, length, inner]. A thread writes only what it alone reads, so y may be x or dy.
#ifndef WEIR_KERNELS_CUDA_GPU_ROWS_H
#define WEIR_KERNELS_CUDA_GPU_ROWS_H

#include "kernels/cuda/gpu/indices.h"
#include "kernels/cuda/gpu/params.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    WEIR_ROWS_SOFTMAX,
    WEIR_ROWS_LOG_SOFTMAX,
    WEIR_ROWS_SOFTMAX_GRAD, // in these two, x is the forward op's result
    WEIR_ROWS_LOG_SOFTMAX_GRAD,
    WEIR_ROWS_CROSS_ENTROPY,      // y has an element for each row
    WEIR_ROWS_CROSS_ENTROPY_GRAD, // and here dy has
    WEIR_ROWS_LAYER_NORM,
    WEIR_ROWS_LAYER_NORM_GRAD,
} weir_cuda_rows_kind;

typedef struct {
    const void *x, *dy, *scale, *bias;
    void *y;
    double *moments; // the gradient of a layer norm leaves each row's mean and gain here
    weir_cuda_indices labels;
    uint32_t count, length, inner, team;
    double epsilon;
} weir_cuda_rows_params;

const void *weir_cuda_rows_entry(weir_cuda_rows_kind kind, weir_dtype dtype, bool wide);

#ifdef __cplusplus
}
#endif

#endif
