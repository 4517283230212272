#include <inttypes.h>
#include <math.h>

#include "kernels/reference/kernels.h"

// Of the table, or of its gradient.
static const weir_operand *table_of(const weir_reference_call *call) {
    return call->kernel->summed ? call->output : call->inputs;
}

static weir_error *check_ids(const weir_reference_call *call) {
    int64_t rows = weir_operand_whole(table_of(call))->dims[0];
    for (int64_t i = 0, count = weir_meta_elements(&call->inputs[1].meta); i < count; i++) {
        int64_t id = weir_call_index(call, 1, i);
        if (id < 0 || id >= rows)
            return weir_fail(WEIR_INVALID,
                             "the id %" PRId64 " is outside the table's %" PRId64 " rows", id,
                             rows);
    }
    return NULL;
}

// The row of this piece of the table that the `index`th id names, or -1 if another piece has it.
static int64_t row_for(const weir_reference_call *call, int64_t index) {
    const weir_operand *table = table_of(call);
    int64_t row = weir_call_index(call, 1, index) - table->share.start[0];
    return row < 0 || row >= table->meta.dims[0] ? -1 : row;
}

static void run_embedding(const weir_reference_call *call) {
    int64_t width = call->inputs[0].meta.dims[1];
    for (int64_t i = 0, count = weir_meta_elements(&call->inputs[1].meta); i < count; i++)
        for (int64_t k = 0, row = row_for(call, i); k < width; k++)
            weir_call_put(call, i * width + k,
                          row < 0 ? 0 : weir_call_get(call, 0, row * width + k));
}

static void run_embedding_grad(const weir_reference_call *call) {
    int64_t width = call->output->meta.dims[1];
    for (int64_t i = 0, count = weir_meta_elements(&call->inputs[1].meta); i < count; i++)
        for (int64_t k = 0, row = row_for(call, i); row >= 0 && k < width; k++)
            call->sums[row * width + k] += weir_call_get(call, 0, i * width + k);
}

// The logits and the labels are the last two inputs.
static int64_t class_count(const weir_reference_call *call) {
    const weir_meta *logits = &call->inputs[call->input_count - 2].meta;
    return logits->dims[logits->ndim - 1];
}

static weir_error *check_labels(const weir_reference_call *call) {
    int32_t labels = call->input_count - 1;
    for (int64_t i = 0, count = weir_meta_elements(&call->inputs[labels].meta); i < count; i++)
        if (weir_call_index(call, labels, i) >= class_count(call))
            return weir_fail(WEIR_INVALID,
                             "the label %" PRId64 " is outside the %" PRId64 " classes",
                             weir_call_index(call, labels, i), class_count(call));
    return NULL;
}

static void run_cross_entropy(const weir_reference_call *call) {
    int64_t classes = class_count(call);
    for (int64_t i = 0, count = weir_meta_elements(&call->output->meta); i < count; i++) {
        int64_t label = weir_call_index(call, 1, i);
        weir_exp_sum total = weir_call_exp_sum(call, 0, (weir_line){i * classes, classes, 1});
        weir_call_put(call, i,
                      label < 0 ? 0
                                : total.largest - weir_call_get(call, 0, i * classes + label) +
                                      log(total.sum));
    }
}

static void run_cross_entropy_grad(const weir_reference_call *call) {
    int64_t classes = class_count(call);
    for (int64_t i = 0, count = weir_meta_elements(&call->inputs[0].meta); i < count; i++) {
        int64_t label = weir_call_index(call, 2, i);
        weir_exp_sum total = weir_call_exp_sum(call, 1, (weir_line){i * classes, classes, 1});
        for (int64_t k = 0; k < classes; k++) {
            double chance =
                exp(weir_call_get(call, 1, i * classes + k) - total.largest) / total.sum;
            weir_call_put(call, i * classes + k,
                          label < 0 ? 0 : (chance - (k == label)) * weir_call_get(call, 0, i));
        }
    }
}

static void run_count_labels(const weir_reference_call *call) {
    for (int64_t i = 0, count = weir_meta_elements(&call->inputs[0].meta); i < count; i++)
        *call->sums += weir_call_index(call, 0, i) >= 0;
}

const weir_reference_kernel weir_reference_lookup[] = {
    {"embedding", run_embedding, .check = check_ids},
    {"embedding_grad", run_embedding_grad, .summed = 1, .check = check_ids},
    {"cross_entropy", run_cross_entropy, .check = check_labels},
    {"cross_entropy_grad", run_cross_entropy_grad, .check = check_labels},
    {"count_labels", run_count_labels, .summed = 1},
    {0},
};
