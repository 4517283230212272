#include "kernels/cuda/walk.h"

weir_cuda_box weir_cuda_box_of(const weir_operand *operand) {
    static const int32_t channels_last[] = {0, 2, 3, 1};
    bool permuted = operand->layout == WEIR_LAYOUT_CHANNELS_LAST && operand->meta.ndim == 4;
    weir_cuda_box box = {.ndim = operand->meta.ndim};
    int64_t stride = 1;
    for (int32_t i = box.ndim - 1; i >= 0; i--) {
        int32_t axis = permuted ? channels_last[i] : i;
        box.extents[axis] = operand->meta.dims[axis];
        box.strides[axis] = stride;
        stride *= box.extents[axis];
    }
    return box;
}

weir_cuda_box weir_cuda_broadcast(const weir_cuda_box *box, const weir_meta *shape) {
    weir_cuda_box result = {.ndim = shape->ndim};
    for (int32_t axis = 0; axis < shape->ndim; axis++) {
        int32_t own = axis - (shape->ndim - box->ndim);
        result.extents[axis] = shape->dims[axis];
        result.strides[axis] = own >= 0 && box->extents[own] != 1 ? box->strides[own] : 0;
    }
    return result;
}

// Granlund and Montgomery's division by an invariant integer, exact for dividends below 2^31.
weir_cuda_axis weir_cuda_axis_of(int64_t extent) {
    weir_cuda_axis axis = {.extent = extent < 1 || extent > INT32_MAX ? 1 : (uint32_t)extent};
    while (((uint64_t)1 << axis.shift) < axis.extent)
        axis.shift++;
    uint64_t excess = ((uint64_t)1 << axis.shift) - axis.extent;
    axis.multiplier = (uint32_t)((excess << 32) / axis.extent + 1);
    return axis;
}

// Lists the axes that have more than one element, the innermost first.
static int32_t sort_axes(const weir_cuda_box *box, const weir_cuda_box *order, int32_t *axes) {
    int32_t count = 0;
    for (int32_t axis = box->ndim - 1; axis >= 0; axis--) {
        if (box->extents[axis] <= 1)
            continue;
        int32_t at = count++;
        for (; at > 0 && order->strides[axes[at - 1]] > order->strides[axis]; at--)
            axes[at] = axes[at - 1];
        axes[at] = axis;
    }
    return count;
}

weir_cuda_walk weir_cuda_walk_of(const weir_cuda_box *box, const weir_cuda_box *order) {
    int32_t axes[WEIR_MAX_AXES], count = sort_axes(box, order, axes);
    weir_cuda_walk walk = {.count = 1, .axes = {{.extent = 1, .stride = 1}}};
    for (int32_t i = 0; i < count; i++) {
        weir_cuda_axis *inner = &walk.axes[walk.count - 1];
        weir_cuda_axis next = {.extent = (uint32_t)box->extents[axes[i]],
                               .stride = (uint32_t)box->strides[axes[i]]};
        if (i == 0)
            *inner = next;
        else if (next.stride == (uint64_t)inner->stride * inner->extent)
            inner->extent *= next.extent;
        else
            walk.axes[walk.count++] = next;
    }
    for (weir_cuda_axis *axis = walk.axes; axis < walk.axes + walk.count; axis++) {
        uint32_t stride = axis->stride;
        *axis = weir_cuda_axis_of(axis->extent);
        axis->stride = stride;
    }
    return walk;
}

int64_t weir_cuda_walk_place(const weir_cuda_walk *walk, int64_t index) {
    int64_t place = 0;
    for (int32_t i = 0; i < walk->count; i++) {
        place += index % walk->axes[i].extent * walk->axes[i].stride;
        index /= walk->axes[i].extent;
    }
    return place;
}

bool weir_cuda_walk_is_dense(const weir_cuda_walk *walk) {
    return walk->count == 1 && walk->axes[0].stride == 1;
}

bool weir_cuda_walk_is_wide(const weir_cuda_walk *walk) {
    for (int32_t i = 1; i < walk->count; i++)
        if (walk->axes[i].stride % WEIR_CUDA_WIDTH != 0)
            return false;
    return walk->axes[0].stride == 1 && walk->axes[0].extent % WEIR_CUDA_WIDTH == 0;
}
