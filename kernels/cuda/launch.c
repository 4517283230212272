#include "kernels/cuda/launch.h"

weir_error *weir_cuda_grid_init(weir_cuda_grid *grid, const void *entry, int64_t items,
                                int32_t per_block) {
    *grid = (weir_cuda_grid){entry, (uint32_t)((items + per_block - 1) / per_block)};
    struct cudaFuncAttributes attributes;
    return WEIR_CUDA(cudaFuncGetAttributes, &attributes, entry);
}

weir_error *weir_cuda_grid_of_packs(weir_cuda_grid *grid, const void *entry, int64_t elements,
                                    bool wide) {
    return weir_cuda_grid_init(grid, entry, elements, WEIR_CUDA_BLOCK * weir_cuda_width(wide));
}

weir_error *weir_cuda_grid_launch(const weir_cuda_grid *grid, const weir_cuda_lane *lane,
                                  void *params) {
    if (grid->blocks == 0)
        return NULL;
    dim3 blocks = {grid->blocks, 1, 1}, threads = {WEIR_CUDA_BLOCK, 1, 1};
    return WEIR_CUDA(cudaLaunchKernel, grid->entry, blocks, threads, &params, 0, lane->stream);
}
