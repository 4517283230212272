#include <string.h>

#include "core/job/piece.h"
#include "kernels/reference/kernels.h"

static void copy_element(const weir_reference_call *call, int64_t to, int64_t from) {
    size_t size = weir_dtype_size(call->output->meta.dtype);
    memcpy((char *)call->result + (size_t)to * size,
           (const char *)call->views[0].data + (size_t)from * size, size);
}

static void run_copy(const weir_reference_call *call) {
    const weir_operand *in = &call->inputs[0], *out = call->output;
    size_t bytes = (size_t)weir_layout_bytes(out->layout, &out->meta);
    if (in->layout == out->layout) {
        if (call->result != call->views[0].data)
            memcpy(call->result, call->views[0].data, bytes);
        return;
    }
    memset(call->result, 0, bytes);
    for (int64_t i = 0, count = weir_meta_elements(&out->meta); i < count; i++)
        copy_element(call, weir_layout_position(out->layout, &out->meta, i),
                     weir_layout_position(in->layout, &in->meta, i));
}

// Each output element comes from the input at `first` plus its coordinates times `strides`.
static void gather_strided(const weir_reference_call *call, int64_t first, const int64_t *strides) {
    const weir_meta *out = &call->output->meta;
    for (int64_t i = 0, count = weir_meta_elements(out); i < count; i++) {
        int64_t from = first, rest = i;
        for (int32_t axis = out->ndim - 1; axis >= 0; rest /= out->dims[axis--])
            from += rest % out->dims[axis] * strides[axis];
        copy_element(call, i, from);
    }
}

static void run_transpose(const weir_reference_call *call) {
    const weir_meta *in = &call->inputs[0].meta;
    const int64_t *perm = weir_attrs_ints(call->attrs, "perm");
    int64_t strides[WEIR_MAX_AXES] = {0};
    for (int32_t axis = 0; axis < in->ndim; axis++)
        strides[axis] = weir_meta_span(in, (int32_t)perm[axis] + 1, in->ndim);
    gather_strided(call, 0, strides);
}

static void run_slice(const weir_reference_call *call) {
    const weir_meta *in = &call->inputs[0].meta;
    int64_t first = 0, strides[WEIR_MAX_AXES] = {0};
    for (int32_t axis = 0; axis < in->ndim; axis++) {
        int64_t stride = weir_meta_span(in, axis + 1, in->ndim);
        first += weir_attrs_ints(call->attrs, "starts")[axis] * stride;
        if (call->output->meta.dims[axis] > 1)
            strides[axis] = weir_attrs_ints(call->attrs, "steps")[axis] * stride;
    }
    gather_strided(call, first, strides);
}

static void run_concat(const weir_reference_call *call) {
    weir_region whole = weir_whole(&call->output->meta), part = whole;
    int64_t axis = weir_attrs_int(call->attrs, "axis");
    axis += axis < 0 ? whole.meta.ndim : 0;
    for (int32_t i = 0; i < call->input_count; i++) {
        part.meta = call->inputs[i].meta;
        weir_region_move(call->result, &whole, call->views[i].data, &part, &part, false);
        part.start[axis] += part.meta.dims[axis];
    }
}

static void run_pad(const weir_reference_call *call) {
    weir_region whole = weir_whole(&call->output->meta), part = weir_whole(&call->inputs[0].meta);
    double value = weir_attrs_real(call->attrs, "value");
    for (int64_t i = 0, count = weir_meta_elements(&whole.meta); i < count; i++)
        weir_call_put(call, i, value);
    for (int32_t axis = 0; axis < part.meta.ndim; axis++)
        part.start[axis] = weir_attrs_ints(call->attrs, "pads")[axis];
    weir_region_move(call->result, &whole, call->views[0].data, &part, &part, false);
}

static void run_cast(const weir_reference_call *call) {
    weir_dtype from = call->inputs[0].meta.dtype, to = call->output->meta.dtype;
    for (int64_t i = 0, count = weir_meta_elements(&call->output->meta); i < count; i++)
        if (weir_dtype_is_float(from))
            weir_call_put(call, i, weir_call_get(call, 0, i));
        else
            weir_store_int(to, call->result, i, weir_load_int(from, call->views[0].data, i));
}

const weir_reference_kernel weir_reference_movement[] = {
    {"identity", run_copy, true}, {"reshape", run_copy, true},
    {"transpose", run_transpose}, {"slice", run_slice},
    {"concat", run_concat},       {"pad", run_pad},
    {"cast", run_cast},           {0},
};
