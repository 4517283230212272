// Chains of elementwise steps, and dropout.
#include "core/ops/dropout.h"
#include "kernels/cuda/gpu/steps.cuh"

template <typename T, int W> KERNEL map(PARAMS(weir_cuda_map_params) p) {
    uint32_t index = thread_index() * W;
    if (index < p.count)
        store<T, W>(p.y, index, apply_steps<T, W>(p.steps, index, fetch<T, W>(p.x, index)));
}

const void *weir_cuda_map_entry(weir_dtype dtype, bool wide) {
    return FLOAT_ENTRY(map, dtype, wide);
}

INLINE int64_t logical_index(const weir_cuda_dropout_params &p, uint32_t index) {
    int64_t logical = 0;
#pragma unroll 1
    for (int32_t i = 0; i < p.axis_count; i++) {
        const weir_cuda_logical_axis &along = p.axes[i];
        int64_t position = along.start + take(index, along.axis);
        if (along.runs_apart)
            position = (position / along.run * along.runs_apart + p.micro_batch) * along.run +
                       position % along.run;
        logical += position * along.stride;
    }
    return logical;
}

template <typename T, int W> KERNEL dropout(PARAMS(weir_cuda_dropout_params) p) {
    uint32_t index = thread_index() * W;
    if (index >= p.count)
        return;
    weir_dropout_mask mask = weir_dropout_mask_at(p.seed, p.rate, *p.step);
    int64_t first = logical_index(p, index);
    Values<T, W> values = load<T, W>(p.x, index);
    EACH_LANE(lane, W)
    values.at[lane] *= weir_dropout_keeps(&mask, first + lane) ? Real<T>(mask.gain) : 0;
    store<T, W>(p.y, index, values);
}

const void *weir_cuda_dropout_entry(weir_dtype dtype, bool wide) {
    return FLOAT_ENTRY(dropout, dtype, wide);
}
