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

static void run_matmul(const weir_reference_call *call) {
    const weir_meta *a = &call->inputs[0].meta, *b = &call->inputs[1].meta;
    const weir_meta *out = &call->output->meta;
    int64_t rows = a->dims[a->ndim - 2], inner = a->dims[a->ndim - 1];
    int64_t columns = b->dims[b->ndim - 1];
    for (int64_t i = 0, count = weir_meta_elements(out); i < count; i++) {
        int64_t batch = i / columns / rows;
        int64_t left = (weir_broadcast_index(a, out, 2, batch) * rows + i / columns % rows) * inner;
        int64_t right = weir_broadcast_index(b, out, 2, batch) * inner * columns + i % columns;
        double sum = 0;
        for (int64_t k = 0; k < inner; k++)
            sum += weir_call_get(call, 0, left + k) * weir_call_get(call, 1, right + k * columns);
        weir_call_put(call, i, sum);
    }
}

const weir_reference_kernel weir_reference_matrix[] = {
    {"linear", run_linear},
    {"matmul", run_matmul},
    {0},
};
