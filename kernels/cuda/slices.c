// Copies or adds one box of a logical tensor between two that hold regions of it.
#include "kernels/cuda/boxing.h"

static weir_cuda_region within(const weir_region *held, const weir_region *part) {
    weir_cuda_region region = {weir_cuda_box_of(&(weir_operand){held->meta})};
    for (int32_t axis = 0; axis < part->meta.ndim; axis++) {
        region.box.extents[axis] = part->meta.dims[axis];
        region.offset += (part->start[axis] - held->start[axis]) * region.box.strides[axis];
    }
    return region;
}

weir_error *weir_cuda_move_region(weir_queue *handle, weir_held_region to, weir_held_region from,
                                  const weir_region *part, bool add) {
    weir_cuda_queue *queue = (weir_cuda_queue *)handle;
    WEIR_TRY(weir_cuda_queue_enter(queue));
    if (!from.data)
        return WEIR_CUDA(cudaMemsetAsync, to.data, 0, weir_meta_bytes(&part->meta),
                         queue->lane.stream);
    if (weir_meta_elements(&to.region->meta) > INT32_MAX ||
        weir_meta_elements(&from.region->meta) > INT32_MAX)
        return weir_fail(WEIR_UNSUPPORTED,
                         "the cuda device cannot slice a tensor of 2^31 elements or more");
    weir_cuda_region target = within(to.region, part), source = within(from.region, part);
    weir_cuda_move move;
    WEIR_TRY((add ? weir_cuda_add_init : weir_cuda_move_init)(&move, part->meta.dtype, &source,
                                                              &target));
    return weir_cuda_move_launch(&move, &queue->lane, to.data, from.data);
}

weir_error *weir_cuda_load_unprepared(void) {
    weir_cuda_grid grid;
    WEIR_TRY(weir_cuda_grid_init(&grid, weir_cuda_stats_entry(), 0, 1));
    for (weir_dtype dtype = WEIR_F32; weir_dtype_size(dtype) > 0; dtype++) {
        size_t size = weir_dtype_size(dtype);
        WEIR_TRY(weir_cuda_grid_init(&grid, weir_cuda_transpose_entry(size), 0, 1));
        for (int wide = 0; wide <= (dtype == WEIR_F32); wide++) {
            WEIR_TRY(weir_cuda_grid_init(&grid, weir_cuda_move_entry(size, wide), 0, 1));
            WEIR_TRY(weir_cuda_grid_init(&grid, weir_cuda_add_into_entry(dtype, wide), 0, 1));
        }
    }
    return NULL;
}
