#include "kernels/reference/kernels.h"

// The input position of the `term`th of the elements that make up the `result`th output.
static int64_t term_position(const weir_meta *meta, unsigned reduced, int64_t result,
                             int64_t term) {
    int64_t position = 0, stride = 1;
    for (int32_t axis = meta->ndim - 1; axis >= 0; stride *= meta->dims[axis--]) {
        int64_t *counter = reduced >> axis & 1 ? &term : &result;
        position += *counter % meta->dims[axis] * stride;
        *counter /= meta->dims[axis];
    }
    return position;
}

static void reduce(const weir_reference_call *call, bool mean) {
    const weir_meta *meta = &call->inputs[0].meta;
    const weir_attr *axes = weir_attrs_find(call->attrs, "axes");
    unsigned reduced = 0;
    int64_t terms = 1, whole_terms = 1;
    for (int32_t i = 0; i < axes->count; i++) {
        int64_t axis = axes->ints[i] < 0 ? axes->ints[i] + meta->ndim : axes->ints[i];
        reduced |= 1U << axis;
        terms *= meta->dims[axis];
        whole_terms *= weir_operand_whole(call->inputs)->dims[axis];
    }
    for (int64_t i = 0, count = weir_meta_elements(&call->output->meta); i < count; i++) {
        double sum = 0;
        uint64_t exact = 0;
        for (int64_t term = 0; term < terms; term++) {
            int64_t position = term_position(meta, reduced, i, term);
            sum += weir_call_get(call, 0, position);
            exact += (uint64_t)weir_load_int(meta->dtype, call->views[0].data, position);
        }
        if (weir_dtype_is_float(meta->dtype))
            weir_call_put(call, i, mean ? sum / (double)whole_terms : sum);
        else
            weir_store_int(meta->dtype, call->result, i, (int64_t)exact);
    }
}

static void run_sum(const weir_reference_call *call) {
    reduce(call, false);
}

static void run_mean(const weir_reference_call *call) {
    reduce(call, true);
}

const weir_reference_kernel weir_reference_reduction[] = {
    {"reduce_sum", run_sum},
    {"reduce_mean", run_mean},
    {0},
};
