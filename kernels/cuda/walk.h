// Describes where a tensor's elements lie, as strides, and turns that into a kernel's walk.
#ifndef WEIR_KERNELS_CUDA_WALK_H
#define WEIR_KERNELS_CUDA_WALK_H

#include "core/plan/backend.h"
#include "kernels/cuda/gpu/params.h"

// Axes are in a meta's order, and strides count elements.
typedef struct {
    int32_t ndim;
    int64_t extents[WEIR_MAX_AXES], strides[WEIR_MAX_AXES];
} weir_cuda_box;

// The operand is plain or has its channels last.
weir_cuda_box weir_cuda_box_of(const weir_operand *operand);
// Aligns the last axes with those of `shape`, and repeats along the axes that the box lacks.
weir_cuda_box weir_cuda_broadcast(const weir_cuda_box *box, const weir_meta *shape);

// With a stride of 0. An extent that no index could be divided by is taken as 1.
weir_cuda_axis weir_cuda_axis_of(int64_t extent);

// Visits the box in the order in which `order`, which has as many axes, lies in memory.
weir_cuda_walk weir_cuda_walk_of(const weir_cuda_box *box, const weir_cuda_box *order);
int64_t weir_cuda_walk_place(const weir_cuda_walk *walk, int64_t index);
// Whether each index is its own place.
bool weir_cuda_walk_is_dense(const weir_cuda_walk *walk);
// Whether WEIR_CUDA_WIDTH indices at a time are aligned neighbours.
bool weir_cuda_walk_is_wide(const weir_cuda_walk *walk);

#endif
