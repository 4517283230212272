// Arithmetic, comparisons, logic and casts.
#include "formats/onnx/converter.h"

static weir_error *combine_all(weir_onnx_node *node, weir_onnx_tensor **out) {
    weir_onnx_tensor *so_far = node->inputs.at[0];
    for (int32_t i = 1; i + 1 < node->inputs.count; i++)
        WEIR_EMIT(node, &so_far, node->converter->op, so_far, node->inputs.at[i]);
    WEIR_EMIT(node, out, node->converter->op, so_far, node->inputs.at[node->inputs.count - 1]);
    return NULL;
}

static weir_error *convert_identity(weir_onnx_node *node) {
    return weir_onnx_answer(node, node->inputs.at[0]);
}

static weir_error *convert_many(weir_onnx_node *node) {
    return node->inputs.count == 1 ? convert_identity(node) : combine_all(node, NULL);
}

static weir_error *convert_mean(weir_onnx_node *node) {
    weir_onnx_tensor *sum = NULL;
    if (node->inputs.count == 1)
        return convert_identity(node);
    WEIR_TRY(combine_all(node, &sum));
    return weir_onnx_emit_by(node, "div", sum, node->inputs.count, NULL);
}

static weir_error *convert_swapped(weir_onnx_node *node) {
    WEIR_EMIT(node, NULL, node->converter->op, node->inputs.at[1], node->inputs.at[0]);
    return NULL;
}

static weir_error *convert_xor(weir_onnx_node *node) {
    weir_onnx_tensor *same = NULL;
    WEIR_TRY(combine_all(node, &same));
    WEIR_EMIT(node, NULL, "not", same);
    return NULL;
}

static weir_error *convert_mod(weir_onnx_node *node) {
    weir_attrs attrs = WEIR_ATTRS(WEIR_INT("truncate", weir_onnx_int(node, "fmod", 0) != 0));
    return weir_onnx_emit(node, "mod", node->inputs, attrs, NULL);
}

// Integers are raised as f64, and truncated.
static weir_error *convert_pow(weir_onnx_node *node) {
    weir_onnx_tensor *x = node->inputs.at[0], *exponent = node->inputs.at[1];
    weir_dtype dtype = x->meta.dtype, working = weir_dtype_is_float(dtype) ? dtype : WEIR_F64;
    weir_onnx_tensor **out = working == dtype ? NULL : &x;
    WEIR_TRY(weir_onnx_emit_cast(node, x, working, &x));
    if (weir_onnx_is_known(exponent) && weir_meta_elements(&exponent->meta) == 1 &&
        exponent->meta.ndim <= x->meta.ndim) {
        double number = 0;
        WEIR_TRY(weir_onnx_scalar(node, "exponent", 1, &number));
        WEIR_EMIT_WITH(node, out, "power", x, WEIR_REAL("exponent", number));
    } else {
        WEIR_TRY(weir_onnx_emit_cast(node, exponent, working, &exponent));
        WEIR_EMIT(node, out, "pow", x, exponent);
    }
    return out ? weir_onnx_emit_cast(node, x, dtype, NULL) : NULL;
}

static weir_error *convert_cast(weir_onnx_node *node) {
    weir_dtype dtype = WEIR_DTYPE_UNKNOWN;
    WEIR_TRY(weir_onnx_dtype(weir_onnx_int(node, "to", 0), &dtype));
    return weir_onnx_emit_cast(node, node->inputs.at[0], dtype, NULL);
}

static weir_error *convert_cast_like(weir_onnx_node *node) {
    return weir_onnx_emit_cast(node, node->inputs.at[0], weir_onnx_meta(node, 1).dtype, NULL);
}

#define PLAIN(inputs, op) inputs, inputs, "", weir_onnx_convert_plainly, (op), .any_meta = true
#define MANY(op) 1, INT32_MAX, "", convert_many, (op), .any_meta = true

// A cast's saturate and round_mode concern only the 8-bit floats, which are refused.
const weir_onnx_converter weir_onnx_elementwise_ops[] = {
    {"Add", 7, PLAIN(2, "add")},
    {"Sub", 7, PLAIN(2, "sub")},
    {"Mul", 7, PLAIN(2, "mul")},
    {"Div", 7, PLAIN(2, "div")},
    {"Mod", 10, 2, 2, "fmod:i", convert_mod},
    {"Pow", 7, 2, 2, "", convert_pow},
    {"Sum", 1, MANY("add")},
    {"Max", 6, MANY("maximum")},
    {"Min", 6, MANY("minimum")},
    {"Mean", 6, 1, INT32_MAX, "", convert_mean, "add"},
    {"Equal", 7, PLAIN(2, "equal")},
    {"Less", 7, PLAIN(2, "less")},
    {"LessOrEqual", 12, PLAIN(2, "less_equal")},
    {"Greater", 7, 2, 2, "", convert_swapped, "less"},
    {"GreaterOrEqual", 12, 2, 2, "", convert_swapped, "less_equal"},
    {"IsNaN", 9, PLAIN(1, "is_nan")},
    {"And", 7, PLAIN(2, "and")},
    {"Or", 7, PLAIN(2, "or")},
    {"Xor", 7, 2, 2, "", convert_xor, "equal"},
    {"Not", 1, PLAIN(1, "not")},
    {"Where", 9, PLAIN(3, "where")},
    {"Identity", 1, 1, 1, "", convert_identity, .any_meta = true},
    {"Cast", 6, 1, 1, "to:i saturate:i round_mode:s", convert_cast, .any_meta = true},
    {"CastLike", 15, 2, 2, "saturate:i round_mode:s", convert_cast_like},
    {0},
};
