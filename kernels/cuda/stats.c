// A tensor's stats, which the GPU's blocks write straight to host memory.
#include "core/base/clock.h"
#include "kernels/cuda/queue.h"

// Fewer elements to a thread would not repay a block's reduction.
#define ELEMENTS_PER_BLOCK (16 * WEIR_CUDA_BLOCK)
// Between looks at whether a collective before it has failed.
#define CHECK_INTERVAL (50 * WEIR_MILLISECOND)

weir_error *weir_cuda_measure(weir_queue *handle, const weir_meta *meta, weir_layout layout,
                              const void *data, weir_stats *out) {
    weir_cuda_queue *queue = (weir_cuda_queue *)handle;
    int64_t count = weir_meta_elements(meta);
    if (count > INT32_MAX)
        return weir_fail(WEIR_UNSUPPORTED,
                         "the cuda device cannot measure a tensor of 2^31 elements or more");
    WEIR_TRY(weir_cuda_queue_enter(queue));
    weir_cuda_grid grid;
    WEIR_TRY(weir_cuda_grid_init(&grid, weir_cuda_stats_entry(), count, ELEMENTS_PER_BLOCK));
    grid.blocks = grid.blocks < WEIR_CUDA_STATS_BLOCKS ? grid.blocks : WEIR_CUDA_STATS_BLOCKS;
    weir_cuda_box plain = weir_cuda_box_of(&(weir_operand){*meta}),
                  stored = weir_cuda_box_of(&(weir_operand){*meta, layout});
    weir_cuda_stats_params params = {data,
                                     weir_cuda_walk_of(&plain, &stored),
                                     meta->dtype,
                                     (uint32_t)count,
                                     (uint32_t)weir_dtype_size(meta->dtype),
                                     grid.blocks,
                                     queue->stats};
    WEIR_TRY(weir_cuda_grid_launch(&grid, &queue->lane, &params));
    weir_fence fence = 0;
    WEIR_TRY(weir_cuda_fence(handle, &fence));
    for (int64_t reached = -1; reached < 0;)
        WEIR_TRY(weir_cuda_wait(handle, fence, weir_now() + CHECK_INTERVAL, &reached));
    *out = WEIR_EMPTY_STATS;
    for (const weir_cuda_block_stats *block = queue->stats; block < queue->stats + grid.blocks;
         block++)
        weir_stats_merge(out, &(weir_stats){block->min, block->max, block->sum, 0, block->zeros,
                                            block->nans, block->positive_infinities,
                                            block->negative_infinities, block->checksum});
    out->elements = count;
    return NULL;
}
