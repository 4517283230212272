// Copies or adds one box of a logical tensor between two that hold regions of it.
#include "kernels/cuda/nccl.h"

static weir_cuda_region within(const weir_region *held, const weir_region *part) {
    weir_cuda_region region = {weir_cuda_box_of(&(weir_operand){held->meta})};
    for (int32_t axis = 0; axis < part->meta.ndim; axis++) {
        region.box.extents[axis] = part->meta.dims[axis];
        region.offset += (part->start[axis] - held->start[axis]) * region.box.strides[axis];
    }
    return region;
}

static weir_error *add_region(const weir_cuda_lane *lane, const weir_meta *meta, void *y,
                              const weir_cuda_region *to, const void *x,
                              const weir_cuda_region *from) {
    size_t size = weir_dtype_size(meta->dtype);
    weir_cuda_move_params params = {
        {(const char *)x + (size_t)from->offset * size, weir_cuda_walk_of(&from->box, &to->box)},
        (char *)y + (size_t)to->offset * size,
        weir_cuda_walk_of(&to->box, &to->box),
        (uint32_t)weir_meta_elements(meta),
    };
    bool wide = meta->dtype == WEIR_F32 && weir_cuda_walk_is_wide(&params.x.walk) &&
                weir_cuda_walk_is_wide(&params.to) &&
                (from->offset | to->offset) % WEIR_CUDA_WIDTH == 0;
    weir_cuda_grid grid;
    WEIR_TRY(weir_cuda_grid_init(&grid, weir_cuda_add_into_entry(meta->dtype, wide), params.count,
                                 WEIR_CUDA_BLOCK * weir_cuda_width(wide)));
    return weir_cuda_grid_launch(&grid, lane, &params);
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
    if (add)
        return add_region(&queue->lane, &part->meta, to.data, &target, from.data, &source);
    weir_cuda_move move;
    WEIR_TRY(weir_cuda_move_init(&move, part->meta.dtype, &source, &target));
    return weir_cuda_move_launch(&move, &queue->lane, to.data, from.data);
}
