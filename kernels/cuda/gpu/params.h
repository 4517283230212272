// What the C host code and the CUDA C++ kernels share. Every kernel takes one of these structs by
// value and runs in one-dimensional blocks of WEIR_CUDA_BLOCK threads. Indices count elements and
// are below 2^31.
//
// An entry function gives the kernel to pass to cudaLaunchKernel. A `wide` kernel is for f32 alone:
// each of its threads takes WEIR_CUDA_WIDTH neighbouring elements in one 16-byte access.
#ifndef WEIR_KERNELS_CUDA_GPU_PARAMS_H
#define WEIR_KERNELS_CUDA_GPU_PARAMS_H

#include <stdbool.h>

#include "core/base/everywhere.h"
#include "weir/meta.h"

#ifdef __cplusplus
extern "C" {
#endif

#define WEIR_CUDA_BLOCK 256
#define WEIR_CUDA_WARP 32
#define WEIR_CUDA_WIDTH 4
#define WEIR_CUDA_MAX_STEPS 6

// `multiplier` and `shift` divide by the extent without a division.
typedef struct {
    uint32_t extent, multiplier, shift, stride;
} weir_cuda_axis;

WEIR_EVERYWHERE uint32_t weir_cuda_divide(const weir_cuda_axis *axis, uint32_t index) {
    return ((uint32_t)((uint64_t)index * axis->multiplier >> 32) + index) >> axis->shift;
}

// Maps a loop's index to a place in a tensor. The innermost axis comes first; there is at least
// one.
typedef struct {
    int32_t count;
    weir_cuda_axis axes[WEIR_MAX_AXES];
} weir_cuda_walk;

typedef struct {
    const void *data;
    weir_cuda_walk walk;
} weir_cuda_source;

// What a step does to a value v, with its operand o and its constants a and b.
typedef enum {
    WEIR_STEP_ADD,
    WEIR_STEP_SUB,
    WEIR_STEP_MUL,
    WEIR_STEP_DIV,
    WEIR_STEP_NORMALIZE, // v / sqrt(o + a)
    WEIR_STEP_CLIP,      // to [a, b]
    WEIR_STEP_LEAKY,     // a * v below 0
    WEIR_STEP_SIGMOID,
    WEIR_STEP_TANH,
    WEIR_STEP_HARD_SIGMOID, // a * v + b, clipped to [0, 1]
    WEIR_STEP_HARD_SWISH,   // v times that
    WEIR_STEP_SCALE,        // a * v
    WEIR_STEP_GELU,         // in the form with tanh, if a is not 0
    WEIR_STEP_EXP,
    WEIR_STEP_LOG,
    WEIR_STEP_SQRT,
    WEIR_STEP_ERF,
    WEIR_STEP_ABS,
    WEIR_STEP_MAXIMUM,
    WEIR_STEP_MINIMUM,
    // In these, v is the gradient of the result.
    WEIR_STEP_RELU_GRAD,
    WEIR_STEP_CLIP_GRAD,
    WEIR_STEP_LEAKY_GRAD,
    WEIR_STEP_SIGMOID_GRAD,
    WEIR_STEP_TANH_GRAD,
    WEIR_STEP_HARD_SIGMOID_GRAD,
    WEIR_STEP_HARD_SWISH_GRAD,
    WEIR_STEP_GELU_GRAD,
} weir_cuda_step_kind;

typedef struct {
    weir_cuda_step_kind kind;
    bool swapped; // the operand is on the left
    double a, b;
    weir_cuda_source operand; // without data, the operand is v itself
} weir_cuda_step;

typedef struct {
    int32_t count;
    weir_cuda_step at[WEIR_CUDA_MAX_STEPS];
} weir_cuda_steps;

// y[i] = steps(x[i])
typedef struct {
    weir_cuda_source x;
    void *y;
    uint32_t count;
    weir_cuda_steps steps;
} weir_cuda_map_params;

const void *weir_cuda_map_entry(weir_dtype dtype, bool wide);

// Where an axis of a piece lies in the logical tensor.
typedef struct {
    weir_cuda_axis axis;
    uint32_t run, runs_apart; // of a split over micro-batches, as in weir_share; otherwise 0
    int64_t start, stride;
} weir_cuda_logical_axis;

typedef struct {
    const void *x;
    void *y;
    uint32_t count;
    int32_t axis_count, micro_batch;
    weir_cuda_logical_axis axes[WEIR_MAX_AXES]; // the innermost first
    int64_t seed;
    double rate;
    const int64_t *step;
} weir_cuda_dropout_params;

// The wide one needs rows of the innermost axis that are whole packs and are not split in time.
const void *weir_cuda_dropout_entry(weir_dtype dtype, bool wide);

// y[to(i)] = x[from(i)], or the low bytes of `fill` if x has no data.
typedef struct {
    weir_cuda_source x;
    void *y;
    weir_cuda_walk to;
    uint32_t count;
    uint64_t fill;
} weir_cuda_move_params;

const void *weir_cuda_move_entry(size_t element_bytes, bool wide);

// y[to(i)] += x[from(i)], with the same params. Integers wrap around.
const void *weir_cuda_add_into_entry(weir_dtype dtype, bool wide);

#define WEIR_CUDA_TILE 32

// [batch, rows, columns] to [batch, columns, rows], with a block for each tile.
typedef struct {
    const void *x;
    void *y;
    uint32_t rows, columns;
} weir_cuda_transpose_params;

const void *weir_cuda_transpose_entry(size_t element_bytes);

// y[i] = the sum over j of x[kept(i) + reduced(j)], divided by `divisor`.
typedef struct {
    const void *x;
    void *y;
    weir_cuda_walk kept, reduced;
    uint32_t count, length; // of i and of j
    uint32_t divisor;
    uint32_t team; // threads that share a row: 1, a warp or a block
} weir_cuda_reduce_params;

// For neighbouring j, and for neighbouring i, in neighbouring memory. A block of the second takes
// a warp's worth of i.
const void *weir_cuda_reduce_rows_entry(weir_dtype dtype, bool wide);
const void *weir_cuda_reduce_columns_entry(weir_dtype dtype, bool wide);

#ifdef __cplusplus
}
#endif

#endif
