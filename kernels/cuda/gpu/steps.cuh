// Applies a chain of elementwise steps to values that a kernel holds in registers.
#ifndef WEIR_KERNELS_CUDA_GPU_STEPS_CUH
#define WEIR_KERNELS_CUDA_GPU_STEPS_CUH

#include "kernels/cuda/gpu/common.cuh"

template <typename T, int W>
INLINE Values<T, W> fetch(const weir_cuda_source &source, uint32_t index) {
    uint32_t offset = place(source.walk, index);
    if (W > 1 && source.walk.axes[0].stride == 0)
        return splat<T, W>(load<T, 1>(source.data, offset).at[0]);
    return load<T, W>(source.data, offset);
}

// A NaN passes through.
template <typename R> INLINE R clipped(R value, R low, R high) {
    value = value < low ? low : value;
    return value > high ? high : value;
}

constexpr double ROOT_HALF = 0.70710678118654752440, ROOT_TWO_OVER_PI = 0.79788456080286535588;
constexpr double GELU_CUBIC = 0.044715;

template <typename R> INLINE R gelu_tanh(R x) {
    return tanh(R(ROOT_TWO_OVER_PI) * (x + R(GELU_CUBIC) * x * x * x));
}

template <typename R> INLINE R gelu(R x, bool approximate) {
    return x * (approximate ? 1 + gelu_tanh(x) : erfc(-x * R(ROOT_HALF))) / 2;
}

template <typename R> INLINE R gelu_slope(R x, bool approximate) {
    if (!approximate)
        return (erfc(-x * R(ROOT_HALF)) + x * R(ROOT_TWO_OVER_PI) * exp(-x * x / 2)) / 2;
    R bent = gelu_tanh(x), inner_slope = R(ROOT_TWO_OVER_PI) * (1 + R(3 * GELU_CUBIC) * x * x);
    return (1 + bent + x * (1 - bent * bent) * inner_slope) / 2;
}

template <typename R> INLINE R if_between(R value, R x, R low, R high) {
    return x <= low || x >= high ? 0 : value;
}

template <typename T, int W>
INLINE Values<T, W> apply_step(const weir_cuda_step &step, uint32_t index, Values<T, W> values) {
    using R = Real<T>;
    Values<T, W> other = step.operand.data ? fetch<T, W>(step.operand, index) : values;
    Values<T, W> left = step.swapped ? other : values, right = step.swapped ? values : other;
    R a = R(step.a), b = R(step.b);
#define STEP(kind, expression)                                                                     \
    case kind:                                                                                     \
        EACH_LANE(lane, W) {                                                                       \
            [[maybe_unused]] R v = left.at[lane], o = right.at[lane];                              \
            values.at[lane] = (expression);                                                        \
        }                                                                                          \
        break
    switch (step.kind) {
        STEP(WEIR_STEP_ADD, v + o);
        STEP(WEIR_STEP_SUB, v - o);
        STEP(WEIR_STEP_MUL, v * o);
        STEP(WEIR_STEP_DIV, v / o);
        STEP(WEIR_STEP_NORMALIZE, v / sqrt(o + a));
        STEP(WEIR_STEP_CLIP, clipped(v, a, b));
        STEP(WEIR_STEP_LEAKY, v < 0 ? a * v : v);
        STEP(WEIR_STEP_SIGMOID, 1 / (1 + exp(-v)));
        STEP(WEIR_STEP_TANH, tanh(v));
        STEP(WEIR_STEP_HARD_SIGMOID, clipped<R>(a * v + b, 0, 1));
        STEP(WEIR_STEP_HARD_SWISH, v * clipped<R>(a * v + b, 0, 1));
        STEP(WEIR_STEP_SCALE, a * v);
        STEP(WEIR_STEP_GELU, gelu(v, a != 0));
        STEP(WEIR_STEP_EXP, exp(v));
        STEP(WEIR_STEP_LOG, log(v));
        STEP(WEIR_STEP_SQRT, sqrt(v));
        STEP(WEIR_STEP_ERF, erf(v));
        STEP(WEIR_STEP_ABS, fabs(v));
        STEP(WEIR_STEP_MAXIMUM, larger(v, o));
        STEP(WEIR_STEP_MINIMUM, -larger(-v, -o));
        STEP(WEIR_STEP_RELU_GRAD, o <= 0 ? 0 : v);
        STEP(WEIR_STEP_CLIP_GRAD, if_between(v, o, a, b));
        STEP(WEIR_STEP_LEAKY_GRAD, o > 0 ? v : a * v);
        STEP(WEIR_STEP_SIGMOID_GRAD, v * o * (1 - o));
        STEP(WEIR_STEP_TANH_GRAD, v * (1 - o * o));
        STEP(WEIR_STEP_HARD_SIGMOID_GRAD, if_between<R>(a * v, a * o + b, 0, 1));
        STEP(WEIR_STEP_HARD_SWISH_GRAD, o <= -3 ? 0 : o < 3 ? v * (o / 3 + R(0.5)) : v);
        STEP(WEIR_STEP_GELU_GRAD, v * gelu_slope(o, a != 0));
    }
#undef STEP
    return values;
}

template <typename T, int W>
INLINE Values<T, W> apply_steps(const weir_cuda_steps &steps, uint32_t index, Values<T, W> values) {
#pragma unroll 1
    for (int32_t i = 0; i < steps.count; i++)
        values = apply_step<T, W>(steps.at[i], index, values);
    return values;
}

#endif
