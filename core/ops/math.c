// Elementary functions. Their gradients are made of each other.
#include "core/ops/rules.h"

#define TWO_OVER_ROOT_PI 1.1283791670955126

static weir_error *chain(weir_backward *backward, const char *type, weir_id other) {
    WEIR_DERIVE(backward, backward->input_grads, type, WEIR_NO_ATTRS, backward->output_grads[0],
                other);
    return NULL;
}

// For a derivative that is `factor` times a function of `value`.
static weir_error *chain_through(weir_backward *backward, double factor, const char *type,
                                 weir_attrs attrs, weir_id value) {
    WEIR_DERIVE(backward, &value, type, attrs, value);
    if (factor != 1)
        WEIR_DERIVE_WITH(backward, &value, "scale", value, WEIR_REAL("factor", factor));
    return chain(backward, "mul", value);
}

static weir_error *exp_gradient(weir_backward *backward) {
    return chain(backward, "mul", backward->outputs[0]);
}

static weir_error *log_gradient(weir_backward *backward) {
    return chain(backward, "div", backward->inputs[0]);
}

static weir_error *sqrt_gradient(weir_backward *backward) {
    weir_id twice = WEIR_NONE;
    WEIR_DERIVE_WITH(backward, &twice, "scale", backward->outputs[0], WEIR_REAL("factor", 2));
    return chain(backward, "div", twice);
}

static weir_error *power_gradient(weir_backward *backward) {
    double exponent = weir_attrs_real(backward->node.attrs, "exponent");
    weir_attrs lower = WEIR_ATTRS(WEIR_REAL("exponent", exponent - 1));
    return exponent == 0 ? NULL
                         : chain_through(backward, exponent, "power", lower, backward->inputs[0]);
}

static weir_error *erf_gradient(weir_backward *backward) {
    weir_id value = backward->inputs[0];
    WEIR_DERIVE(backward, &value, "mul", WEIR_NO_ATTRS, value, value);
    WEIR_DERIVE_WITH(backward, &value, "scale", value, WEIR_REAL("factor", -1));
    return chain_through(backward, TWO_OVER_ROOT_PI, "exp", WEIR_NO_ATTRS, value);
}

#define DERIVATIVE(op, factor, function)                                                           \
    static weir_error *op##_gradient(weir_backward *backward) {                                    \
        return chain_through(backward, (factor), (function), WEIR_NO_ATTRS, backward->inputs[0]);  \
    }

DERIVATIVE(abs, 1, "sign")
DERIVATIVE(sin, 1, "cos")
DERIVATIVE(cos, -1, "sin")
DERIVATIVE(softplus, 1, "sigmoid")

static weir_error *infer_pow(const weir_op_args *args, weir_meta *outputs) {
    WEIR_TRY(weir_need_floats(args));
    return weir_broadcast(&args->inputs[0], &args->inputs[1], 0, outputs);
}

// By a it is b a^(b - 1), and by b it is a^b log(a), which is taken as 0 where a is 0.
static weir_error *derive_pow(weir_backward *backward, int32_t input) {
    weir_id a = backward->inputs[0], b = backward->inputs[1], grad = WEIR_NONE, number = WEIR_NONE;
    WEIR_TRY(weir_backward_constant(backward, WEIR_SCALAR(weir_backward_meta(backward, a).dtype),
                                    input == 0, &number));
    if (input == 0) {
        WEIR_DERIVE(backward, &grad, "sub", WEIR_NO_ATTRS, b, number);
        WEIR_DERIVE(backward, &grad, "pow", WEIR_NO_ATTRS, a, grad);
    } else {
        weir_id is_zero = WEIR_NONE;
        WEIR_DERIVE(backward, &is_zero, "equal", WEIR_NO_ATTRS, a, number);
        WEIR_DERIVE(backward, &grad, "log", WEIR_NO_ATTRS, a);
        WEIR_DERIVE(backward, &grad, "where", WEIR_NO_ATTRS, is_zero, number, grad);
    }
    WEIR_DERIVE(backward, &grad, "mul", WEIR_NO_ATTRS, grad, input == 0 ? b : backward->outputs[0]);
    WEIR_DERIVE(backward, &grad, "mul", WEIR_NO_ATTRS, grad, backward->output_grads[0]);
    return weir_backward_unbroadcast(backward, input, grad);
}

static weir_error *pow_gradient(weir_backward *backward) {
    for (int32_t i = 0; i < 2; i++)
        if (backward->wanted[i])
            WEIR_TRY(derive_pow(backward, i));
    return NULL;
}

static const weir_attr_rule power_attrs[] = {WEIR_REQUIRED("exponent", WEIR_ATTR_REAL, 0)};

static const weir_op_example any_examples[] = {{{WEIR_FLOATS(2, 10, 5, 3)}}};
static const weir_op_example positive_examples[] = {{{WEIR_FLOATS(2, 10, 5, 3)}, .positive = 1}};
static const weir_op_example power_examples[] = {
    {{WEIR_FLOATS(4, 37)}, WEIR_ATTRS(WEIR_REAL("exponent", 3))},
    {{WEIR_FLOATS(37)}, WEIR_ATTRS(WEIR_REAL("exponent", -0.7)), 1},
};
static const weir_op_example pow_examples[] = {
    {{WEIR_FLOATS(4, 1, 5), WEIR_FLOATS(3, 5)}, .positive = 1}};

#define FUNCTION(cases)                                                                            \
    WEIR_FAMILY_ACTIVATION, WEIR_TAKES(1, 1), .infer = weir_infer_same_floats,                     \
                                              .signatures = weir_split_any_axis,                   \
                                              WEIR_WITH_EXAMPLES(cases##_examples)
#define SMOOTH(op, summary, cases) #op, (summary), FUNCTION(cases), .gradient = op##_gradient
#define STEPPED FUNCTION(any), .no_gradient = 1

static const weir_op records[] = {
    {SMOOTH(exp, "e to the power of x.", any)},
    {SMOOTH(log, "The natural logarithm.", positive)},
    {SMOOTH(sqrt, "The square root.", positive)},
    {SMOOTH(power, "x to the power of a number.", power), WEIR_WITH_ATTRS(power_attrs)},
    {SMOOTH(erf, "The error function.", any)},
    {SMOOTH(abs, "The magnitude.", any)},
    {SMOOTH(sin, "The sine.", any)},
    {SMOOTH(cos, "The cosine.", any)},
    {SMOOTH(softplus, "log(1 + exp(x)).", any)},
    {"sign", "-1, 0 or 1.", STEPPED},
    {"floor", "x, rounded down.", STEPPED},
    {"ceil", "x, rounded up.", STEPPED},
    {"round", "The nearest whole number, and of two the even one.", STEPPED},
    {"pow", "a to the power of b.", WEIR_FAMILY_ARITHMETIC, WEIR_TAKES(2, 2), .infer = infer_pow,
     .signatures = weir_split_any_axis, .gradient = pow_gradient, WEIR_WITH_EXAMPLES(pow_examples)},
};

const weir_op_table weir_math_ops = WEIR_TABLE(records);
