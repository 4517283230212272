// The gradients of sliding windows. Each element of the result gathers from the windows that cover
// it.
#include "kernels/cuda/gpu/taps.cuh"
#include "kernels/cuda/gpu/team.cuh"

// Visits each output whose window has a tap on this position of the input, with that tap.
template <typename Visit>
INLINE void each_covering(const weir_cuda_window &window, uint32_t position, Visit visit) {
    int32_t padded = int32_t(position) + window.before,
            reach = int32_t(window.taps.extent - 1) * window.dilation;
    int32_t output = padded > reach ? (padded - reach + window.stride - 1) / window.stride : 0;
#pragma unroll 1
    for (int32_t along = padded - output * window.stride;
         along >= 0 && uint32_t(output) < window.outputs.extent; along -= window.stride, output++) {
        int32_t index = window.dilation == 1 ? along : along / window.dilation;
        if (index * window.dilation == along)
            visit(uint32_t(output), uint32_t(index));
    }
}

// One output's window, and the tap that falls on a given pixel.
struct Cover {
    uint32_t row, column, i, j;
};

template <typename Visit>
INLINE void each_cover(const weir_cuda_window &rows, const weir_cuda_window &columns, uint32_t h,
                       uint32_t w, Visit visit) {
    each_covering(rows, h, [&](uint32_t row, uint32_t i) {
        each_covering(columns, w, [&](uint32_t column, uint32_t j) {
            visit(Cover{row, column, i, j});
        });
    });
}

// The first NaN wins, or else the first maximum.
template <typename T, int W> KERNEL pool_winners(PARAMS(weir_cuda_pool_grad_params) params) {
    const weir_cuda_pool_params &p = params.pool;
    uint32_t index = thread_index() * W, outer = index;
    if (index >= params.dy_count)
        return;
    uint32_t channel = take(outer, p.inner);
    uint32_t column = take(outer, p.columns.outputs), row = take(outer, p.rows.outputs);
    Values<T, W> best = splat<T, W>(0);
    Pack<int32_t, W> winners;
    EACH_LANE(lane, W)
    winners.at[lane] = -1;
#pragma unroll 1
    for (uint32_t which = 0; which < p.rows.taps.extent * p.columns.taps.extent; which++) {
        uint32_t i = which, j = take(i, p.columns.taps);
        int32_t h = tap(p.rows, row, i), w = tap(p.columns, column, j);
        if (!inside(p.rows, h) || !inside(p.columns, w))
            continue;
        uint32_t pixel = (outer * p.rows.input + h) * p.columns.input + w;
        Values<T, W> values = load<T, W>(p.x, pixel * p.inner.extent + channel);
        EACH_LANE(lane, W) {
            if (winners.at[lane] < 0 ||
                (best.at[lane] == best.at[lane] && !(values.at[lane] <= best.at[lane]))) {
                winners.at[lane] = int32_t(which);
                best.at[lane] = values.at[lane];
            }
        }
    }
    *reinterpret_cast<Pack<int32_t, W> *>(params.winners + index) = winners;
}

const void *weir_cuda_pool_winners_entry(weir_dtype dtype, bool wide) {
    return FLOAT_ENTRY(pool_winners, dtype, wide);
}

// How many of an output's taps along one axis count towards its mean.
INLINE uint32_t counted_taps(const weir_cuda_window &window, uint32_t output, bool count_pads) {
    uint32_t counted = 0;
    for (uint32_t i = 0; i < window.taps.extent; i++)
        counted += count_pads ? inside_padding(window, tap(window, output, i))
                              : inside(window, tap(window, output, i));
    return counted;
}

template <typename T, int W> KERNEL pool_grad(PARAMS(weir_cuda_pool_grad_params) params) {
    const weir_cuda_pool_params &p = params.pool;
    uint32_t index = thread_index() * W, outer = index;
    if (index >= p.count)
        return;
    uint32_t channel = take(outer, p.inner), w = take(outer, p.columns.inputs),
             h = take(outer, p.rows.inputs);
    Values<T, W> sums = splat<T, W>(0);
    each_cover(p.rows, p.columns, h, w, [&](Cover cover) {
        uint32_t pixel =
            (outer * p.rows.outputs.extent + cover.row) * p.columns.outputs.extent + cover.column;
        uint32_t at = pixel * p.inner.extent + channel;
        Values<T, W> dy = load<T, W>(params.dy, at);
        if (p.average) {
            uint32_t counted = counted_taps(p.rows, cover.row, p.count_pads) *
                               counted_taps(p.columns, cover.column, p.count_pads);
            EACH_LANE(lane, W)
            sums.at[lane] += dy.at[lane] / Real<T>(counted);
            return;
        }
        Pack<int32_t, W> winners = *reinterpret_cast<const Pack<int32_t, W> *>(params.winners + at);
        EACH_LANE(lane, W)
        sums.at[lane] += uint32_t(winners.at[lane]) == cover.i * p.columns.taps.extent + cover.j
                             ? dy.at[lane]
                             : 0;
    });
    store<T, W>(p.y, index, sums);
}

