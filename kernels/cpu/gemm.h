// Products of dense f32 matrices, either of which may be transposed, singly or in batches.
#ifndef WEIR_KERNELS_CPU_GEMM_H
#define WEIR_KERNELS_CPU_GEMM_H

#include "kernels/cpu/kept.h"
#include "kernels/cpu/kernel.h"

// One of the axes along which there are many products. Strides are in floats, 0 to broadcast.
typedef struct {
    int64_t extent, left, right;
} cpu_batch_axis;

typedef struct {
    int64_t rows, columns, depth;
    bool left_transposed;  // it lies as [depth, rows]
    bool right_transposed; // it lies as [columns, depth]
    bool variable_right;
    bool nonlinear; // it will be finished by a clamp or a gate, so its sum cannot be shared out
    cpu_batch_axis batch[WEIR_MAX_AXES]; // innermost first
    int32_t batch_axes;
} cpu_gemm_shape;

// How many ways the threads cut each kind of axis.
typedef struct {
    int64_t batch, rows, columns, depth;
} cpu_gemm_cut;

typedef struct {
    cpu_gemm_shape shape;
    const cpu_matrix_loops *loops;
    int64_t products;
    cpu_gemm_cut cut;
    int64_t block_depth, block_columns;
    bool left_stays;              // a thread's part of it, in the cache
    int64_t thread_floats;        // of packing space
    size_t packing_at, spares_at; // in the workspace
    cpu_kept kept;                // the right operand, packed
} cpu_gemm;

// Reserves its part of the kernel's workspace.
WEIR_MUST_USE weir_error *cpu_gemm_prepare(const cpu_device *device, const cpu_gemm_shape *shape,
                                           cpu_kernel *kernel, cpu_gemm *out);
void cpu_gemm_release(cpu_gemm *gemm);

typedef struct {
    const float *left, *right;
    uint64_t right_version;
    float *out;
    cpu_finish finish;
} cpu_gemm_operands;

void cpu_gemm_run(cpu_gemm *gemm, int32_t threads, const weir_launch_args *args,
                  const cpu_gemm_operands *operands);

// Where part `index` of a sum that threads share out is written: the output, or a spare.
static inline float *cpu_share_of_sum(const weir_launch_args *args, size_t spares_at, int64_t index,
                                      int64_t elements) {
    return index == 0 ? args->outputs->data
                      : (float *)cpu_workspace_at(args, spares_at) + (index - 1) * elements;
}

// Some of a patch's rows, for fetching it over several products.
static inline cpu_patch cpu_share_of_patch(cpu_patch patch, int64_t parts, int64_t index) {
    cpu_part rows = cpu_part_of(patch.rows, 1, parts, index);
    return rows.begin == rows.end ? (cpu_patch){0}
                                  : (cpu_patch){patch.at + rows.begin * patch.stride,
                                                rows.end - rows.begin, patch.width, patch.stride};
}

// Adds `count` arrays of `elements`, which follow one another in `spares`, to `out` in their order.
void cpu_add_spares(int32_t threads, float *out, const float *spares, int64_t count,
                    int64_t elements);

#endif
