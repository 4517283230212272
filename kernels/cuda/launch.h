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

static inline int32_t weir_cuda_width(bool wide) {
    return wide ? WEIR_CUDA_WIDTH : 1;
}

#endif
