// Functions of one tensor, and their gradients.
#include <math.h>

#include "kernels/reference/kernels.h"

#define PI 3.14159265358979323846
#define GELU_CUBIC 0.044715

// NaN passes through, and `high` wins if the bounds cross.
static double clamp(double x, double low, double high) {
    x = x < low ? low : x;
    return x > high ? high : x;
}

// dy strictly between the bounds, and 0 at or beyond them.
static double within(double dy, double x, double low, double high) {
    return x <= low || x >= high ? 0 : dy;
}

static double gelu_tanh(double x) {
    return tanh(sqrt(2 / PI) * (x + GELU_CUBIC * x * x * x));
}

// The normal distribution's cumulative function, or its approximation by tanh.
static double cumulative(double x, bool approximate) {
    return approximate ? (1 + gelu_tanh(x)) / 2 : erfc(-x / sqrt(2)) / 2;
}

static double density(double x, bool approximate) {
    if (!approximate)
        return exp(-x * x / 2) / sqrt(2 * PI);
    return (1 - pow(gelu_tanh(x), 2)) / 2 * sqrt(2 / PI) * (1 + 3 * GELU_CUBIC * x * x);
}

// Each entry has the op, its result, and its gradient's. That is given dy, and v, which is x or y
// as the op's record says. a and b are the attributes.
// clang-format off
#define WITH_GRADIENTS(ENTRY) \
    ENTRY(relu, clamp(x, 0, INFINITY), v <= 0 ? 0 : dy) \
    ENTRY(sigmoid, 1 / (1 + exp(-x)), dy * v * (1 - v)) \
    ENTRY(tanh, tanh(x), dy * (1 - v * v)) \
    ENTRY(hard_swish, clamp(x / 6 + 0.5, 0, 1) * x, v <= -3 ? 0 : v < 3 ? dy * (v / 3 + 0.5) : dy) \
    ENTRY(clip, clamp(x, a, b), within(dy, v, a, b)) \
    ENTRY(leaky_relu, x < 0 ? a * x : x, v > 0 ? dy : a * dy) \
    ENTRY(hard_sigmoid, clamp(b + a * x, 0, 1), within(a * dy, b + a * v, 0, 1)) \
    ENTRY(gelu, x * cumulative(x, a), dy * (cumulative(v, a) + v * density(v, a)))

// Here v is a second input.
#define WITHOUT_GRADIENTS(ENTRY) \
    ENTRY(scale, x * a) \
    ENTRY(exp, exp(x)) \
    ENTRY(log, log(x)) \
    ENTRY(sqrt, sqrt(x)) \
    ENTRY(power, pow(x, a)) \
    ENTRY(pow, pow(x, v)) \
    ENTRY(erf, erf(x)) \
    ENTRY(abs, fabs(x)) \
    ENTRY(sin, sin(x)) \
    ENTRY(cos, cos(x)) \
    ENTRY(softplus, clamp(x, 0, INFINITY) + log1p(exp(-fabs(x)))) \
    ENTRY(sign, x > 0 ? 1 : x < 0 ? -1 : x) \
    ENTRY(floor, floor(x)) \
    ENTRY(ceil, ceil(x)) \
    ENTRY(round, nearbyint(x)) \
    ENTRY(is_nan, isnan(x)) \
    ENTRY(not, x == 0)

#define FORMULA(op, result) \
    static double op##_of(const double *in, const double *attrs) { \
        double x = in[0], dy = in[0], v = in[1], a = attrs[0], b = attrs[1]; \
        (void)x, (void)dy, (void)v, (void)a, (void)b; \
        return result; \
    }
#define FORMULAS(op, result, gradient) FORMULA(op, result) FORMULA(op##_grad, gradient)
#define KERNEL(op, result) {#op, weir_reference_map, true, .formula = op##_of},
#define KERNELS(op, result, gradient) KERNEL(op, result) KERNEL(op##_grad, gradient)

WITH_GRADIENTS(FORMULAS)
WITHOUT_GRADIENTS(FORMULA)

const weir_reference_kernel weir_reference_activation[] = {
    WITH_GRADIENTS(KERNELS)
    WITHOUT_GRADIENTS(KERNEL)
    {0},
};
// clang-format on
