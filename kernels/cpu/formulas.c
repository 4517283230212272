#include "kernels/cpu/formulas.h"

#include <math.h>

#include "kernels/cpu/kernel.h"

// NaN fails both comparisons, and so passes through.
CPU_INLINE float clamp(float x, float low, float high) {
    x = x < low ? low : x;
    return x > high ? high : x;
}

CPU_INLINE float hyperbolic_tangent(float x) {
    // Near zero the quotient cancels, and the series takes over.
    float square = x * x;
    float series = -1.0F / 3 + square * (2.0F / 15 + square * (-17.0F / 315 + square * 62 / 2835));
    float decay = cpu_exp(-2 * fabsf(x));
    return fabsf(x) < 0.25F ? x + x * square * series : copysignf((1 - decay) / (1 + decay), x);
}

CPU_INLINE float sigmoid(float x) {
    return 1 / (1 + cpu_exp(-x));
}

// dy strictly between the bounds, and 0 at or beyond them.
CPU_INLINE float within(float dy, float x, float low, float high) {
    return ((x <= low) | (x >= high)) ? 0 : dy;
}

CPU_INLINE float bell(float x) {
    return cpu_exp(-0.5F * x * x);
}

// The standard normal distribution's cumulative function. Its tail is the bell curve times a smooth
// function of t, for which the polynomial is a minimax fit with a relative error of 1e-8.
CPU_INLINE float normal_below(float x) {
    static const float fit[] = {0.0997463316F,  0.0995213687F, 0.0952885747F, 0.0730096549F,
                                0.0838599131F,  0.0177191421F, 0.0226290785F, 0.0558661222F,
                                -0.0645315573F, 0.016891377F};
    float t = 1 / (1 + 0.25F * fabsf(x)), smooth = 0;
#pragma GCC unroll 16
    for (int32_t i = WEIR_LENGTH(fit) - 1; i >= 0; i--)
        smooth = (smooth + fit[i]) * t;
    float tail = bell(x) * smooth;
    return x < 0 ? tail : 1 - tail;
}

// GELU's approximation (1 + tanh(u)) / 2 is the sigmoid of 2u.
#define GELU_LINEAR 1.59576912F
#define GELU_CUBIC (GELU_LINEAR * 0.044715F)

CPU_INLINE float roughly_below(float x) {
    return sigmoid(x * (GELU_LINEAR + GELU_CUBIC * x * x));
}

CPU_INLINE float rough_gelu_slope(float x) {
    float below = roughly_below(x);
    return below + x * below * (1 - below) * (GELU_LINEAR + 3 * GELU_CUBIC * x * x);
}

// The expression may use the operands x and y and the constants p and q. In a gradient, x is dy.
#define FORMULA(name, expression)                                                                  \
    CPU_VECTORIZED static void name##_loop(float *out, const float *left, const float *right,      \
                                           int64_t count, const float constants[2]) {              \
        float p = constants[0], q = constants[1];                                                  \
        _Pragma("omp simd") for (int64_t i = 0; i < count; i++) {                                  \
            float x = left[i], y = right[i];                                                       \
            (void)y, (void)p, (void)q;                                                             \
            out[i] = (expression);                                                                 \
        }                                                                                          \
    }

