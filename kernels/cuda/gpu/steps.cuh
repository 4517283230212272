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
