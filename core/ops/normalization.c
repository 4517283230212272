// Softmax, layer normalization and dropout.
#include "core/ops/rules.h"

static weir_error *infer_softmax(const weir_op_args *args, weir_meta *outputs) {
    int32_t axis = 0;
    WEIR_TRY(weir_infer_same_floats(args, outputs));
    return weir_axis_attr(args, &axis);
}

static weir_error *softmax_signatures(const weir_op_args *args, const weir_meta *outputs,
                                      weir_signatures *list) {
    int32_t axis = 0;
    WEIR_TRY(weir_axis_attr(args, &axis));
    return weir_split_except(list, outputs->ndim, 1U << axis);
}

static weir_error *softmax_gradient(weir_backward *backward) {
    weir_label type = weir_label_printf("%s_grad", backward->node.type);
    WEIR_DERIVE(backward, backward->input_grads, type.chars, backward->node.attrs,
                backward->output_grads[0], backward->outputs[0]);
    return NULL;
}

// The axes that are normalized together, which is also the shape of the scale and the bias.
static weir_error *normalized_meta(const weir_op_args *args, weir_meta *out) {
    const weir_meta *x = &args->inputs[0];
    int32_t first = 0;
    WEIR_TRY(weir_need_floats(args));
    WEIR_TRY(weir_axis_attr(args, &first));
    *out = (weir_meta){x->dtype, x->ndim - first, {0}};
    for (int32_t axis = first; axis < x->ndim; axis++)
        out->dims[axis - first] = x->dims[axis];
    return NULL;
}

static weir_error *infer_layer_norm(const weir_op_args *args, weir_meta *outputs) {
    weir_meta row;
    WEIR_TRY(normalized_meta(args, &row));
    WEIR_TRY(weir_need_meta(args, 1, "scale", row));
    WEIR_TRY(weir_need_meta(args, 2, "bias", row));
    return weir_infer_same(args, outputs);
}

static weir_error *infer_layer_norm_grad(const weir_op_args *args, weir_meta *outputs) {
    WEIR_TRY(normalized_meta(args, &outputs[1]));
    WEIR_TRY(weir_need_meta(args, 1, "input", args->inputs[0]));
    WEIR_TRY(weir_need_meta(args, 2, "scale", outputs[1]));
    outputs[2] = outputs[1];
    return weir_infer_same(args, outputs);
}

static weir_error *layer_norm_signatures(const weir_op_args *args, const weir_meta *outputs,
                                         weir_signatures *list) {
    for (int32_t axis = 0; axis < outputs->ndim - args->inputs[2].ndim; axis++)
        WEIR_SIGNATURE(list, WEIR_SPLIT(axis), WEIR_SPLIT(axis), WEIR_BROADCAST, WEIR_BROADCAST);
    return NULL;
}

// A partial dy could pass through, but that would leave three sums to reduce in place of one.
static weir_error *layer_norm_grad_signatures(const weir_op_args *args, const weir_meta *outputs,
                                              weir_signatures *list) {
    for (int32_t axis = 0; axis < outputs->ndim - args->inputs[2].ndim; axis++) {
        weir_spread rows = WEIR_SPLIT(axis);
        WEIR_TRY(weir_signature_add_row(list, (weir_spread[]){rows, rows, WEIR_BROADCAST},
                                        (weir_spread[]){rows, WEIR_PARTIAL, WEIR_PARTIAL}));
    }
    return NULL;
}

// The signature is given. The cheapest for a partial dy would scatter its rows, which must then be
// gathered again, and would make the vectors' gradients partial too.
static weir_error *layer_norm_gradient(weir_backward *backward) {
    const weir_sbp *taken = backward->node.input_sbps;
    weir_sbp vectors = weir_backward_mirror(backward, taken[1]);
    weir_node_request request = {
        "layer_norm_grad",
        .inputs = (weir_id[]){backward->output_grads[0], backward->inputs[0], backward->inputs[1]},
        .input_count = 3,
        .attrs = backward->node.attrs,
        .input_sbps = (weir_sbp[]){taken[0], taken[0], taken[1]},
        .output_sbps = (weir_sbp[]){taken[0], vectors, vectors},
    };
    return weir_backward_add(backward, request, backward->input_grads);
}

static weir_error *infer_dropout(const weir_op_args *args, weir_meta *outputs) {
    double rate = weir_attrs_real(args->attrs, "rate");
    if (!(rate >= 0 && rate <= 1))
        return weir_fail(WEIR_INVALID, "`rate` must be from 0 to 1, not %g", rate);
    return weir_infer_same_floats(args, outputs);
}

