// The kernel of stats.cu.
#ifndef WEIR_KERNELS_CUDA_GPU_STATS_H
#define WEIR_KERNELS_CUDA_GPU_STATS_H

#include "kernels/cuda/gpu/params.h"

#ifdef __cplusplus
extern "C" {
#endif

// As in weir_stats.
typedef struct {
    double min, max, sum;
    uint32_t zeros, nans, positive_infinities, negative_infinities;
    uint64_t checksum;
} weir_cuda_block_stats;

// Each of the blocks takes a share of the elements, and writes its own result.
typedef struct {
    const void *x;
    weir_cuda_walk positions; // from a place in memory to the row-major position
    weir_dtype dtype;
    uint32_t count, element_bytes, blocks;
    weir_cuda_block_stats *results;
} weir_cuda_stats_params;

const void *weir_cuda_stats_entry(void);

#ifdef __cplusplus
}
#endif

#endif
