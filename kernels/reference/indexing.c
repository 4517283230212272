#include <inttypes.h>

#include "kernels/reference/kernels.h"

// What is indexed, and what the indices pick from it.
typedef struct {
    const weir_meta *x, *picked;
    int32_t axis;
} picking;

static picking picking_of(const weir_reference_call *call) {
    bool backward = call->kernel->summed;
    const weir_meta *in = &call->inputs[0].meta, *out = &call->output->meta,
                    *x = backward ? out : in;
    int32_t axis = (int32_t)weir_attrs_int(call->attrs, "axis");
    return (picking){x,
                     backward                ? in
                     : call->input_count > 2 ? &call->inputs[2].meta
                                             : out,
                     axis < 0 ? axis + x->ndim : axis};
}

static weir_error *check_indices(const weir_reference_call *call) {
    picking at = picking_of(call);
    int64_t extent = at.x->dims[at.axis];
    for (int64_t i = 0, count = weir_meta_elements(&call->inputs[1].meta); i < count; i++) {
        int64_t index = weir_call_index(call, 1, i);
        if (index < -extent || index >= extent)
            return weir_fail(WEIR_INVALID, "there is no index %" PRId64 " among %" PRId64, index,
                             extent);
    }
    return NULL;
}

static int64_t index_at(const weir_reference_call *call, const picking *at, int64_t position) {
    int64_t index = weir_call_index(call, 1, position);
    return index < 0 ? index + at->x->dims[at->axis] : index;
}

// These two give the place in x of a picked element.
static int64_t slice_source(const weir_reference_call *call, const picking *at, int64_t i) {
    int64_t inner = weir_meta_span(at->x, at->axis + 1, at->x->ndim),
            count = weir_meta_elements(&call->inputs[1].meta);
    return (i / inner / count * at->x->dims[at->axis] + index_at(call, at, i / inner % count)) *
               inner +
           i % inner;
}

static int64_t element_source(const weir_reference_call *call, const picking *at, int64_t i) {
    int64_t position = 0, stride = 1, rest = i;
    for (int32_t axis = at->x->ndim - 1; axis >= 0; stride *= at->x->dims[axis--]) {
        position +=
            (axis == at->axis ? index_at(call, at, i) : rest % at->picked->dims[axis]) * stride;
        rest /= at->picked->dims[axis];
    }
    return position;
}

static void pick(const weir_reference_call *call,
                 int64_t (*source)(const weir_reference_call *, const picking *, int64_t)) {
    picking at = picking_of(call);
    for (int64_t i = 0, count = weir_meta_elements(at.picked); i < count; i++)
        if (call->kernel->summed)
            call->sums[source(call, &at, i)] += weir_call_get(call, 0, i);
        else
            weir_call_copy(call, i, 0, source(call, &at, i));
}

static void run_gather(const weir_reference_call *call) {
    pick(call, slice_source);
}

static void run_gather_elements(const weir_reference_call *call) {
    pick(call, element_source);
}

static void run_scatter(const weir_reference_call *call) {
    picking at = picking_of(call);
    memmove(call->result, call->views[0].data, weir_meta_bytes(at.x));
    for (int64_t i = 0, count = weir_meta_elements(at.picked); i < count; i++)
        weir_call_copy(call, slice_source(call, &at, i), 2, i);
}

const weir_reference_kernel weir_reference_indexing[] = {
    {"gather", run_gather, .check = check_indices},
    {"gather_grad", run_gather, .summed = 1, .check = check_indices},
    {"gather_elements", run_gather_elements, .check = check_indices},
    {"gather_elements_grad", run_gather_elements, .summed = 1, .check = check_indices},
    {"scatter", run_scatter, .check = check_indices},
    {0},
};
