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

void weir_reference_map(const weir_reference_call *call) {
    enum {
        MOST = 2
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

// `truncate` gives the remainder a's sign, and otherwise it has b's.
static double real_mod(double a, double b, bool truncate) {
    double rest = fmod(a, b);
    return truncate ? rest : rest == 0 ? copysign(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

static int64_t integer_mod(int64_t a, int64_t b, bool truncate) {
    int64_t rest = b == 0 || b == -1 ? 0 : a % b;
    return !truncate && rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

// Integers wrap around instead of overflowing.
#define WRAPPED(a, operator, b) ((int64_t)((uint64_t)(a) operator(uint64_t)(b)))

// Each entry has the op, its result for floats, and its result for integers.
// clang-format off
#define BINARY_OPS(ENTRY) \
    ENTRY(add, a + b, WRAPPED(a, +, b)) \
    ENTRY(sub, a - b, WRAPPED(a, -, b)) \
    ENTRY(mul, a * b, WRAPPED(a, *, b)) \
    ENTRY(div, a / b, b == 0 ? 0 : b == -1 ? WRAPPED(0, -, a) : a / b) \
    ENTRY(mod, real_mod(a, b, setting), integer_mod(a, b, setting)) \
    ENTRY(maximum, a < b || isnan(b) ? b : a, a < b ? b : a) \
    ENTRY(minimum, b < a || isnan(b) ? b : a, b < a ? b : a) \
    ENTRY(equal, a == b, a == b) \
    ENTRY(less, a < b, a < b) \
    ENTRY(less_equal, a <= b, a <= b) \
    ENTRY(and, a != 0 && b != 0, a && b) \
    ENTRY(or, a != 0 || b != 0, a || b)

#define FORMULAS(op, real, integer) \
    static double op##_of(const double *in, const double *attrs) { \
        double a = in[0], b = in[1], setting = attrs[0]; \
        (void)setting; \
        return real; \
    } \
    static int64_t exact_##op(int64_t a, int64_t b, int64_t setting) { \
        (void)setting; \
        return integer; \
    }
#define KERNEL(op, real, integer) {#op, run_binary, true, .formula = op##_of, .exact = exact_##op},

BINARY_OPS(FORMULAS)
// clang-format on

static int64_t index_in(const weir_reference_call *call, int32_t input, int64_t index) {
    return weir_broadcast_index(&call->inputs[input].meta, &call->output->meta, 0, index);
}

static void run_binary(const weir_reference_call *call) {
    if (weir_dtype_is_float(call->inputs[0].meta.dtype)) {
        weir_reference_map(call);
        return;
    }
    int64_t setting = call->attrs.count > 0 ? call->attrs.at[0].integer : 0;
    for (int64_t i = 0, count = weir_meta_elements(&call->output->meta); i < count; i++)
        weir_store_int(call->output->meta.dtype, call->result, i,
                       call->kernel->exact(weir_call_index(call, 0, index_in(call, 0, i)),
                                           weir_call_index(call, 1, index_in(call, 1, i)),
                                           setting));
}

static void run_where(const weir_reference_call *call) {
    for (int64_t i = 0, count = weir_meta_elements(&call->output->meta); i < count; i++) {
        int32_t chosen = weir_call_index(call, 0, index_in(call, 0, i)) ? 1 : 2;
        weir_call_copy(call, i, chosen, index_in(call, chosen, i));
    }
}

const weir_reference_kernel weir_reference_elementwise[] = {
    {"where", run_where},
    BINARY_OPS(KERNEL){0},
};
