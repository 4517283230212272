#include "kernels/reference/kernels.h"

static void run_linear(const weir_reference_call *call) {
    int64_t columns = call->inputs[1].meta.dims[0], inner = call->inputs[1].meta.dims[1];
    for (int64_t i = 0, count = weir_meta_elements(&call->output->meta); i < count; i++) {
        int64_t row = i / columns, column = i % columns;
        double sum = call->input_count > 2 ? weir_call_get(call, 2, column) : 0;
        for (int64_t k = 0; k < inner; k++)
            sum += weir_call_get(call, 0, row * inner + k) *
                   weir_call_get(call, 1, column * inner + k);
        weir_call_put(call, i, sum);
    }
}

static void run_linear_weight_grad(const weir_reference_call *call) {
    const weir_meta *x = &call->inputs[1].meta;
    int64_t outer = call->output->meta.dims[0], inner = call->output->meta.dims[1];
    for (int64_t row = 0, rows = weir_meta_span(x, 0, x->ndim - 1); row < rows; row++)
        for (int64_t n = 0; n < outer; n++) {
            double dy = weir_call_get(call, 0, row * outer + n);
            for (int64_t k = 0; k < inner; k++)
                call->sums[n * inner + k] += dy * weir_call_get(call, 1, row * inner + k);
        }
}

static void product(const weir_reference_call *call, bool flip_a, bool flip_b) {
    const weir_meta *a = &call->inputs[0].meta, *b = &call->inputs[1].meta;
    const weir_meta *out = &call->output->meta;
    int64_t rows = out->dims[out->ndim - 2], columns = out->dims[out->ndim - 1];
    int64_t inner = a->dims[a->ndim - 1 - flip_a];
    for (int64_t i = 0, count = weir_meta_elements(out); i < count; i++) {
        int64_t batch = i / columns / rows, row = i / columns % rows, column = i % columns;
        int64_t left = weir_broadcast_index(a, out, 2, batch) * rows * inner;
        int64_t right = weir_broadcast_index(b, out, 2, batch) * inner * columns;
        double sum = 0;
        for (int64_t k = 0; k < inner; k++)
            sum += weir_call_get(call, 0, left + (flip_a ? k * rows + row : row * inner + k)) *
                   weir_call_get(call, 1,
                                 right + (flip_b ? column * inner + k : k * columns + column));
        weir_call_put(call, i, sum);
    }
}

static void run_matmul(const weir_reference_call *call) {
    product(call, false, false);
}

static void run_matmul_nt(const weir_reference_call *call) {
    product(call, false, true);
}

static void run_matmul_tn(const weir_reference_call *call) {
    product(call, true, false);
}

const weir_reference_kernel weir_reference_matrix[] = {
    {"linear", run_linear},       {"linear_weight_grad", run_linear_weight_grad, .summed = 1},
    {"matmul", run_matmul},       {"matmul_nt", run_matmul_nt},
    {"matmul_tn", run_matmul_tn}, {0},
};
