// Functions of one tensor, element by element.
#include <math.h>
#include <string.h>

#include "core/base/hash.h"
#include "formats/onnx/converter.h"

static weir_onnx_tensor *x_of(const weir_onnx_node *node) {
    return node->inputs.at[0];
}

static bool has_integers(const weir_onnx_node *node) {
    return weir_meta_known(&x_of(node)->meta) && !weir_dtype_is_float(x_of(node)->meta.dtype);
}

static weir_error *convert_relu(weir_onnx_node *node) {
    return has_integers(node) ? weir_onnx_emit_by(node, "maximum", x_of(node), 0, NULL)
                              : weir_onnx_convert_plainly(node);
}

static weir_error *convert_neg(weir_onnx_node *node) {
    return weir_onnx_emit_by(node, "mul", x_of(node), -1, NULL);
}

static weir_error *convert_abs(weir_onnx_node *node) {
    weir_onnx_tensor *negated = NULL;
    if (x_of(node)->meta.dtype == WEIR_U8)
        return weir_onnx_answer(node, x_of(node));
    if (!has_integers(node))
        return weir_onnx_convert_plainly(node);
    WEIR_TRY(weir_onnx_emit_by(node, "mul", x_of(node), -1, &negated));
    WEIR_EMIT(node, NULL, "maximum", x_of(node), negated);
    return NULL;
}

static weir_error *convert_sign(weir_onnx_node *node) {
    weir_onnx_tensor *y = NULL;
    if (!has_integers(node))
        return weir_onnx_convert_plainly(node);
    WEIR_TRY(weir_onnx_emit_by(node, "minimum", x_of(node), 1, &y));
    return weir_onnx_emit_by(node, "maximum", y, y->meta.dtype == WEIR_U8 ? 0 : -1, NULL);
}

static weir_error *convert_reciprocal(weir_onnx_node *node) {
    WEIR_EMIT_WITH(node, NULL, "power", x_of(node), WEIR_REAL("exponent", -1));
    return NULL;
}

static weir_error *convert_is_inf(weir_onnx_node *node) {
    bool positive = weir_onnx_int(node, "detect_positive", 1),
         negative = weir_onnx_int(node, "detect_negative", 1);
    weir_onnx_tensor *x = x_of(node);
    if (positive && negative)
        WEIR_EMIT(node, &x, "abs", x);
    return weir_onnx_emit_by(node, "equal", x,
                             positive   ? INFINITY
                             : negative ? -INFINITY
                                        : NAN,
                             NULL);
}

static weir_error *clip_by_tensors(weir_onnx_node *node) {
    weir_onnx_tensor *x = x_of(node), *low = weir_onnx_input(node, 1),
                     *high = weir_onnx_input(node, 2);
    if (low)
        WEIR_EMIT(node, high ? &x : NULL, "maximum", x, low);
    if (high)
        WEIR_EMIT(node, NULL, "minimum", x, high);
    return low || high ? NULL : weir_onnx_answer(node, x);
}

static weir_error *convert_clip(weir_onnx_node *node) {
    bool numbers = !has_integers(node);
    for (int32_t i = 1; i < node->inputs.count; i++)
        numbers &= !node->inputs.at[i] || node->inputs.at[i]->storage;
    if (!numbers && node->proto->n_attribute == 0)
        return clip_by_tensors(node);
    double low = -INFINITY, high = INFINITY;
    WEIR_TRY(weir_onnx_scalar(node, "min", 1, &low));
    WEIR_TRY(weir_onnx_scalar(node, "max", 2, &high));
    // Where the bounds cross, ONNX gives the upper one.
    WEIR_EMIT_WITH(node, NULL, "clip", x_of(node), WEIR_REAL("min", low > high ? high : low),
                   WEIR_REAL("max", high));
    return NULL;
}

static weir_error *convert_leaky_relu(weir_onnx_node *node) {
    WEIR_EMIT_WITH(node, NULL, "leaky_relu", x_of(node),
                   WEIR_REAL("slope", weir_onnx_real(node, "alpha", 0.01)));
    return NULL;
}