static const weir_attr_rule softmax_attrs[] = {{WEIR_INT("axis", -1)}};
static const weir_attr_rule layer_norm_attrs[] = {{WEIR_INT("axis", -1)},
                                                  {WEIR_REAL("epsilon", 1e-5)}};
static const weir_attr_rule dropout_attrs[] = {WEIR_REQUIRED("rate", WEIR_ATTR_REAL, 0),
                                               {WEIR_INT("seed", 0)}};

static const weir_op_example softmax_examples[] = {
    {{WEIR_FLOATS(4, 1000)}},
    {{WEIR_FLOATS(3, 7, 5)}, WEIR_ATTRS(WEIR_INT("axis", 1))},
};
static const weir_op_example softmax_grad_examples[] = {
    {{WEIR_FLOATS(4, 100), WEIR_FLOATS(4, 100)}},
    {{WEIR_FLOATS(3, 7, 5), WEIR_FLOATS(3, 7, 5)}, WEIR_ATTRS(WEIR_INT("axis", 1))},
};
static const weir_op_example layer_norm_examples[] = {
    {{WEIR_FLOATS(3, 5, 37), WEIR_FLOATS(37), WEIR_FLOATS(37)}},
    {{WEIR_FLOATS(4, 3, 5), WEIR_FLOATS(3, 5), WEIR_FLOATS(3, 5)},
     WEIR_ATTRS(WEIR_INT("axis", 1), WEIR_REAL("epsilon", 0.1))},
};
static const weir_op_example layer_norm_grad_examples[] = {
    {{WEIR_FLOATS(3, 5, 37), WEIR_FLOATS(3, 5, 37), WEIR_FLOATS(37)}},
    {{WEIR_FLOATS(4, 3, 5), WEIR_FLOATS(4, 3, 5), WEIR_FLOATS(3, 5)},
     WEIR_ATTRS(WEIR_INT("axis", 1), WEIR_REAL("epsilon", 0.1))},
};
static const weir_op_example dropout_examples[] = {
    {{WEIR_FLOATS(3, 7, 19)}, WEIR_ATTRS(WEIR_REAL("rate", 0.3), WEIR_INT("seed", 5))},
    {{WEIR_FLOATS(9)}, WEIR_ATTRS(WEIR_REAL("rate", 1))},
};

#define SOFTMAX(inputs)                                                                            \
    WEIR_FAMILY_NORMALIZATION, WEIR_TAKES(inputs, inputs), WEIR_WITH_ATTRS(softmax_attrs),         \
        .infer = infer_softmax, .signatures = softmax_signatures

static const weir_op records[] = {
    {"softmax", "exp(x), scaled to add up to 1 along an axis.", SOFTMAX(1),
     .gradient = softmax_gradient, WEIR_WITH_EXAMPLES(softmax_examples)},
    {"softmax_grad", "The gradient of softmax, from dy and y.", SOFTMAX(2),
     WEIR_WITH_EXAMPLES(softmax_grad_examples)},
    {"log_softmax", "The logarithm of softmax.", SOFTMAX(1), .gradient = softmax_gradient,
     WEIR_WITH_EXAMPLES(softmax_examples)},
    {"log_softmax_grad", "The gradient of log_softmax, from dy and y.", SOFTMAX(2),
     WEIR_WITH_EXAMPLES(softmax_grad_examples)},
    {"layer_norm", "x with mean 0 and variance 1 over its last axes, times a scale, plus a bias.",
     WEIR_FAMILY_NORMALIZATION, WEIR_TAKES(3, 3), WEIR_WITH_ATTRS(layer_norm_attrs),
     .infer = infer_layer_norm, .signatures = layer_norm_signatures,
     .gradient = layer_norm_gradient, WEIR_WITH_EXAMPLES(layer_norm_examples)},
    {"layer_norm_grad", "The gradients of a layer norm's input, scale and bias.",
     WEIR_FAMILY_NORMALIZATION, .min_inputs = 3, .max_inputs = 3, .outputs = 3,
     WEIR_WITH_ATTRS(layer_norm_attrs), .infer = infer_layer_norm_grad,
     .signatures = layer_norm_grad_signatures, WEIR_WITH_EXAMPLES(layer_norm_grad_examples)},
    // Not an activation, since a fused stage does not know where its elements lie in the whole.
    {"dropout",
     "Zero for a random share of the elements, and the others scaled up to make it good.",
     WEIR_FAMILY_NORMALIZATION, WEIR_TAKES(1, 1), WEIR_WITH_ATTRS(dropout_attrs),
     .infer = infer_dropout, .signatures = weir_split_or_sum, .gradient = weir_own_gradient,
     WEIR_WITH_EXAMPLES(dropout_examples)},
};

const weir_op_table weir_normalization_ops = WEIR_TABLE(records);
