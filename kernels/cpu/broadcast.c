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

// `size` is that of a float or of a byte, and a constant at each call.
CPU_INLINE void read_run(const char *from, int64_t size, int64_t stride, int64_t count, char *out) {
    if (stride == 1) {
        memcpy(out, from, (size_t)(count * size));
    } else if (stride != 0) {
        for (int64_t i = 0; i < count; i++)
            memcpy(out + i * size, from + i * stride * size, (size_t)size);
    } else if (size == 1) {
        memset(out, *from, (size_t)count);
    } else {
        float value = *(const float *)from;
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            ((float *)out)[i] = value;
    }
}

CPU_INLINE const void *read_runs(const cpu_broadcast *broadcast, const char *data, int64_t size,
                                 int64_t first, int64_t count, void *buffer) {
    const int64_t *extents = broadcast->extents, *strides = broadcast->strides;
    int64_t index[WEIR_MAX_AXES] = {0}, offset = 0;
    for (int32_t axis = 0; first > 0; first /= extents[axis++]) {
        index[axis] = first % extents[axis];
        offset += index[axis] * strides[axis];
    }
    if (strides[0] == 1 && count <= extents[0] - index[0])
        return data + offset * size;
    for (char *out = buffer;;) {
        int64_t run = cpu_min(count, extents[0] - index[0]);
        read_run(data + offset * size, size, strides[0], run, out);
        out += run * size;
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

CPU_VECTORIZED static const float *read_floats(const cpu_broadcast *broadcast, const float *data,
                                               int64_t first, int64_t count, float *buffer) {
    return read_runs(broadcast, (const char *)data, sizeof *data, first, count, buffer);
}

const float *cpu_broadcast_read(const cpu_broadcast *broadcast, const float *data, int64_t first,
                                int64_t count, float *buffer) {
    return read_floats(broadcast, data, first, count, buffer);
}

const uint8_t *cpu_broadcast_read_bytes(const cpu_broadcast *broadcast, const uint8_t *data,
                                        int64_t first, int64_t count, uint8_t *buffer) {
    return read_runs(broadcast, (const char *)data, 1, first, count, buffer);
}
