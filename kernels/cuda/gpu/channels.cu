#include "kernels/cuda/gpu/channels.h"
#include "kernels/cuda/gpu/number.cuh"
#include "kernels/cuda/gpu/steps.cuh"
#include "kernels/cuda/gpu/team.cuh"

struct Statistics {
    double count, mean, variance;

    __device__ double gain(double epsilon) const {
        return 1 / sqrt(variance + epsilon);
    }
};

INLINE Statistics statistics(const double *sums, uint32_t channels, uint32_t channel) {
    double count = sums[channel], mean = sums[channels + channel] / count;
    return {count, mean, larger(sums[2 * channels + channel] / count - mean * mean, 0.0)};
}

// In double, since a variance is the small difference of two such sums.
template <typename T, int W>
INLINE void sum_rows(const weir_cuda_partial_sums_params &p, uint32_t channel, uint32_t row,
                     uint32_t step, Pack<double, W> &first, Pack<double, W> &second) {
    using R = Real<T>;
    Values<T, W> mean = splat<T, W>(0), gain = mean;
    if (p.sums) {
        EACH_LANE(lane, W) {
            Statistics found = statistics(p.sums, p.channels, channel + lane);
            mean.at[lane] = R(found.mean);
            gain.at[lane] = R(found.gain(p.epsilon));
        }
    }
#pragma unroll 4
    for (; row < p.rows; row += step) {
        uint32_t at = place(p.row_walk, row) + channel * p.channel_stride;
        Values<T, W> x = load<T, W>(p.x, at), dy = p.dy ? load<T, W>(p.dy, at) : x;
        if (p.row_moments) {
            mean = splat<T, W>(R(p.row_moments[2 * size_t(row)]));
            gain = splat<T, W>(R(p.row_moments[2 * size_t(row) + 1]));
        }
        EACH_LANE(lane, W) {
            double term = dy.at[lane];
            first.at[lane] += p.dy ? term * ((x.at[lane] - mean.at[lane]) * gain.at[lane]) : term;
            second.at[lane] += p.dy ? term : term * term;
        }
    }
}

template <typename T, int W> ROOMY_KERNEL partial_sums(PARAMS(weir_cuda_partial_sums_params) p) {
    __shared__ double shares[2 * W][WEIR_CUDA_BLOCK];
    uint32_t tile = blockIdx.x % p.tiles, slab = blockIdx.x / p.tiles,
             lines = WEIR_CUDA_BLOCK / p.lanes;
    uint32_t pack = threadIdx.x % p.lanes, line = threadIdx.x / p.lanes,
             channel = (tile * p.lanes + pack) * W;
    Pack<double, W> first = {}, second = {};
    if (channel < p.channels)
        sum_rows<T, W>(p, channel, slab * lines + line, p.slabs * lines, first, second);
    EACH_LANE(lane, W) {
        shares[lane][threadIdx.x] = first.at[lane];
        shares[W + lane][threadIdx.x] = second.at[lane];
    }
    __syncthreads();
    // Now each of the first lines adds up one of a pack's sums.
    if (line >= 2 * W || channel >= p.channels)
        return;
    double sum = 0;
    for (uint32_t other = pack; other < WEIR_CUDA_BLOCK; other += p.lanes)
        sum += shares[line][other];
    p.partials[(size_t(line / W) * p.channels + channel + line % W) * p.slabs + slab] = sum;
}

const void *weir_cuda_partial_sums_entry(weir_dtype dtype, bool wide) {
    return FLOAT_ENTRY(partial_sums, dtype, wide);
}

KERNEL total_sums(PARAMS(weir_cuda_total_sums_params) p) {
    uint32_t which = team_index(p.team), member = threadIdx.x % p.team,
             channel = which % p.channels;
    if (which >= 2 * p.channels)
        return;
    double sum = 0;
    for (uint32_t slab = member; slab < p.slabs; slab += p.team)
        sum += p.partials[size_t(which) * p.slabs + slab];
    sum = team_sum(sum, p.team);
    void *y = which == channel ? p.first : p.second;
    if (member == 0 && y)
        store_number(p.dtype, y, channel, of_real(sum));
    if (member == 0 && which == channel && p.counts)
        store_number(p.dtype, p.counts, channel, of_integer(p.rows));
}

const void *weir_cuda_total_sums_entry(void) {
    return entry(total_sums);
}

template <typename T> KERNEL coefficients(PARAMS(weir_cuda_coefficients_params) p) {
    using R = Real<T>;
    uint32_t channel = thread_index();
    if (channel >= p.channels)
        return;
    Statistics found = statistics(p.sums, p.channels, channel);
    double gain = found.gain(p.epsilon), bias = load<T, 1>(p.bias, channel).at[0];
    R *own = static_cast<R *>(p.coefficients) + channel;
    size_t row = p.channels;
    own[WEIR_CUDA_MEAN * row] = R(found.mean);
    own[WEIR_CUDA_GAIN * row] = R(gain * load<T, 1>(p.scale, channel).at[0]);
    own[WEIR_CUDA_SHIFT * row] = R(p.dscale ? bias / found.count : bias);
    if (p.dscale)
        own[WEIR_CUDA_TILT * row] = R(gain * load<T, 1>(p.dscale, channel).at[0] / found.count);
}

const void *weir_cuda_coefficients_entry(weir_dtype dtype) {
    return NARROW_ENTRY(coefficients, dtype);
}

template <typename T, int W> KERNEL normalize(PARAMS(weir_cuda_normalize_params) p) {
    uint32_t index = thread_index() * W;
    if (index >= p.count)
        return;
    uint32_t rest = weir_cuda_divide(&p.inner, index), channel = take(rest, p.channels);
    auto coefficient = [&](uint32_t row) {
        return load<Real<T>, W>(p.coefficients, row * p.channels.extent + channel);
    };
    Values<T, W> x = load<T, W>(p.x, index), mean = coefficient(WEIR_CUDA_MEAN), y;
    Values<T, W> gain = coefficient(WEIR_CUDA_GAIN), shift = coefficient(WEIR_CUDA_SHIFT);
    if (p.dy) {
        Values<T, W> dy = load<T, W>(p.dy, index), tilt = coefficient(WEIR_CUDA_TILT);
        y = by_lane<T, W>([&](int i) {
            return (dy.at[i] - shift.at[i] - (x.at[i] - mean.at[i]) * tilt.at[i]) * gain.at[i];
        });
    } else {
        y = by_lane<T, W>([&](int i) { return (x.at[i] - mean.at[i]) * gain.at[i] + shift.at[i]; });
    }
    store<T, W>(p.y, index, apply_steps<T, W>(p.steps, index, y));
}

const void *weir_cuda_normalize_entry(weir_dtype dtype, bool wide) {
    return FLOAT_ENTRY(normalize, dtype, wide);
}

KERNEL running(PARAMS(weir_cuda_running_params) p) {
    uint32_t channel = thread_index();
    if (channel >= p.channels)
        return;
    Statistics found = statistics(p.sums, p.channels, channel);
    auto move = [&](void *to, const void *from, double target) {
        double old = load_number(p.dtype, from, channel).real;
        store_number(p.dtype, to, channel, of_real((1 - p.momentum) * old + p.momentum * target));
    };
    move(p.next_mean, p.mean, found.mean);
    move(p.next_variance, p.variance,
         found.count > 1 ? found.variance * found.count / (found.count - 1) : found.variance);
}

const void *weir_cuda_running_entry(void) {
    return entry(running);
}
