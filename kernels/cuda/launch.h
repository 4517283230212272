// Launching Weir's own kernels.
#ifndef WEIR_KERNELS_CUDA_LAUNCH_H
#define WEIR_KERNELS_CUDA_LAUNCH_H

#include "kernels/cuda/device.h"
#include "kernels/cuda/gpu/params.h"

typedef struct {
    const void *entry;
    uint32_t blocks;
} weir_cuda_grid;

// Enough blocks for `items`, at `per_block` each. It also loads the kernel's code, which CUDA
// would otherwise do at the first launch.
WEIR_MUST_USE weir_error *weir_cuda_grid_init(weir_cuda_grid *grid, const void *entry,
                                              int64_t items, int32_t per_block);
// The params are copied. An empty grid launches nothing.
WEIR_MUST_USE weir_error *weir_cuda_grid_launch(const weir_cuda_grid *grid,
                                                const weir_cuda_lane *lane, void *params);

// A grid with a thread for each pack of `elements`.
WEIR_MUST_USE weir_error *weir_cuda_grid_of_packs(weir_cuda_grid *grid, const void *entry,
                                                  int64_t elements, bool wide);

// How many threads share a row of neighbouring elements.
static inline uint32_t weir_cuda_team_for(int64_t length) {
    return length <= 8 ? 1 : length <= 1024 ? WEIR_CUDA_WARP : WEIR_CUDA_BLOCK;
}

// Whether a wide kernel can take rows of this length.
static inline bool weir_cuda_fits_packs(weir_dtype dtype, int64_t length) {
    return dtype == WEIR_F32 && length % WEIR_CUDA_WIDTH == 0;
}

static inline size_t weir_cuda_aligned(size_t bytes) {
    return (bytes + WEIR_ALIGNMENT - 1) / WEIR_ALIGNMENT * WEIR_ALIGNMENT;
}

static inline int32_t weir_cuda_width(bool wide) {
    return wide ? WEIR_CUDA_WIDTH : 1;
}

#endif
