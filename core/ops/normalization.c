#include "core/ops/rules.h"

static weir_error *infer_batch_norm(const weir_op_args *args, weir_meta *outputs) {
    static const char *const roles[] = {"scale", "bias", "mean", "variance"};
    WEIR_TRY(weir_need_floats(args));
    if (args->inputs[0].ndim < 2)
        return weir_fail(WEIR_INVALID, "it needs an input [N,C,...]");
    for (int32_t i = 0; i < WEIR_LENGTH(roles); i++)
        WEIR_TRY(weir_need_vector(args, i + 1, roles[i], args->inputs[0].dims[1]));
    return weir_infer_same(args, outputs);
}

static weir_error *batch_norm_signatures(const weir_op_args *args, const weir_meta *outputs,
                                         weir_signatures *list) {
    (void)args;
    for (int32_t axis = 0; axis < outputs->ndim; axis++) {
        weir_spread each = axis == 1 ? WEIR_SPLIT(0) : WEIR_BROADCAST;
        WEIR_SIGNATURE(list, WEIR_SPLIT(axis), WEIR_SPLIT(axis), each, each, each, each);
    }
    return NULL;
}

static weir_error *infer_softmax(const weir_op_args *args, weir_meta *outputs) {
    int32_t axis = 0;
    WEIR_TRY(weir_need_floats(args));
    WEIR_TRY(weir_resolve_axis(weir_attrs_int(args->attrs, "axis"), args->inputs[0].ndim, &axis));
    return weir_infer_same(args, outputs);
}

static weir_error *softmax_signatures(const weir_op_args *args, const weir_meta *outputs,
                                      weir_signatures *list) {
    int32_t axis = 0;
    WEIR_TRY(weir_resolve_axis(weir_attrs_int(args->attrs, "axis"), outputs->ndim, &axis));
    return weir_split_except(list, outputs->ndim, 1U << axis);
}

static const weir_attr_rule batch_norm_attrs[] = {{WEIR_REAL("epsilon", 1e-5)}};
static const weir_attr_rule softmax_attrs[] = {{WEIR_INT("axis", -1)}};

static const weir_op_example batch_norm_examples[] = {
    {{WEIR_FLOATS(2, 10, 4, 3), WEIR_FLOATS(10), WEIR_FLOATS(10), WEIR_FLOATS(10), WEIR_FLOATS(10)},
     .positive = 1 << 4},
    {{WEIR_FLOATS(5, 3), WEIR_FLOATS(3), WEIR_FLOATS(3), WEIR_FLOATS(3), WEIR_FLOATS(3)},
     WEIR_ATTRS(WEIR_REAL("epsilon", 0.1)),
     1 << 4},
};

static const weir_op_example softmax_examples[] = {
    {{WEIR_FLOATS(4, 1000)}},
    {{WEIR_FLOATS(3, 7, 5)}, WEIR_ATTRS(WEIR_INT("axis", 1))},
};

static const weir_op records[] = {
    {"batch_norm", "(x - mean) / sqrt(variance + epsilon) * scale + bias, for each channel.",
     WEIR_FAMILY_NORMALIZATION, WEIR_TAKES(5, 5), WEIR_WITH_ATTRS(batch_norm_attrs),
     .infer = infer_batch_norm, .signatures = batch_norm_signatures,
     WEIR_WITH_EXAMPLES(batch_norm_examples)},
    {"softmax", "exp(x), scaled to add up to 1 along an axis.", WEIR_FAMILY_NORMALIZATION,
     WEIR_TAKES(1, 1), WEIR_WITH_ATTRS(softmax_attrs), .infer = infer_softmax,
     .signatures = softmax_signatures, WEIR_WITH_EXAMPLES(softmax_examples)},
};

const weir_op_table weir_normalization_ops = WEIR_TABLE(records);
