#include "kernels/cpu/broadcast.h"

#include "kernels/cpu/channels.h"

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
    int64_t strides[WEIR_MAX_AXES] = {0}; // along the result's axes
    int32_t missing = result->meta.ndim - operand->meta.ndim;
    int64_t span = 1;
    for (int32_t place = operand->meta.ndim - 1; place >= 0; place--) {
        int32_t axis = cpu_axis_in_memory(operand->layout, place);
        strides[missing + axis] = operand->meta.dims[axis] == 1 ? 0 : span;
        span *= operand->meta.dims[axis];
    }
    cpu_broadcast broadcast = {0};
    for (int32_t place = result->meta.ndim - 1; place >= 0; place--) {
        int32_t axis = cpu_axis_in_memory(result->layout, place);
        add_outer_axis(&broadcast, result->meta.dims[axis], strides[axis]);
    }
    return broadcast.axes ? broadcast : (cpu_broadcast){.axes = 1, .extents = {1}};
}

CPU_INLINE void read_run(const float *from, int64_t stride, int64_t count, float *out) {
    if (stride == 0) {
        float value = *from;
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            out[i] = value;
    } else if (stride == 1) {
        memcpy(out, from, (size_t)count * sizeof *out);
    } else {
        for (int64_t i = 0; i < count; i++)
            out[i] = from[i * stride];
    }
}

CPU_VECTORIZED static const float *read_runs(const cpu_broadcast *broadcast, const float *data,
                                             int64_t first, int64_t count, float *buffer) {
    const int64_t *extents = broadcast->extents, *strides = broadcast->strides;
    int64_t index[WEIR_MAX_AXES] = {0}, offset = 0;
    for (int32_t axis = 0; first > 0; first /= extents[axis++]) {
        index[axis] = first % extents[axis];
        offset += index[axis] * strides[axis];
    }
    if (strides[0] == 1 && count <= extents[0] - index[0])
        return data + offset;
    for (float *out = buffer;;) {
        int64_t run = cpu_min(count, extents[0] - index[0]);
        read_run(data + offset, strides[0], run, out);
        out += run;
        count -= run;
        if (count == 0)
            return buffer;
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

const float *cpu_broadcast_read(const cpu_broadcast *broadcast, const float *data, int64_t first,
                                int64_t count, float *buffer) {
    return read_runs(broadcast, data, first, count, buffer);
}
