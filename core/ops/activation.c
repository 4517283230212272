// Functions of one tensor, element by element. The gradient of each is the op of its name with
// "_grad", which takes the result's gradient and either the result or the input.
#include <math.h>

#include "core/ops/rules.h"

static weir_error *derive_from(weir_backward *backward, weir_id kept) {
    weir_label type = weir_label_printf("%s_grad", backward->node.type);
    WEIR_DERIVE(backward, backward->input_grads, type.chars, backward->node.attrs,
                backward->output_grads[0], kept);
    return NULL;
}

static weir_error *from_input(weir_backward *backward) {
    return derive_from(backward, backward->inputs[0]);
}

// Preferred, since the next op keeps the result anyway, and the input need never be stored.
static weir_error *from_result(weir_backward *backward) {
    return derive_from(backward, backward->outputs[0]);
}

static const weir_attr_rule clip_attrs[] = {{WEIR_REAL("min", -INFINITY)},
                                            {WEIR_REAL("max", INFINITY)}};
static const weir_attr_rule leaky_attrs[] = {{WEIR_REAL("slope", 0.01)}};
static const weir_attr_rule hard_sigmoid_attrs[] = {{WEIR_REAL("alpha", 1.0 / 6)},
                                                    {WEIR_REAL("beta", 0.5)}};

static const weir_attr_rule gelu_attrs[] = {{WEIR_INT("approximate", 0)}};
static const weir_attr_rule scale_attrs[] = {WEIR_REQUIRED("factor", WEIR_ATTR_REAL, 0)};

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

static const weir_op_example gelu_examples[] = {
    {{WEIR_FLOATS(2, 10, 5, 3)}},
    {{WEIR_FLOATS(3, 37)}, WEIR_ATTRS(WEIR_INT("approximate", 1))},
};

static const weir_op_example scale_examples[] = {
    {{WEIR_FLOATS(2, 10, 5, 3)}, WEIR_ATTRS(WEIR_REAL("factor", -0.3))},
    {{WEIR_ONE(WEIR_F64)}, WEIR_ATTRS(WEIR_REAL("factor", 3))},
};

#define PAIR(...)                                                                                  \
    { WEIR_FLOATS(__VA_ARGS__), WEIR_FLOATS(__VA_ARGS__) }

static const weir_op_example grad_examples[] = {{PAIR(2, 10, 5, 3)}, {PAIR(37)}};
static const weir_op_example clip_grad_examples[] = {
    {PAIR(2, 10, 5, 3), WEIR_ATTRS(WEIR_REAL("min", -0.25), WEIR_REAL("max", 0.5))},
};
static const weir_op_example hard_sigmoid_grad_examples[] = {
    {PAIR(2, 10, 5, 3), WEIR_ATTRS(WEIR_REAL("alpha", 2), WEIR_REAL("beta", 0.25))},
};
static const weir_op_example gelu_grad_examples[] = {
    {PAIR(2, 10, 5, 3)},
    {PAIR(3, 37), WEIR_ATTRS(WEIR_INT("approximate", 1))},
};

#define ACTIVATION(rule, cases)                                                                    \
    WEIR_FAMILY_ACTIVATION, WEIR_TAKES(1, 1),                                                      \
        .infer = weir_infer_same_floats, .signatures = weir_split_any_axis, .gradient = (rule),    \
        WEIR_WITH_EXAMPLES(cases##_examples)
#define GRADIENT(op, kept, cases)                                                                  \
    op "_grad", "The gradient of " op ", from dy and " kept ".", WEIR_FAMILY_ARITHMETIC,           \
        WEIR_TAKES(2, 2), .infer = weir_infer_same_floats, .signatures = weir_split_any_axis,      \
                          WEIR_WITH_EXAMPLES(cases##_examples)

static const weir_op records[] = {
    {"relu", "max(x, 0).", ACTIVATION(from_result, unary)},
    {GRADIENT("relu", "y", grad)},
    {"sigmoid", "1 / (1 + exp(-x)).", ACTIVATION(from_result, unary)},
    {GRADIENT("sigmoid", "y", grad)},
    {"tanh", "The hyperbolic tangent.", ACTIVATION(from_result, unary)},
    {GRADIENT("tanh", "y", grad)},
    {"hard_swish", "x * clip(x / 6 + 0.5, 0, 1).", ACTIVATION(from_input, unary)},
    {GRADIENT("hard_swish", "x", grad)},
    {"clip", "x, kept between min and max.", ACTIVATION(from_input, clip),
     WEIR_WITH_ATTRS(clip_attrs)},
    {GRADIENT("clip", "x", clip_grad), WEIR_WITH_ATTRS(clip_attrs)},
    {"leaky_relu", "x, or slope * x below zero.", ACTIVATION(from_input, unary),
     WEIR_WITH_ATTRS(leaky_attrs)},
    {GRADIENT("leaky_relu", "x", grad), WEIR_WITH_ATTRS(leaky_attrs)},
    {"hard_sigmoid", "clip(alpha * x + beta, 0, 1).", ACTIVATION(from_input, hard_sigmoid),
     WEIR_WITH_ATTRS(hard_sigmoid_attrs)},
    {GRADIENT("hard_sigmoid", "x", hard_sigmoid_grad), WEIR_WITH_ATTRS(hard_sigmoid_attrs)},
    {"gelu", "x times the chance that a standard normal is below x.", ACTIVATION(from_input, gelu),
     WEIR_WITH_ATTRS(gelu_attrs)},
    {GRADIENT("gelu", "x", gelu_grad), WEIR_WITH_ATTRS(gelu_attrs)},
    {"scale", "x times a number.", WEIR_FAMILY_ACTIVATION, WEIR_TAKES(1, 1),
     WEIR_WITH_ATTRS(scale_attrs), .infer = weir_infer_same_floats, .signatures = weir_split_or_sum,
     .gradient = weir_own_gradient, WEIR_WITH_EXAMPLES(scale_examples)},
};

const weir_op_table weir_activation_ops = WEIR_TABLE(records);
