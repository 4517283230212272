// Sliding windows: pooling, unfolding, and convolution computed directly.
#include "kernels/cuda/gpu/steps.cuh"
#include "kernels/cuda/gpu/taps.cuh"

template <typename T, int W> KERNEL pool(PARAMS(weir_cuda_pool_params) p) {
    uint32_t index = thread_index() * W, outer = index;
    if (index >= p.count)
        return;
    uint32_t channel = take(outer, p.inner);
    uint32_t column = take(outer, p.columns.outputs), row = take(outer, p.rows.outputs);
    Values<T, W> result = splat<T, W>(p.average ? 0 : -INFINITY);
    uint32_t counted = 0;
#pragma unroll 1
    for (uint32_t i = 0; i < p.rows.taps.extent; i++) {
        for (uint32_t j = 0; j < p.columns.taps.extent; j++) {
            int32_t h = tap(p.rows, row, i), w = tap(p.columns, column, j);
            if (!inside(p.rows, h) || !inside(p.columns, w)) {
                counted +=
                    p.count_pads && inside_padding(p.rows, h) && inside_padding(p.columns, w);
                continue;
            }
            uint32_t pixel = (outer * p.rows.input + h) * p.columns.input + w;
            Values<T, W> values = load<T, W>(p.x, pixel * p.inner.extent + channel);
            counted++;
            EACH_LANE(lane, W)
            result.at[lane] = p.average ? result.at[lane] + values.at[lane]
                                        : larger(result.at[lane], values.at[lane]);
        }
    }
    if (p.average)
        EACH_LANE(lane, W)
    result.at[lane] /= Real<T>(counted);
    store<T, W>(p.y, index, result);
}

const void *weir_cuda_pool_entry(weir_dtype dtype, bool wide) {
    return FLOAT_ENTRY(pool, dtype, wide);
}

template <typename T, int W> KERNEL unfold(PARAMS(weir_cuda_unfold_params) p) {
    uint32_t index = thread_index() * W, image = index;
    if (index >= p.count)
        return;
    uint32_t channel = take(image, p.channels);
    uint32_t j = take(image, p.columns.taps), i = take(image, p.rows.taps);
    int32_t w = tap(p.columns, take(image, p.columns.outputs), j);
    int32_t h = tap(p.rows, take(image, p.rows.outputs), i);
    uint32_t pixel = (image * p.rows.input + h) * p.columns.input + w;
    bool padding = !inside(p.rows, h) || !inside(p.columns, w);
    store<T, W>(p.y, index,
                padding ? splat<T, W>(0) : load<T, W>(p.x, pixel * p.channels.extent + channel));
}

const void *weir_cuda_unfold_entry(weir_dtype dtype, bool wide) {
    return FLOAT_ENTRY(unfold, dtype, wide);
}

// A thread for each output. That is as good as any for a depthwise convolution, which is bound by
// memory; for the others it is the last resort.
template <typename T, int W> KERNEL conv(PARAMS(weir_cuda_conv_params) p) {
    uint32_t index = thread_index() * W, image = index;
    if (index >= p.count)
        return;
    bool last = W > 1 || p.channels_last;
    uint32_t channel = last ? take(image, p.outputs) : 0;
    uint32_t column = take(image, p.columns.outputs), row = take(image, p.rows.outputs);
    channel = last ? channel : take(image, p.outputs);
    uint32_t pixels = p.rows.input * p.columns.input, depth = W > 1 ? 1 : p.group_inputs;
    uint32_t pixel_stride = last ? p.inputs : 1, channel_stride = last ? 1 : pixels;
    uint32_t first_input = W > 1 ? channel : channel / p.group_outputs * depth;
    uint32_t base = image * p.inputs * pixels + first_input * channel_stride;
    Values<T, W> sums = splat<T, W>(0);
#pragma unroll 1
    for (uint32_t i = 0; i < p.rows.taps.extent; i++) {
        int32_t h = tap(p.rows, row, i);
        if (!inside(p.rows, h))
            continue;
#pragma unroll 3
        for (uint32_t j = 0; j < p.columns.taps.extent; j++) {
            int32_t w = tap(p.columns, column, j);
            uint32_t pixel = base + (h * p.columns.input + w) * pixel_stride;
            uint32_t filter = (i * p.columns.taps.extent + j) * depth * p.outputs.extent + channel;
#pragma unroll 1
            for (uint32_t c = 0; c < depth && inside(p.columns, w); c++) {
                Values<T, W> values = load<T, W>(p.x, pixel + c * channel_stride);
                Values<T, W> weights = load<T, W>(p.w, filter + c * p.outputs.extent);
                EACH_LANE(lane, W)
                sums.at[lane] += values.at[lane] * weights.at[lane];
            }
        }
    }
    store<T, W>(p.y, index, apply_steps<T, W>(p.steps, index, sums));
}

const void *weir_cuda_conv_entry(weir_dtype dtype, bool wide) {
    return FLOAT_ENTRY(conv, dtype, wide);
}
