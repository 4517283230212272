#include <string.h>

#include "core/job/piece.h"
#include "kernels/reference/kernels.h"

static void run_copy(const weir_reference_call *call) {
    const weir_operand *in = &call->inputs[0], *out = call->output;
    size_t bytes = weir_meta_bytes(&out->meta);
    if (in->layout == out->layout) {
        if (call->result != call->views[0].data)
            memcpy(call->result, call->views[0].data, bytes);
        return;
    }
    memset(call->result, 0, bytes);
    for (int64_t i = 0, count = weir_meta_elements(&out->meta); i < count; i++)
        weir_call_copy(call, weir_layout_position(out->layout, &out->meta, i), 0,
                       weir_layout_position(in->layout, &in->meta, i));
}

// Pairs each element of `dense` with the one at `first` plus its coordinates times `strides`. The
// output is the dense one, unless this scatters.
static void copy_strided(const weir_reference_call *call, int64_t first, const int64_t *strides,
                         bool scatter) {
    const weir_meta *dense = scatter ? &call->inputs[0].meta : &call->output->meta;
    for (int64_t i = 0, count = weir_meta_elements(dense); i < count; i++) {
        int64_t other = first, rest = i;
        for (int32_t axis = dense->ndim - 1; axis >= 0; rest /= dense->dims[axis--])
            other += rest % dense->dims[axis] * strides[axis];
        weir_call_copy(call, scatter ? other : i, 0, scatter ? i : other);
    }
}

static void run_transpose(const weir_reference_call *call) {
    const weir_meta *in = &call->inputs[0].meta;
    const int64_t *perm = weir_attrs_ints(call->attrs, "perm");
    int64_t strides[WEIR_MAX_AXES] = {0};
    for (int32_t axis = 0; axis < in->ndim; axis++)
        strides[axis] = weir_meta_span(in, (int32_t)perm[axis] + 1, in->ndim);
    copy_strided(call, 0, strides, false);
}

static void copy_range(const weir_reference_call *call, const weir_meta *whole,
                       const weir_meta *part, bool scatter) {
    int64_t first = 0, strides[WEIR_MAX_AXES] = {0};
    for (int32_t axis = 0; axis < whole->ndim; axis++) {
        int64_t stride = weir_meta_span(whole, axis + 1, whole->ndim);
        first += weir_attrs_ints(call->attrs, "starts")[axis] * stride;
        if (part->dims[axis] > 1)
            strides[axis] = weir_attrs_ints(call->attrs, "steps")[axis] * stride;
    }
    copy_strided(call, first, strides, scatter);
}

static void run_slice(const weir_reference_call *call) {
    copy_range(call, &call->inputs[0].meta, &call->output->meta, false);
}

static void run_slice_grad(const weir_reference_call *call) {
    memset(call->result, 0, weir_meta_bytes(&call->output->meta));
    copy_range(call, &call->output->meta, &call->inputs[0].meta, true);
}

static void run_expand(const weir_reference_call *call) {
    const weir_meta *out = &call->output->meta;
    for (int64_t i = 0, count = weir_meta_elements(out); i < count; i++)
        weir_call_copy(call, i, 0, weir_broadcast_index(&call->inputs[0].meta, out, 0, i));
}

static void run_constant(const weir_reference_call *call) {
    double value = weir_attrs_real(call->attrs, "value");
    for (int64_t i = 0, count = weir_meta_elements(&call->output->meta); i < count; i++)
        weir_call_put(call, i, value);
}

static void run_concat(const weir_reference_call *call) {
    weir_region whole = weir_whole(&call->output->meta), part = whole;
    int32_t axis = weir_call_axis(call);
    for (int32_t i = 0; i < call->input_count; i++) {
        part.meta = call->inputs[i].meta;
        weir_region_move(call->result, &whole, call->views[i].data, &part, &part, false);
        part.start[axis] += part.meta.dims[axis];
    }
}

static void run_pad(const weir_reference_call *call) {
    weir_region whole = weir_whole(&call->output->meta), part = weir_whole(&call->inputs[0].meta);
    run_constant(call);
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
    {"identity", run_copy, true},
    {"reshape", run_copy, true},
    {"transpose", run_transpose},
    {"slice", run_slice},
    {"concat", run_concat},
    {"pad", run_pad},
    {"cast", run_cast},
    {"slice_grad", run_slice_grad},
    {"expand", run_expand},
    {"constant", run_constant},
    {0},
};
