// Activations, and arithmetic with broadcasting.
#include <math.h>

#include "core/ops/rules.h"

static weir_error *infer_activation(const weir_op_args *args, weir_meta *outputs) {
    WEIR_TRY(weir_need_floats(args));
    return weir_infer_same(args, outputs);
}

static weir_error *infer_arithmetic(const weir_op_args *args, weir_meta *outputs) {
    WEIR_TRY(weir_need_one_dtype(args));
    if (args->inputs[0].dtype == WEIR_BOOL)
        return weir_fail(WEIR_INVALID, "there is no arithmetic on bool; cast first");
    return weir_broadcast(&args->inputs[0], &args->inputs[1], 0, outputs);
}

static weir_error *split_any_axis(const weir_op_args *args, const weir_meta *outputs,
                                  weir_signatures *list) {
    for (int32_t axis = 0; axis < outputs->ndim; axis++)
        WEIR_SIGNATURE(list, WEIR_SPLIT(axis),
                       weir_broadcast_spread(&args->inputs[0], outputs, axis),
                       weir_broadcast_spread(&args->inputs[args->input_count - 1], outputs, axis));
    return NULL;
}

static weir_error *sum_signatures(const weir_op_args *args, const weir_meta *outputs,
                                  weir_signatures *list) {
    WEIR_TRY(split_any_axis(args, outputs, list));
    return weir_signature_add_uniform(list, WEIR_PARTIAL, WEIR_PARTIAL);
}

static weir_error *mul_signatures(const weir_op_args *args, const weir_meta *outputs,
                                  weir_signatures *list) {
    WEIR_TRY(split_any_axis(args, outputs, list));
    WEIR_SIGNATURE(list, WEIR_PARTIAL, WEIR_PARTIAL, WEIR_BROADCAST);
    WEIR_SIGNATURE(list, WEIR_PARTIAL, WEIR_BROADCAST, WEIR_PARTIAL);
    return NULL;
}

static weir_error *div_signatures(const weir_op_args *args, const weir_meta *outputs,
                                  weir_signatures *list) {
    WEIR_TRY(split_any_axis(args, outputs, list));
    if (weir_dtype_is_float(outputs->dtype)) // integer division does not distribute over a sum
        WEIR_SIGNATURE(list, WEIR_PARTIAL, WEIR_PARTIAL, WEIR_BROADCAST);
    return NULL;
}

static const weir_attr_rule clip_attrs[] = {{WEIR_REAL("min", -INFINITY)},
                                            {WEIR_REAL("max", INFINITY)}};
static const weir_attr_rule leaky_attrs[] = {{WEIR_REAL("slope", 0.01)}};
static const weir_attr_rule hard_sigmoid_attrs[] = {{WEIR_REAL("alpha", 1.0 / 6)},
                                                    {WEIR_REAL("beta", 0.5)}};

static const weir_op_example unary_examples[] = {
    {{WEIR_FLOATS(2, 10, 5, 3)}},
    {{WEIR_FLOATS(37)}},
    {{WEIR_OF(WEIR_F64, 4, 5)}},
    {{WEIR_OF(WEIR_F16, 4, 5)}},
};

static const weir_op_example clip_examples[] = {
    {{WEIR_FLOATS(2, 10, 5, 3)}, WEIR_ATTRS(WEIR_REAL("min", 0.25), WEIR_REAL("max", 0.5))},
    {{WEIR_FLOATS(37)}, WEIR_ATTRS(WEIR_REAL("max", 0))},
};

static const weir_op_example hard_sigmoid_examples[] = {
    {{WEIR_FLOATS(2, 10, 5, 3)}},
    {{WEIR_FLOATS(37)}, WEIR_ATTRS(WEIR_REAL("alpha", 2), WEIR_REAL("beta", 0.25))},
};

static const weir_op_example binary_examples[] = {
    {{WEIR_FLOATS(2, 10, 5, 3), WEIR_FLOATS(2, 10, 5, 3)}, .positive = 2},
    {{WEIR_FLOATS(2, 10, 5, 3), WEIR_FLOATS(10, 1, 1)}, .positive = 2},
    {{WEIR_FLOATS(4, 1), WEIR_FLOATS(3, 1, 5)}, .positive = 2},
    {{WEIR_FLOATS(37), {WEIR_F32, 0, {0}}}, .positive = 2},
    {{WEIR_OF(WEIR_I64, 4, 5), WEIR_OF(WEIR_I64, 5)}, .positive = 2},
    {{WEIR_OF(WEIR_BF16, 4, 5), WEIR_OF(WEIR_BF16, 4, 5)}, .positive = 2},
};

#define ACTIVATION                                                                                 \
    WEIR_FAMILY_ACTIVATION, WEIR_TAKES(1, 1), .infer = infer_activation,                           \
                                              .signatures = split_any_axis
#define ARITHMETIC                                                                                 \
    WEIR_FAMILY_ARITHMETIC, WEIR_TAKES(2, 2), .infer = infer_arithmetic,                           \
                                              WEIR_WITH_EXAMPLES(binary_examples)

static const weir_op records[] = {
    {"add", "a + b.", ARITHMETIC, .signatures = sum_signatures},
    {"sub", "a - b.", ARITHMETIC, .signatures = sum_signatures},
    {"mul", "a * b.", ARITHMETIC, .signatures = mul_signatures},
    {"div", "a / b. Integers truncate, and give 0 where b is 0.", ARITHMETIC,
     .signatures = div_signatures},
    {"relu", "max(x, 0).", ACTIVATION, WEIR_WITH_EXAMPLES(unary_examples)},
    {"sigmoid", "1 / (1 + exp(-x)).", ACTIVATION, WEIR_WITH_EXAMPLES(unary_examples)},
    {"tanh", "The hyperbolic tangent.", ACTIVATION, WEIR_WITH_EXAMPLES(unary_examples)},
    {"hard_swish", "x * clip(x / 6 + 0.5, 0, 1).", ACTIVATION, WEIR_WITH_EXAMPLES(unary_examples)},
    {"clip", "x, kept between min and max.", ACTIVATION, WEIR_WITH_ATTRS(clip_attrs),
     WEIR_WITH_EXAMPLES(clip_examples)},
    {"leaky_relu", "x, or slope * x below zero.", ACTIVATION, WEIR_WITH_ATTRS(leaky_attrs),
     WEIR_WITH_EXAMPLES(unary_examples)},
    {"hard_sigmoid", "clip(alpha * x + beta, 0, 1).", ACTIVATION,
     WEIR_WITH_ATTRS(hard_sigmoid_attrs), WEIR_WITH_EXAMPLES(hard_sigmoid_examples)},
};

const weir_op_table weir_elementwise_ops = WEIR_TABLE(records);
