// The kernels of lookup.cu, which go between a table [outer, indices.extent, inner] and the slices
// [outer, slots, inner] that a list of `slots` indices picks from it.
#ifndef WEIR_KERNELS_CUDA_GPU_LOOKUP_H
#define WEIR_KERNELS_CUDA_GPU_LOOKUP_H

#include "kernels/cuda/gpu/indices.h"
#include "kernels/cuda/gpu/params.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    const void *x;
    void *y;
    weir_cuda_indices indices;
    uint32_t count; // of the slices' elements
    weir_cuda_axis slots, inner;
    uint32_t *links; // for each slot: the next with the same index, and whether it is the first
} weir_cuda_lookup_params;

// From the table x. A slice that another piece holds is zeros.
const void *weir_cuda_gather_entry(size_t element_bytes, bool wide);
// Sets the links, with a thread for each slot. It takes time in proportion to the slots times the
// different indices among them.
const void *weir_cuda_link_entry(void);
// Into the table y, by the links: the sum of the slices that have an index, or the last of them.
// The rest of the table is left alone.
const void *weir_cuda_scatter_sum_entry(weir_dtype dtype, bool wide);
const void *weir_cuda_scatter_entry(size_t element_bytes, bool wide);

// Here each element has an index of its own. `lines` gives the place in the table at which each of
// the outer * inner lines starts, and its stride there is `stride`.
typedef struct {
    weir_cuda_lookup_params lookup;
    weir_cuda_walk lines;
    uint32_t stride;
    weir_dtype dtype;
} weir_cuda_elements_params;

// The first has a thread for each element. The second has one for each line, and adds to y.
const void *weir_cuda_gather_elements_entry(void);
const void *weir_cuda_add_elements_entry(void);

#ifdef __cplusplus
}
#endif

#endif
