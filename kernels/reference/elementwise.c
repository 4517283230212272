#include "kernels/reference/kernels.h"

int64_t weir_broadcast_index(const weir_meta *input, const weir_meta *output, int32_t skipped,
                             int64_t index) {
    int64_t position = 0, stride = 1;
    for (int32_t back = skipped + 1; back <= input->ndim; back++) {
        int64_t extent = output->dims[output->ndim - back], own = input->dims[input->ndim - back];
        position += own == 1 ? 0 : index % extent * stride;
        index /= extent;
        stride *= own;
    }
    return position;
}

void weir_reference_map(const weir_reference_call *call) {
    enum {
        MOST = 3
    };
    const weir_meta *meta = &call->output->meta;
    double in[MOST] = {0}, attrs[MOST] = {0};
    bool whole[MOST] = {0};
    for (int32_t k = 0; k < call->attrs.count && k < MOST; k++)
        attrs[k] = call->attrs.at[k].real + (double)call->attrs.at[k].integer;
    for (int32_t k = 0; k < call->input_count && k < MOST; k++)
        whole[k] = weir_same_shape(&call->inputs[k].meta, meta);
    for (int64_t i = 0, count = weir_meta_elements(meta); i < count; i++) {
        for (int32_t k = 0; k < call->input_count && k < MOST; k++)
            in[k] = weir_call_get(
                call, k, whole[k] ? i : weir_broadcast_index(&call->inputs[k].meta, meta, 0, i));
        weir_call_put(call, i, call->kernel->formula(in, attrs));
    }
}

static double real_result(char operation, double a, double b) {
    return operation == '+' ? a + b : operation == '-' ? a - b : operation == '*' ? a * b : a / b;
}

// Wraps around instead of overflowing.
static int64_t integer_result(char operation, int64_t a, int64_t b) {
    uint64_t left = (uint64_t)a, right = (uint64_t)b;
    switch (operation) {
    case '+': return (int64_t)(left + right);
    case '-': return (int64_t)(left - right);
    case '*': return (int64_t)(left * right);
    default: return b == 0 ? 0 : b == -1 ? (int64_t)(0 - left) : a / b;
    }
}

static void arithmetic(const weir_reference_call *call, char operation) {
    const weir_meta *meta = &call->output->meta;
    for (int64_t i = 0, count = weir_meta_elements(meta); i < count; i++) {
        int64_t a = weir_broadcast_index(&call->inputs[0].meta, meta, 0, i);
        int64_t b = weir_broadcast_index(&call->inputs[1].meta, meta, 0, i);
        if (weir_dtype_is_float(meta->dtype))
            weir_call_put(
                call, i,
                real_result(operation, weir_call_get(call, 0, a), weir_call_get(call, 1, b)));
        else
            weir_store_int(meta->dtype, call->result, i,
                           integer_result(operation,
                                          weir_load_int(meta->dtype, call->views[0].data, a),
                                          weir_load_int(meta->dtype, call->views[1].data, b)));
    }
}

static void run_add(const weir_reference_call *call) {
    arithmetic(call, '+');
}

static void run_sub(const weir_reference_call *call) {
    arithmetic(call, '-');
}

static void run_mul(const weir_reference_call *call) {
    arithmetic(call, '*');
}

static void run_div(const weir_reference_call *call) {
    arithmetic(call, '/');
}

const weir_reference_kernel weir_reference_elementwise[] = {
    {"add", run_add, true},
    {"sub", run_sub, true},
    {"mul", run_mul, true},
    {"div", run_div, true},
    {0},
};
