// The kernels of channels.cu: two sums for each channel of a tensor, and batch norm in training.
// `sums` is always the f64 [3, C] of counts, sums and sums of squares.
#ifndef WEIR_KERNELS_CUDA_GPU_CHANNELS_H
#define WEIR_KERNELS_CUDA_GPU_CHANNELS_H

#include "kernels/cuda/gpu/params.h"

#ifdef __cplusplus
extern "C" {
#endif

// The element of a row and a channel lies at row_walk(row) + channel * channel_stride. Without dy
// the two sums are of x and x * x. With it they are of dy * normalized x and of dy.
typedef struct {
    const void *x, *dy;
    const double *sums, *row_moments; // one of them gives the mean and the gain
    double epsilon;
    double *partials; // [2, channels, slabs]
    weir_cuda_walk row_walk;
    uint32_t rows, channels, channel_stride;
    // A block takes a tile of `lanes` packs of channels, a power of two up to a warp, and one slab
    // of the rows.
    uint32_t lanes, tiles, slabs;
} weir_cuda_partial_sums_params;

const void *weir_cuda_partial_sums_entry(weir_dtype dtype, bool wide);

// Adds up the slabs, with a team for each of the 2 * channels sums. Any of the results may be NULL.
typedef struct {
    const double *partials;
    void *first, *second, *counts;
    weir_dtype dtype;
    uint32_t rows, channels, slabs, team;
} weir_cuda_total_sums_params;

const void *weir_cuda_total_sums_entry(void);

// Each is a row with a number for each channel, in the type that the tensor's arithmetic is done
// in.
enum {
    WEIR_CUDA_MEAN,
    WEIR_CUDA_GAIN,
    WEIR_CUDA_SHIFT,
    WEIR_CUDA_TILT,
    WEIR_CUDA_COEFFICIENTS,
};

// With a thread for each channel. With `dscale` they are for the gradient, and `bias` is its own.
typedef struct {
    const double *sums;
    const void *scale, *bias, *dscale;
    void *coefficients;
    uint32_t channels;
    double epsilon;
} weir_cuda_coefficients_params;

const void *weir_cuda_coefficients_entry(weir_dtype dtype);

// Over [outer, channels, inner], y = steps((x - mean) * gain + shift), or with dy,
// y = steps((dy - shift - (x - mean) * tilt) * gain).
typedef struct {
    const void *x, *dy, *coefficients;
    void *y;
    uint32_t count;
    weir_cuda_axis channels, inner;
    weir_cuda_steps steps;
} weir_cuda_normalize_params;

const void *weir_cuda_normalize_entry(weir_dtype dtype, bool wide);

// The running statistics, with a thread for each channel.
typedef struct {
    const double *sums;
    const void *mean, *variance;
    void *next_mean, *next_variance;
    weir_dtype dtype;
    uint32_t channels;
    double momentum;
} weir_cuda_running_params;

const void *weir_cuda_running_entry(void);

#ifdef __cplusplus
}
#endif

#endif