static weir_error *convert_hard_sigmoid(weir_onnx_node *node) {
    WEIR_EMIT_WITH(node, NULL, "hard_sigmoid", x_of(node),
                   WEIR_REAL("alpha", weir_onnx_real(node, "alpha", 0.2)),
                   WEIR_REAL("beta", weir_onnx_real(node, "beta", 0.5)));
    return NULL;
}

static weir_error *convert_gelu(weir_onnx_node *node) {
    const char *form = weir_onnx_text(node, "approximate", "none");
    if (strcmp(form, "none") != 0 && strcmp(form, "tanh") != 0)
        return weir_fail(WEIR_INVALID, "there is no approximation `%s`", form);
    WEIR_EMIT_WITH(node, NULL, "gelu", x_of(node),
                   WEIR_INT("approximate", strcmp(form, "tanh") == 0));
    return NULL;
}

// x above zero, and `below` elsewhere.
static weir_error *above_zero_or(weir_onnx_node *node, weir_onnx_tensor *below,
                                 weir_onnx_tensor **out) {
    weir_onnx_tensor *low = NULL;
    WEIR_TRY(weir_onnx_emit_by(node, "less_equal", x_of(node), 0, &low));
    WEIR_EMIT(node, out, "where", low, below, x_of(node));
    return NULL;
}

static weir_error *convert_prelu(weir_onnx_node *node) {
    weir_onnx_tensor *sloped = NULL;
    WEIR_EMIT(node, &sloped, "mul", x_of(node), node->inputs.at[1]);
    return above_zero_or(node, sloped, NULL);
}

// Below zero it is alpha (exp(x) - 1). The clip keeps the unused side's gradient finite.
static weir_error *exponential_unit(weir_onnx_node *node, double alpha, weir_onnx_tensor **out) {
    weir_onnx_tensor *y = NULL;
    WEIR_EMIT_WITH(node, &y, "clip", x_of(node), WEIR_REAL("max", 1));
    WEIR_EMIT(node, &y, "exp", y);
    WEIR_TRY(weir_onnx_emit_by(node, "sub", y, 1, &y));
    WEIR_TRY(weir_onnx_emit_by(node, "mul", y, alpha, &y));
    return above_zero_or(node, y, out);
}

static weir_error *convert_elu(weir_onnx_node *node) {
    return exponential_unit(node, weir_onnx_real(node, "alpha", 1), NULL);
}

static weir_error *convert_selu(weir_onnx_node *node) {
    weir_onnx_tensor *y = NULL;
    WEIR_TRY(exponential_unit(node, weir_onnx_real(node, "alpha", 1.6732632423543772), &y));
    return weir_onnx_emit_by(node, "mul", y, weir_onnx_real(node, "gamma", 1.0507009873554805),
                             NULL);
}

static weir_error *convert_softsign(weir_onnx_node *node) {
    weir_onnx_tensor *divisor = NULL;
    WEIR_EMIT(node, &divisor, "abs", x_of(node));
    WEIR_TRY(weir_onnx_emit_by(node, "add", divisor, 1, &divisor));
    WEIR_EMIT(node, NULL, "div", x_of(node), divisor);
    return NULL;
}

static weir_error *convert_mish(weir_onnx_node *node) {
    weir_onnx_tensor *gate = NULL;
    WEIR_EMIT(node, &gate, "softplus", x_of(node));
    WEIR_EMIT(node, &gate, "tanh", gate);
    WEIR_EMIT(node, NULL, "mul", x_of(node), gate);
    return NULL;
}

static weir_error *convert_swish(weir_onnx_node *node) {
    weir_onnx_tensor *gate = x_of(node);
    if (weir_onnx_real(node, "alpha", 1) != 1)
        WEIR_TRY(weir_onnx_emit_by(node, "mul", gate, weir_onnx_real(node, "alpha", 1), &gate));
    WEIR_EMIT(node, &gate, "sigmoid", gate);
    WEIR_EMIT(node, NULL, "mul", x_of(node), gate);
    return NULL;
}

