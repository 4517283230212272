#include <math.h>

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

typedef enum {
    SUM,
    MEAN,
    PRODUCT,
    LARGEST,
    SMALLEST,
} reduction;

// Floats use one half and integers the other.
typedef struct {
    double real;
    int64_t exact;
} number;

static number load(const weir_reference_call *call, int64_t index) {
    if (weir_dtype_is_float(call->inputs[0].meta.dtype))
        return (number){.real = weir_call_get(call, 0, index)};
    return (number){.exact = weir_call_index(call, 0, index)};
}

static void store(const weir_reference_call *call, int64_t index, number value) {
    if (weir_dtype_is_float(call->output->meta.dtype))
        weir_call_put(call, index, value.real);
    else
        weir_store_int(call->output->meta.dtype, call->result, index, value.exact);
}

// The result over no elements.
static number start_of(reduction kind, weir_dtype dtype) {
    int64_t most = dtype == WEIR_I64 ? INT64_MAX : dtype == WEIR_I32 ? INT32_MAX : UINT8_MAX;
    switch (kind) {
    case PRODUCT: return (number){1, 1};
    case LARGEST: return (number){-INFINITY, most == UINT8_MAX ? 0 : -most - 1};
    case SMALLEST: return (number){INFINITY, most};
    default: return (number){0, 0};
    }
}

// A NaN beats any number.
static bool beats(reduction kind, number a, number b) {
    if (isnan(a.real) || isnan(b.real))
        return !isnan(b.real);
    return kind == LARGEST ? a.real > b.real || a.exact > b.exact
                           : a.real < b.real || a.exact < b.exact;
}

static number combine(reduction kind, number a, number b) {
    switch (kind) {
    case PRODUCT:
        return (number){a.real * b.real, (int64_t)((uint64_t)a.exact * (uint64_t)b.exact)};
    case LARGEST:
    case SMALLEST: return beats(kind, b, a) ? b : a;
    default: return (number){a.real + b.real, (int64_t)((uint64_t)a.exact + (uint64_t)b.exact)};
    }
}

static void reduce(const weir_reference_call *call, reduction kind) {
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
        number result = terms > 0 ? load(call, term_position(meta, reduced, i, 0))
                                  : start_of(kind, meta->dtype);
        for (int64_t term = 1; term < terms; term++)
            result = combine(kind, result, load(call, term_position(meta, reduced, i, term)));
        result.real /= kind == MEAN ? (double)whole_terms : 1;
        store(call, i, result);
    }
}

void weir_call_each_line(const weir_reference_call *call,
                         void (*visit)(const weir_reference_call *call, weir_line line)) {
    const weir_meta *meta = &call->inputs[0].meta;
    int32_t axis = weir_call_axis(call);
    int64_t length = meta->dims[axis], stride = weir_meta_span(meta, axis + 1, meta->ndim);
    for (int64_t i = 0, lines = weir_meta_elements(meta) / length; i < lines; i++)
        visit(call, (weir_line){i / stride * length * stride + i % stride, length, stride});
}

static void sum_along(const weir_reference_call *call, weir_line line) {
    bool exclusive = weir_attrs_int(call->attrs, "exclusive"),
         reverse = weir_attrs_int(call->attrs, "reverse");
    number before = {0};
    for (int64_t k = 0; k < line.length; k++) {
        int64_t i = line.first + (reverse ? line.length - 1 - k : k) * line.stride;
        number after = combine(SUM, before, load(call, i));
        store(call, i, exclusive ? before : after);
        before = after;
    }
}

static void find_extreme(const weir_reference_call *call, weir_line line, reduction kind) {
    bool last = weir_attrs_int(call->attrs, "last");
    int64_t best = line.first;
    WEIR_ALONG (i, line)
        if (last ? !beats(kind, load(call, best), load(call, i))
                 : beats(kind, load(call, i), load(call, best)))
            best = i;
    int64_t result =
        line.first / (line.length * line.stride) * line.stride + line.first % line.stride;
    store(call, result, (number){.exact = (best - line.first) / line.stride});
}

static void find_largest(const weir_reference_call *call, weir_line line) {
    find_extreme(call, line, LARGEST);
}

static void find_smallest(const weir_reference_call *call, weir_line line) {
    find_extreme(call, line, SMALLEST);
}

#define RUN(op, function, argument)                                                                \
    static void run_##op(const weir_reference_call *call) {                                        \
        function(call, argument);                                                                  \
    }

RUN(sum, reduce, SUM)
RUN(mean, reduce, MEAN)
RUN(prod, reduce, PRODUCT)
RUN(max, reduce, LARGEST)
RUN(min, reduce, SMALLEST)
RUN(cumsum, weir_call_each_line, sum_along)
RUN(arg_max, weir_call_each_line, find_largest)
RUN(arg_min, weir_call_each_line, find_smallest)

const weir_reference_kernel weir_reference_reduction[] = {
    {"reduce_sum", run_sum},  {"reduce_mean", run_mean}, {"reduce_prod", run_prod},
    {"reduce_max", run_max},  {"reduce_min", run_min},   {"cumsum", run_cumsum, true},
    {"arg_max", run_arg_max}, {"arg_min", run_arg_min},  {0},
};