FORMULA(add, x + y)
FORMULA(sub, x - y)
FORMULA(mul, (x * y))
FORMULA(div, x / y)
FORMULA(relu, x < 0 ? 0 : x)
FORMULA(clip, clamp(x, p, q))
FORMULA(leaky_relu, x < 0 ? x * p : x)
FORMULA(sigmoid, sigmoid(x))
FORMULA(tanh, hyperbolic_tangent(x))
FORMULA(hard_sigmoid, clamp(q + x * p, 0, 1))
FORMULA(hard_swish, (x * clamp(x * (1.0F / 6) + 0.5F, 0, 1)))
FORMULA(scale, (x * p))
FORMULA(gelu, (x * normal_below(x)))
FORMULA(rough_gelu, (x * roughly_below(x)))
FORMULA(relu_grad, y <= 0 ? 0 : x)
FORMULA(clip_grad, within(x, y, p, q))
FORMULA(leaky_relu_grad, y > 0 ? x : x * p)
FORMULA(sigmoid_grad, (x * y * (1 - y)))
FORMULA(tanh_grad, (x * (1 - y * y)))
FORMULA(hard_sigmoid_grad, within((x * p), q + y * p, 0, 1))
FORMULA(hard_swish_grad, y <= -3 ? 0 : y < 3 ? x * (y * (1.0F / 3) + 0.5F) : x)
FORMULA(gelu_grad, (x * (normal_below(y) + y * 0.398942280F * bell(y))))
FORMULA(rough_gelu_grad, (x * rough_gelu_slope(y)))
FORMULA(maximum, ((x < y) | isnan(y)) ? y : x)
FORMULA(minimum, ((y < x) | isnan(y)) ? y : x)
FORMULA(abs, fabsf(x))
FORMULA(sqrt, sqrtf(x))
FORMULA(exp, cpu_exp(x))
FORMULA(square, (x * x))
FORMULA(cube, (x * x * x))
FORMULA(reciprocal, 1 / x)
// These call the C library for each element, but are shared among threads and fused like the rest.
FORMULA(power, powf(x, p))
FORMULA(log, logf(x))
FORMULA(erf, erff(x))
FORMULA(sin, sinf(x))
FORMULA(cos, cosf(x))
FORMULA(softplus, (x < 0 ? 0 : x) + log1pf(expf(-fabsf(x))))

// The first that fits a stage is taken.
static const cpu_formula formulas[] = {
    {"add", add_loop},
    {"sub", sub_loop},
    {"mul", mul_loop},
    {"div", div_loop},
    {"relu", relu_loop},
    {"clip", clip_loop, {"min", "max"}},
    {"leaky_relu", leaky_relu_loop, {"slope"}},
    {"sigmoid", sigmoid_loop},
    {"tanh", tanh_loop},
    {"hard_sigmoid", hard_sigmoid_loop, {"alpha", "beta"}},
    {"hard_swish", hard_swish_loop},
    {"scale", scale_loop, {"factor"}},
    {"gelu", gelu_loop, .only = "approximate", 0},
    {"gelu", rough_gelu_loop},
    {"relu_grad", relu_grad_loop},
    {"clip_grad", clip_grad_loop, {"min", "max"}},
    {"leaky_relu_grad", leaky_relu_grad_loop, {"slope"}},
    {"sigmoid_grad", sigmoid_grad_loop},
    {"tanh_grad", tanh_grad_loop},
    {"hard_sigmoid_grad", hard_sigmoid_grad_loop, {"alpha", "beta"}},
    {"hard_swish_grad", hard_swish_grad_loop},
    {"gelu_grad", gelu_grad_loop, .only = "approximate", 0},
    {"gelu_grad", rough_gelu_grad_loop},
    {"maximum", maximum_loop},
    {"minimum", minimum_loop},
    {"abs", abs_loop},
    {"sqrt", sqrt_loop},
    {"exp", exp_loop},
    {"power", square_loop, .only = "exponent", 2},
    {"power", cube_loop, .only = "exponent", 3},
    {"power", reciprocal_loop, .only = "exponent", -1},
    {"power", power_loop, {"exponent"}},
    {"log", log_loop},
    {"erf", erf_loop},
    {"sin", sin_loop},
    {"cos", cos_loop},
    {"softplus", softplus_loop},
};

const cpu_formula *cpu_formula_find(const weir_stage *stage) {
    for (int32_t i = 0; i < WEIR_LENGTH(formulas); i++)
        if (cpu_stage_is(stage, formulas[i].op) &&
            (!formulas[i].only || cpu_setting(stage, formulas[i].only) == formulas[i].value))
            return &formulas[i];
    return NULL;
}
