#include <math.h>

#include "formats/onnx/converter.h"

static weir_error *apply_to_first(weir_onnx_node *node, weir_attrs attrs) {
    return weir_onnx_emit(node, node->converter->op, WEIR_OPERANDS(node->inputs.at[0]), attrs,
                          NULL);
}

static weir_error *convert_plainly(weir_onnx_node *node) {
    return weir_onnx_emit(node, node->converter->op, node->inputs, WEIR_NO_ATTRS, NULL);
}

static weir_error *convert_sum(weir_onnx_node *node) {
    if (node->inputs.count == 1)
        return weir_onnx_pass_through(node);
    weir_onnx_tensor *sum = node->inputs.at[0];
    for (int32_t i = 1; i < node->inputs.count; i++)
        WEIR_TRY(weir_onnx_emit(node, "add", WEIR_OPERANDS(sum, node->inputs.at[i]), WEIR_NO_ATTRS,
                                i + 1 < node->inputs.count ? &sum : NULL));
    return NULL;
}

static weir_error *convert_clip(weir_onnx_node *node) {
    double low = -INFINITY, high = INFINITY;
    WEIR_TRY(weir_onnx_scalar(node, "min", 1, &low));
    WEIR_TRY(weir_onnx_scalar(node, "max", 2, &high));
    // Where the bounds cross, ONNX gives the upper one.
    weir_attrs attrs =
        WEIR_ATTRS(WEIR_REAL("min", low > high ? high : low), WEIR_REAL("max", high));
    return apply_to_first(node, attrs);
}

static weir_error *convert_leaky_relu(weir_onnx_node *node) {
    weir_attrs attrs = WEIR_ATTRS(WEIR_REAL("slope", weir_onnx_real(node, "alpha", 0.01)));
    return apply_to_first(node, attrs);
}

static weir_error *convert_hard_sigmoid(weir_onnx_node *node) {
    weir_attrs attrs = WEIR_ATTRS(WEIR_REAL("alpha", weir_onnx_real(node, "alpha", 0.2)),
                                  WEIR_REAL("beta", weir_onnx_real(node, "beta", 0.5)));
    return apply_to_first(node, attrs);
}

static weir_error *convert_dropout(weir_onnx_node *node) {
    double training = 0, ratio = 0.5;
    WEIR_TRY(weir_onnx_scalar(node, "training_mode", 2, &training));
    if (training != 0)
        WEIR_TRY(weir_onnx_scalar(node, "ratio", 1, &ratio));
    if (training != 0 && ratio != 0)
        return weir_fail(WEIR_UNSUPPORTED, "its training mode is not supported");
    return weir_onnx_pass_through(node);
}

static weir_error *cast_to(weir_onnx_node *node, weir_dtype dtype) {
    if (node->inputs.at[0]->meta.dtype == dtype)
        return weir_onnx_pass_through(node);
    return apply_to_first(node, (weir_attrs)WEIR_ATTRS(WEIR_TEXT("dtype", weir_dtype_name(dtype))));
}

static weir_error *convert_cast(weir_onnx_node *node) {
    weir_dtype dtype = WEIR_DTYPE_UNKNOWN;
    WEIR_TRY(weir_onnx_dtype(weir_onnx_int(node, "to", 0), &dtype));
    return cast_to(node, dtype);
}

static weir_error *convert_cast_like(weir_onnx_node *node) {
    weir_meta like;
    WEIR_TRY(weir_onnx_meta(node, 1, &like));
    return cast_to(node, like.dtype);
}

// A cast's saturate and round_mode concern only the 8-bit floats, which are refused.
const weir_onnx_converter weir_onnx_elementwise_ops[] = {
    {"Add", 7, 2, 2, "", convert_plainly, "add"},
    {"Sub", 7, 2, 2, "", convert_plainly, "sub"},
    {"Mul", 7, 2, 2, "", convert_plainly, "mul"},
    {"Div", 7, 2, 2, "", convert_plainly, "div"},
    {"Sum", 1, 1, INT32_MAX, "", convert_sum},
    {"Relu", 1, 1, 1, "", convert_plainly, "relu"},
    {"Sigmoid", 1, 1, 1, "", convert_plainly, "sigmoid"},
    {"Tanh", 1, 1, 1, "", convert_plainly, "tanh"},
    {"HardSwish", 14, 1, 1, "", convert_plainly, "hard_swish"},
    {"HardSigmoid", 1, 1, 1, "alpha:f beta:f", convert_hard_sigmoid, "hard_sigmoid"},
    {"LeakyRelu", 1, 1, 1, "alpha:f", convert_leaky_relu, "leaky_relu"},
    {"Clip", 1, 1, 1, "min:f max:f", convert_clip, "clip"},
    {"Clip", 11, 1, 3, "", convert_clip, "clip"},
    {"Identity", 1, 1, 1, "", weir_onnx_pass_through},
    {"Dropout", 7, 1, 1, "ratio:f", convert_dropout},
    {"Dropout", 12, 1, 3, "seed:i", convert_dropout},
    {"Cast", 6, 1, 1, "to:i saturate:i round_mode:s", convert_cast, "cast"},
    {"CastLike", 15, 2, 2, "saturate:i round_mode:s", convert_cast_like, "cast"},
    {0},
};