static weir_error *convert_dropout(weir_onnx_node *node) {
    double training = 0, ratio = 0.5;
    WEIR_TRY(weir_onnx_scalar(node, "training_mode", 2, &training));
    if (training != 0)
        WEIR_TRY(weir_onnx_scalar(node, "ratio", 1, &ratio));
    bool drops = training != 0 && ratio != 0;
    uint64_t seed =
        weir_hash_text((uint64_t)weir_onnx_int(node, "seed", 0), node->proto->output[0]);
    weir_attrs attrs = WEIR_ATTRS(WEIR_REAL("rate", ratio), WEIR_INT("seed", (int64_t)seed));
    WEIR_TRY(drops ? weir_onnx_emit(node, "dropout", WEIR_OPERANDS(x_of(node)), attrs, NULL)
                   : weir_onnx_answer(node, x_of(node)));
    if (!weir_onnx_wants(node, 1))
        return NULL;
    // The mask is what the same dropout leaves of ones. It was of x's dtype before opset 10.
    weir_onnx_tensor *mask = NULL;
    WEIR_TRY(weir_onnx_need_metas(node));
    WEIR_TRY(weir_onnx_emit_number(node, WEIR_F32, 1, &mask));
    WEIR_TRY(weir_onnx_emit_expand(node, mask, &x_of(node)->meta, &mask));
    if (drops)
        WEIR_TRY(weir_onnx_emit(node, "dropout", WEIR_OPERANDS(mask), attrs, &mask));
    return weir_onnx_emit_cast(node, mask,
                               node->im->opset < 10 ? x_of(node)->meta.dtype : WEIR_BOOL, NULL);
}

#define UNARY(attrs, convert) 1, 1, (attrs), (convert)
#define PLAIN(op) UNARY("", weir_onnx_convert_plainly), (op), .any_meta = true

const weir_onnx_converter weir_onnx_activation_ops[] = {
    {"Relu", 1, UNARY("", convert_relu), "relu", .any_meta = true},
    {"Sigmoid", 1, PLAIN("sigmoid")},
    {"Tanh", 1, PLAIN("tanh")},
    {"HardSwish", 14, PLAIN("hard_swish")},
    {"Softplus", 1, PLAIN("softplus")},
    {"Exp", 1, PLAIN("exp")},
    {"Log", 1, PLAIN("log")},
    {"Sqrt", 1, PLAIN("sqrt")},
    {"Erf", 9, PLAIN("erf")},
    {"Sin", 7, PLAIN("sin")},
    {"Cos", 7, PLAIN("cos")},
    {"Floor", 1, PLAIN("floor")},
    {"Ceil", 1, PLAIN("ceil")},
    {"Round", 11, PLAIN("round")},
    {"Abs", 1, UNARY("", convert_abs), "abs"},
    {"Sign", 9, UNARY("", convert_sign), "sign"},
    {"Neg", 1, UNARY("", convert_neg)},
    {"Reciprocal", 1, UNARY("", convert_reciprocal)},
    {"IsInf", 10, UNARY("detect_negative:i detect_positive:i", convert_is_inf)},
    {"Gelu", 20, UNARY("approximate:s", convert_gelu), .any_meta = true},
    {"HardSigmoid", 1, UNARY("alpha:f beta:f", convert_hard_sigmoid), .any_meta = true},
    {"LeakyRelu", 1, UNARY("alpha:f", convert_leaky_relu), .any_meta = true},
    {"PRelu", 7, 2, 2, "", convert_prelu},
    {"Elu", 6, UNARY("alpha:f", convert_elu)},
    {"Selu", 6, UNARY("alpha:f gamma:f", convert_selu)},
    {"Softsign", 1, UNARY("", convert_softsign)},
    {"Mish", 18, UNARY("", convert_mish)},
    {"Swish", 24, UNARY("alpha:f", convert_swish)},
    {"Clip", 1, UNARY("min:f max:f", convert_clip), .any_meta = true},
    {"Clip", 11, 1, 3, "", convert_clip, .any_meta = true},
    {"Dropout", 7, UNARY("ratio:f", convert_dropout), .more_outputs = 1, .any_meta = true},
    {"Dropout", 12, 1, 3, "seed:i", convert_dropout, .more_outputs = 1, .any_meta = true},
    {0},
};
