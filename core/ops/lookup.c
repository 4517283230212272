// Ops that take integers as indices: embedding, and cross-entropy with its labels.
#include "core/ops/rules.h"

static weir_error *infer_embedding(const weir_op_args *args, weir_meta *outputs) {
    const weir_meta *table = &args->inputs[0], *ids = &args->inputs[1];
    weir_op_args first = weir_first_inputs(args, 1);
    WEIR_TRY(weir_need_floats(&first));
    WEIR_TRY(weir_need_indices(args, 1, "ids"));
    if (table->ndim != 2 || ids->ndim == WEIR_MAX_AXES)
        return weir_fail(WEIR_INVALID, "it needs a table [V,C], and ids with fewer than %d axes",
                         WEIR_MAX_AXES);
    outputs[0] = *ids;
    outputs[0].dtype = table->dtype;
    outputs[0].dims[outputs[0].ndim++] = table->dims[1];
    return NULL;
}

// With the rows split, a piece gives zeros for the ids that it does not hold.
static weir_error *embedding_signatures(const weir_op_args *args, const weir_meta *outputs,
                                        weir_signatures *list) {
    (void)args;
    int32_t last = outputs->ndim - 1;
    for (int32_t axis = 0; axis < last; axis++)
        WEIR_SIGNATURE(list, WEIR_SPLIT(axis), WEIR_BROADCAST, WEIR_SPLIT(axis));
    WEIR_SIGNATURE(list, WEIR_SPLIT(last), WEIR_SPLIT(1), WEIR_BROADCAST);
    WEIR_SIGNATURE(list, WEIR_PARTIAL, WEIR_SPLIT(0), WEIR_BROADCAST);
    WEIR_SIGNATURE(list, WEIR_PARTIAL, WEIR_PARTIAL, WEIR_BROADCAST);
    return NULL;
}

// The signature is given, since a table's gradient is large: no rank makes more than its piece.
static weir_error *embedding_gradient(weir_backward *backward) {
    const weir_sbp *taken = backward->node.input_sbps;
    int64_t rows = weir_backward_meta(backward, backward->inputs[0]).dims[0];
    weir_sbp result = backward->job->values.at[backward->outputs[0]].sbp;
    weir_node_request request = {
        "embedding_grad",
        .inputs = (weir_id[]){backward->output_grads[0], backward->inputs[1]},
        .input_count = 2,
        .attrs = WEIR_ATTRS(WEIR_INT("rows", rows)),
        .sbp = weir_backward_mirror(backward, taken[0]),
        .input_sbps = (weir_sbp[]){weir_backward_mirror(backward, result), taken[1]},
    };
    return weir_backward_add(backward, request, backward->input_grads);
}

// Input `rows` is floats [...,C], and the next is an index for each row. Gives the floats [...].
static weir_error *check_indexed_rows(const weir_op_args *args, int32_t rows, const char *role,
                                      weir_meta *out) {
    weir_op_args floats = weir_first_inputs(args, rows + 1);
    WEIR_TRY(weir_need_floats(&floats));
    WEIR_TRY(weir_need_indices(args, rows + 1, role));
    *out = args->inputs[rows];
    out->ndim--;
    if (!weir_same_shape(out, &args->inputs[rows + 1]))
        return weir_fail(WEIR_INVALID, "the %s must have the shape of %s without its last axis",
                         role, weir_shape_label(&args->inputs[rows]).chars);
    return NULL;
}

static weir_error *infer_embedding_grad(const weir_op_args *args, weir_meta *outputs) {
    const weir_meta *dy = &args->inputs[0];
    WEIR_TRY(check_indexed_rows(args, 0, "ids", outputs));
    outputs[0] = WEIR_META(dy->dtype, weir_attrs_int(args->attrs, "rows"), dy->dims[dy->ndim - 1]);
    return NULL;
}

static weir_error *embedding_grad_signatures(const weir_op_args *args, const weir_meta *outputs,
                                             weir_signatures *list) {
    (void)outputs;
    int32_t last = args->inputs[0].ndim - 1;
    for (int32_t axis = 0; axis < last; axis++)
        WEIR_SIGNATURE(list, WEIR_PARTIAL, WEIR_SPLIT(axis), WEIR_SPLIT(axis));
    WEIR_SIGNATURE(list, WEIR_SPLIT(1), WEIR_SPLIT(last), WEIR_BROADCAST);
    WEIR_SIGNATURE(list, WEIR_SPLIT(0), WEIR_BROADCAST, WEIR_BROADCAST);
    WEIR_SIGNATURE(list, WEIR_PARTIAL, WEIR_PARTIAL, WEIR_BROADCAST);
    return NULL;
}

static weir_error *infer_cross_entropy(const weir_op_args *args, weir_meta *outputs) {
    return check_indexed_rows(args, 0, "labels", outputs);
}