const void *weir_cuda_pool_grad_entry(weir_dtype dtype, bool wide) {
    return FLOAT_ENTRY(pool_grad, dtype, wide);
}

template <typename T, int W> KERNEL fold(PARAMS(weir_cuda_unfold_params) p) {
    uint32_t index = thread_index() * W, image = index;
    if (index >= p.count)
        return;
    uint32_t channel = take(image, p.channels), w = take(image, p.columns.inputs),
             h = take(image, p.rows.inputs);
    Values<T, W> sums = splat<T, W>(0);
    each_cover(p.rows, p.columns, h, w, [&](Cover cover) {
        uint32_t pixel =
            (image * p.rows.outputs.extent + cover.row) * p.columns.outputs.extent + cover.column;
        uint32_t which = (pixel * p.rows.taps.extent + cover.i) * p.columns.taps.extent + cover.j;
        Values<T, W> terms = load<T, W>(p.x, which * p.channels.extent + channel);
        EACH_LANE(lane, W)
        sums.at[lane] += terms.at[lane];
    });
    store<T, W>(p.y, index, sums);
}

const void *weir_cuda_fold_entry(weir_dtype dtype, bool wide) {
    return FLOAT_ENTRY(fold, dtype, wide);
}

INLINE uint32_t offset(const uint32_t *strides, uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
    return a * strides[0] + b * strides[1] + c * strides[2] + d * strides[3];
}

template <typename T> KERNEL conv_input_grad(PARAMS(weir_cuda_conv_grad_params) p) {
    uint32_t index = thread_index(), image = index / p.inputs, channel = index % p.inputs;
    if (index >= p.count)
        return;
    uint32_t w = take(image, p.columns.inputs), h = take(image, p.rows.inputs);
    uint32_t first = channel / p.group_inputs * p.group_outputs, within = channel % p.group_inputs;
    Real<T> sum = 0;
    each_cover(p.rows, p.columns, h, w, [&](Cover cover) {
        for (uint32_t output = first; output < first + p.group_outputs; output++)
            sum += load<T, 1>(p.dy, offset(p.dy_strides, image, output, cover.row, cover.column))
                       .at[0] *
                   load<T, 1>(p.other, offset(p.w_strides, output, within, cover.i, cover.j)).at[0];
    });
    store<T, 1>(p.y, offset(p.x_strides, image, channel, h, w), splat<T, 1>(sum));
}

const void *weir_cuda_conv_input_grad_entry(weir_dtype dtype) {
    return NARROW_ENTRY(conv_input_grad, dtype);
}

template <typename T> KERNEL conv_weight_grad(PARAMS(weir_cuda_conv_grad_params) p) {
    uint32_t index = team_index(p.team), member = threadIdx.x % p.team;
    if (index >= p.count)
        return;
    uint32_t j = take(index, p.columns.taps), i = take(index, p.rows.taps);
    uint32_t output = index / p.group_inputs, within = index % p.group_inputs;
    uint32_t channel = output / p.group_outputs * p.group_inputs + within;
    Real<T> sum = 0;
    for (uint32_t pixel = member;
         pixel < p.images * p.rows.outputs.extent * p.columns.outputs.extent; pixel += p.team) {
        uint32_t image = pixel, column = take(image, p.columns.outputs),
                 row = take(image, p.rows.outputs);
        int32_t h = tap(p.rows, row, i), w = tap(p.columns, column, j);
        if (inside(p.rows, h) && inside(p.columns, w))
            sum += load<T, 1>(p.dy, offset(p.dy_strides, image, output, row, column)).at[0] *
                   load<T, 1>(p.other, offset(p.x_strides, image, channel, h, w)).at[0];
    }
    sum = team_sum(sum, p.team);
    if (member == 0)
        store<T, 1>(p.y, offset(p.w_strides, output, within, i, j), splat<T, 1>(sum));
}

const void *weir_cuda_conv_weight_grad_entry(weir_dtype dtype) {
    return NARROW_ENTRY(conv_weight_grad, dtype);
}
