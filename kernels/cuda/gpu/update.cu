#include "kernels/cuda/gpu/common.cuh"
#include "kernels/cuda/gpu/update.h"

// The settings at this step, worked out in double.
template <typename R> struct Settings {
    R rate, scale, decay, beta1, beta2, rest1, rest2, epsilon, correction;
};

template <typename R>
INLINE Settings<R> settings_for(const weir_cuda_optimizer &optimizer, double decay) {
    double rate = *optimizer.rate, time = double(*optimizer.step) + 1, correction = 1;
    if (optimizer.tensors == 3) {
        decay = 1 - rate * decay; // what the weights keep
        rate /= 1 - pow(optimizer.beta1, time);
        correction = sqrt(1 - pow(optimizer.beta2, time));
    }
    return {R(rate),
            R(*optimizer.scale),
            R(decay),
            R(optimizer.beta1),
            R(optimizer.beta2),
            R(1 - optimizer.beta1),
            R(1 - optimizer.beta2),
            R(optimizer.epsilon),
            R(correction)};
}

template <typename R>
INLINE void advance(const weir_cuda_optimizer &optimizer, const Settings<R> &s, R gradient,
                    R &weight, R &first, R &second) {
    gradient *= s.scale;
    if (optimizer.tensors == 3) {
        first = s.beta1 * first + s.rest1 * gradient;
        second = s.beta2 * second + s.rest2 * gradient * gradient;
        weight = weight * s.decay - s.rate * first / (sqrt(second) / s.correction + s.epsilon);
        return;
    }
    R change = gradient + s.decay * weight;
    if (optimizer.tensors == 2) {
        first = s.beta1 * first + change;
        change = optimizer.nesterov ? change + s.beta1 * first : first;
    }
    weight -= s.rate * change;
}

template <typename T, int W>
INLINE void update_pack(const weir_cuda_optimizer &optimizer, const Settings<Real<T>> &settings,
                        const weir_cuda_update_target &target, uint32_t index) {
    Values<T, W> gradient = load<T, W>(target.gradient, index),
                 weight = load<T, W>(target.from[0], index);
    Values<T, W> first = optimizer.tensors > 1 ? load<T, W>(target.from[1], index) : weight;
    Values<T, W> second = optimizer.tensors > 2 ? load<T, W>(target.from[2], index) : weight;
    EACH_LANE(lane, W)
    advance(optimizer, settings, gradient.at[lane], weight.at[lane], first.at[lane],
            second.at[lane]);
    store<T, W>(target.to[0], index, weight);
    if (optimizer.tensors > 1)
        store<T, W>(target.to[1], index, first);
    if (optimizer.tensors > 2)
        store<T, W>(target.to[2], index, second);
}

INLINE const weir_cuda_update_target &target_of_block(const weir_cuda_update_params &p) {
    int32_t low = 0, high = p.count - 1;
    while (low < high) {
        int32_t middle = (low + high + 1) / 2;
        if (p.targets[middle].first_block <= blockIdx.x)
            low = middle;
        else
            high = middle - 1;
    }
    return p.targets[low];
}

template <typename T, int W> KERNEL update(PARAMS(weir_cuda_update_params) p) {
    __shared__ Settings<Real<T>> shared;
    const weir_cuda_update_target &target = target_of_block(p);
    if (threadIdx.x == 0)
        shared = settings_for<Real<T>>(p.optimizer, target.weight_decay);
    __syncthreads();
    Settings<Real<T>> settings = shared;
    uint32_t start = (blockIdx.x - target.first_block) * WEIR_CUDA_UPDATE_SHARE;
    uint32_t end = target.count - start < WEIR_CUDA_UPDATE_SHARE ? target.count
                                                                 : start + WEIR_CUDA_UPDATE_SHARE;
    uint32_t packed = end / W * W;
    for (uint32_t index = start + threadIdx.x * W; index < packed; index += WEIR_CUDA_BLOCK * W)
        update_pack<T, W>(p.optimizer, settings, target, index);
    if (W > 1 && packed + threadIdx.x < end)
        update_pack<T, 1>(p.optimizer, settings, target, packed + threadIdx.x);
}

const void *weir_cuda_update_entry(weir_dtype dtype, bool wide) {
    return FLOAT_ENTRY(update, dtype, wide);
}

INLINE double scheduled(const weir_cuda_rate_params &p, double step) {
    if (step < p.warmup_steps)
        return p.base * (step + 1) / p.warmup_steps;
    if (p.schedule == WEIR_RATE_CONSTANT)
        return p.base;
    if (p.schedule == WEIR_RATE_STEP)
        return p.base * pow(p.gamma, floor(step / p.step_size));
    double done = fmin(1.0, (step - p.warmup_steps) / (p.total_steps - p.warmup_steps));
    return p.last +
           (p.base - p.last) * (p.schedule == WEIR_RATE_LINEAR ? 1 - done : (1 + cospi(done)) / 2);
}

KERNEL rate(PARAMS(weir_cuda_rate_params) p) {
    if (thread_index() == 0)
        *p.y = scheduled(p, double(*p.step));
}

const void *weir_cuda_rate_entry(void) {
    return entry(rate);
}
