#include "kernels/cpu/broadcast.h"

#include "kernels/cpu/blocks.h"
#include "kernels/cpu/kernel.h"
#include "kernels/cpu/loops.h"

// The operand's extent along one of the result's axes.
static int64_t extent_along(const weir_meta *operand, const weir_meta *result, int32_t axis) {
    int32_t own = axis - (result->ndim - operand->ndim);
    return own < 0 ? 1 : operand->dims[own];
}

bool cpu_can_broadcast(const weir_meta *operand, weir_layout layout, const weir_operand *result) {
    if (layout != WEIR_LAYOUT_PLAIN)
        return layout == result->layout && operand->ndim == 4 &&
               operand->dims[1] == result->meta.dims[1];
    // A plain operand has nothing to meet the padding with, unless it is the same on all channels.
    return !cpu_is_padded(&result->meta, result->layout) ||
           extent_along(operand, &result->meta, 1) == 1;
}

static void add_outer_axis(cpu_broadcast *broadcast, int64_t extent, int64_t stride) {
    int32_t last = broadcast->axes - 1;
    if (extent == 1)
        return;
    if (last >= 0 && stride == broadcast->strides[last] * broadcast->extents[last]) {
        broadcast->extents[last] *= extent;
        return;
    }
    broadcast->extents[broadcast->axes] = extent;
    broadcast->strides[broadcast->axes++] = stride;
}

cpu_broadcast cpu_broadcast_of(const weir_operand *operand, const weir_operand *result) {
    const weir_meta *meta = &result->meta;
    bool plain = operand->layout == WEIR_LAYOUT_PLAIN;
    int64_t lanes =
        result->layout == WEIR_LAYOUT_PLAIN ? 1 : cpu_blocks_of(meta, result->layout).lanes;
    // Along the result's axes; for an operand in blocks, axis 1 counts blocks.
    int64_t strides[WEIR_MAX_AXES] = {0};
    int64_t span = plain ? 1 : lanes;
    for (int32_t axis = meta->ndim - 1; axis >= 0; axis--) {
        int64_t extent = extent_along(&operand->meta, meta, axis);
        strides[axis] = extent == 1 ? 0 : span;
        span *= axis == 1 && !plain ? cpu_ceil_div(extent, lanes) : extent;
    }
    cpu_broadcast broadcast = {0};
    add_outer_axis(&broadcast, lanes, plain ? strides[1] : 1);
    for (int32_t axis = meta->ndim - 1; axis >= 0; axis--) {
        int64_t grouped = axis == 1 ? lanes : 1;
        add_outer_axis(&broadcast, cpu_ceil_div(meta->dims[axis], grouped),
                       plain ? strides[axis] * grouped : strides[axis]);
    }
    return broadcast.axes ? broadcast : (cpu_broadcast){.axes = 1, .extents = {1}};
}

CPU_INLINE void read_run(const float *from, int64_t stride, int64_t count, float *out) {
    if (stride == 0) {
        float value = *from;
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            out[i] = value;
    } else if (stride == 1 && count == 8) {
        memcpy(out, from, 8 * sizeof *out);
    } else if (stride == 1) {
        memcpy(out, from, (size_t)count * sizeof *out);
    } else {
        for (int64_t i = 0; i < count; i++)
            out[i] = from[i * stride];
    }
}

CPU_VECTORIZED static void read_runs(const cpu_broadcast *broadcast, const float *data,
                                     int64_t first, int64_t count, float *out) {
    const int64_t *extents = broadcast->extents, *strides = broadcast->strides;
    int64_t index[WEIR_MAX_AXES] = {0}, offset = 0;
    for (int32_t axis = 0; first > 0; first /= extents[axis++]) {
        index[axis] = first % extents[axis];
        offset += index[axis] * strides[axis];
    }
    for (;;) {
        int64_t run = cpu_min(count, extents[0] - index[0]);
        read_run(data + offset, strides[0], run, out);
        out += run;
        count -= run;
        if (count == 0)
            return;
        offset -= index[0] * strides[0];
        index[0] = 0;
        int32_t axis = 1;
        for (; ++index[axis] == extents[axis]; axis++) {
            offset -= (extents[axis] - 1) * strides[axis];
            index[axis] = 0;
        }
        offset += strides[axis];
    }
}

void cpu_broadcast_read(const cpu_broadcast *broadcast, const float *data, int64_t first,
                        int64_t count, float *out) {
    read_runs(broadcast, data, first, count, out);
}
