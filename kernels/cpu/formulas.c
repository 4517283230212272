#include "kernels/cpu/formulas.h"

#include <math.h>

#include "core/base/arena.h"
#include "kernels/cpu/loops.h"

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

// The expression may use the operands x and y and the constants p and q.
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
FORMULA(sigmoid, 1 / (1 + cpu_exp(-x)))
FORMULA(tanh, hyperbolic_tangent(x))
FORMULA(hard_sigmoid, clamp(q + x * p, 0, 1))
FORMULA(hard_swish, (x * clamp(x * (1.0F / 6) + 0.5F, 0, 1)))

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
};

const cpu_formula *cpu_formula_find(const char *op) {
    for (int32_t i = 0; i < WEIR_LENGTH(formulas); i++)
        if (strcmp(formulas[i].op, op) == 0)
            return &formulas[i];
    return NULL;
}