static weir_error *infer_cross_entropy_grad(const weir_op_args *args, weir_meta *outputs) {
    weir_meta losses;
    WEIR_TRY(check_indexed_rows(args, 1, "labels", &losses));
    outputs[0] = args->inputs[1];
    return weir_need_meta(args, 0, "losses' gradient", losses);
}

static weir_error *split_labels(const weir_op_args *args, const weir_meta *outputs,
                                weir_signatures *list) {
    (void)outputs;
    return weir_split_except(list, args->inputs[args->input_count - 1].ndim, 0);
}

static weir_error *cross_entropy_gradient(weir_backward *backward) {
    WEIR_DERIVE(backward, backward->input_grads, "cross_entropy_grad", WEIR_NO_ATTRS,
                backward->output_grads[0], backward->inputs[0], backward->inputs[1]);
    return NULL;
}

static weir_error *infer_count_labels(const weir_op_args *args, weir_meta *outputs) {
    WEIR_TRY(weir_need_indices(args, 0, "labels"));
    outputs[0] = WEIR_SCALAR(WEIR_F32);
    WEIR_TRY(weir_dtype_attr(args, &outputs->dtype));
    return weir_need_floats(&(weir_op_args){outputs, 1});
}

static const weir_attr_rule embedding_grad_attrs[] = {WEIR_REQUIRED("rows", WEIR_ATTR_INT, 0)};
static const weir_attr_rule count_labels_attrs[] = {{WEIR_TEXT("dtype", "f32")}};

static const weir_op_example embedding_examples[] = {
    {{WEIR_FLOATS(11, 19), WEIR_OF(WEIR_I64, 3, 7)}, .integers = {0, 10}},
    {{WEIR_FLOATS(5, 4), WEIR_OF(WEIR_I32, 6)}, .integers = {0, 4}},
};
static const weir_op_example embedding_grad_examples[] = {
    {{WEIR_FLOATS(3, 7, 19), WEIR_OF(WEIR_I64, 3, 7)},
     WEIR_ATTRS(WEIR_INT("rows", 11)),
     .integers = {0, 10}},
    {{WEIR_FLOATS(6, 4), WEIR_OF(WEIR_I32, 6)},
     WEIR_ATTRS(WEIR_INT("rows", 9)),
     .integers = {2, 4}},
};
static const weir_op_example cross_entropy_examples[] = {
    {{WEIR_FLOATS(3, 7, 5), WEIR_OF(WEIR_I64, 3, 7)}, .integers = {-1, 4}},
    {{WEIR_FLOATS(4, 100), WEIR_OF(WEIR_I32, 4)}, .integers = {0, 99}},
};
static const weir_op_example cross_entropy_grad_examples[] = {
    {{WEIR_FLOATS(3, 7), WEIR_FLOATS(3, 7, 5), WEIR_OF(WEIR_I64, 3, 7)}, .integers = {-1, 4}},
    {{WEIR_FLOATS(4), WEIR_FLOATS(4, 100), WEIR_OF(WEIR_I32, 4)}, .integers = {0, 99}},
};
static const weir_op_example count_labels_examples[] = {
    {{WEIR_OF(WEIR_I64, 3, 7)}, .integers = {-2, 4}},
};

#define RULES(op, inputs, its_signatures)                                                          \
    WEIR_TAKES(inputs, inputs), .infer = infer_##op, .signatures = (its_signatures),               \
                                WEIR_WITH_EXAMPLES(op##_examples)

static const weir_op records[] = {
    {"embedding", "The table's row for each id.", WEIR_FAMILY_MOVEMENT,
     RULES(embedding, 2, embedding_signatures), .gradient = embedding_gradient},
    {"embedding_grad", "The gradient of an embedding's table, from dy and the ids.",
     WEIR_FAMILY_MOVEMENT, RULES(embedding_grad, 2, embedding_grad_signatures),
     WEIR_WITH_ATTRS(embedding_grad_attrs)},
    {"cross_entropy", "-log(softmax(logits)) at each label, or 0 where the label is negative.",
     WEIR_FAMILY_REDUCTION, RULES(cross_entropy, 2, split_labels),
     .gradient = cross_entropy_gradient},
    {"cross_entropy_grad", "The gradient of the logits, from dy, the logits and the labels.",
     WEIR_FAMILY_REDUCTION, RULES(cross_entropy_grad, 3, split_labels)},
    {"count_labels", "How many labels are not negative.", WEIR_FAMILY_REDUCTION,
     RULES(count_labels, 1, weir_split_to_sum), WEIR_WITH_ATTRS(count_labels_attrs)},
};

const weir_op_table weir_lookup_ops = WEIR_TABLE(records);
