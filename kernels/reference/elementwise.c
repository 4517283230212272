#include <math.h>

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

// NaN passes through, and `high` wins if the bounds cross.
static double clamp(double x, double low, double high) {
    x = x < low ? low : x;
    return x > high ? high : x;
}

// `first` and `second` are the values of the two named attributes.
#define ACTIVATION(name, first_name, second_name, formula)                                         \
    static void run_##name(const weir_reference_call *call) {                                      \
        double first = weir_attrs_real(call->attrs, first_name);                                   \
        double second = weir_attrs_real(call->attrs, second_name);                                 \
        (void)first, (void)second;                                                                 \
        for (int64_t i = 0, count = weir_meta_elements(&call->output->meta); i < count; i++) {     \
            double x = weir_call_get(call, 0, i);                                                  \
            weir_call_put(call, i, formula);                                                       \
        }                                                                                          \
    }

ACTIVATION(relu, "", "", clamp(x, 0, INFINITY))
ACTIVATION(sigmoid, "", "", 1 / (1 + exp(-x)))
ACTIVATION(tanh, "", "", tanh(x))
ACTIVATION(hard_swish, "", "", clamp(x / 6 + 0.5, 0, 1) * x)
ACTIVATION(clip, "min", "max", clamp(x, first, second))
ACTIVATION(leaky_relu, "slope", "", x < 0 ? first * x : x)
ACTIVATION(hard_sigmoid, "alpha", "beta", clamp(second + first * x, 0, 1))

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

static void run_batch_norm(const weir_reference_call *call) {
    const weir_meta *meta = &call->output->meta;
    int64_t inner = weir_meta_span(meta, 2, meta->ndim);
    double epsilon = weir_attrs_real(call->attrs, "epsilon");
    for (int64_t i = 0, count = weir_meta_elements(meta); i < count; i++) {
        int64_t channel = i / inner % meta->dims[1];
        double normal = (weir_call_get(call, 0, i) - weir_call_get(call, 3, channel)) /
                        sqrt(weir_call_get(call, 4, channel) + epsilon);
        weir_call_put(call, i,
                      normal * weir_call_get(call, 1, channel) + weir_call_get(call, 2, channel));
    }
}

const weir_reference_kernel weir_reference_elementwise[] = {
    {"relu", run_relu, true},
    {"sigmoid", run_sigmoid, true},
    {"tanh", run_tanh, true},
    {"hard_swish", run_hard_swish, true},
    {"clip", run_clip, true},
    {"leaky_relu", run_leaky_relu, true},
    {"hard_sigmoid", run_hard_sigmoid, true},
    {"add", run_add, true},
    {"sub", run_sub, true},
    {"mul", run_mul, true},
    {"div", run_div, true},
    {"batch_norm", run_batch_norm, true},
    {0},
};
