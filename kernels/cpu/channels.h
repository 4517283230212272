// Tensors seen by channel, in either layout, and sums over all but the channels.
#ifndef WEIR_KERNELS_CPU_CHANNELS_H
#define WEIR_KERNELS_CPU_CHANNELS_H

#include "kernels/cpu/kernel.h"

// Which axis lies at a place in memory, counted from the outermost.
static inline int32_t cpu_axis_in_memory(weir_layout layout, int32_t place) {
    return layout == WEIR_LAYOUT_PLAIN ? place : (int32_t[]){0, 2, 3, 1}[place];
}

// A tensor's order in memory.
typedef struct {
    int64_t outer, channels, inner;
} cpu_channels;

// For a tensor with channels on its second axis.
cpu_channels cpu_channels_of(const weir_operand *operand);

// For each channel, in double: the sum of `left`, and that of left * right.
typedef struct {
    cpu_channels shape;
    int64_t parts;
    size_t sums_at; // in the workspace
} cpu_summation;

cpu_summation cpu_summation_prepare(const cpu_device *device, cpu_channels shape,
                                    cpu_kernel *kernel);
// Returns the two rows of sums, which lie in the workspace. With no `right`, the second is zero.
const double *cpu_summation_run(const cpu_summation *summation, int32_t threads,
                                const weir_launch_args *args, const float *left,
                                const float *right);

// Adds each later part's `count` sums, which are `stride` apart, to the first's.
void cpu_gather_sums(double *sums, int64_t parts, int64_t count, int64_t stride);

#endif
