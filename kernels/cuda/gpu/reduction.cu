// Sums and softmax. The order of additions is fixed, so results repeat bit for bit.
#include "kernels/cuda/gpu/common.cuh"

constexpr uint32_t WARPS = WEIR_CUDA_BLOCK / WEIR_CUDA_WARP;

// Gives every thread of a team the combination of their values. The whole team must call it.
template <typename R, typename Combine>
INLINE R across_team(R value, uint32_t team, Combine combine) {
    __shared__ R partial[WARPS];
    if (team == 1)
        return value;
    for (int distance = WEIR_CUDA_WARP / 2; distance > 0; distance /= 2)
        value = combine(value, __shfl_xor_sync(~0u, value, distance));
    if (team == WEIR_CUDA_WARP)
        return value;
    if (threadIdx.x % WEIR_CUDA_WARP == 0)
        partial[threadIdx.x / WEIR_CUDA_WARP] = value;
    __syncthreads();
    value = partial[0];
    for (uint32_t warp = 1; warp < WARPS; warp++)
        value = combine(value, partial[warp]);
    __syncthreads();
    return value;
}

template <typename R> INLINE R team_sum(R value, uint32_t team) {
    return across_team(value, team, [](R a, R b) { return a + b; });
}

INLINE uint32_t team_index(uint32_t team) {
    return blockIdx.x * (WEIR_CUDA_BLOCK / team) + threadIdx.x / team;
}

// Sums every `step`th term from `first`, with Kahan's compensation, since a thread may add
// millions.
template <typename T, int W>
INLINE Values<T, W> partial_sums(const weir_cuda_reduce_params &p, uint32_t output, uint32_t first,
                                 uint32_t step) {
    uint32_t base = place(p.kept, output);
    Values<T, W> sums = splat<T, W>(0), lost = sums;
#pragma unroll 2
    for (uint32_t j = first; j < p.length; j += step) {
        Values<T, W> terms = load<T, W>(p.x, base + place(p.reduced, j));
        EACH_LANE(lane, W) {
            Real<T> term = terms.at[lane] - lost.at[lane], sum = sums.at[lane] + term;
            lost.at[lane] = isfinite(sum) ? sum - sums.at[lane] - term : 0;
            sums.at[lane] = sum;
        }
    }
    return sums;
}

template <typename T, int W> KERNEL reduce_rows(PARAMS(weir_cuda_reduce_params) p) {
    uint32_t row = team_index(p.team), member = threadIdx.x % p.team;
    if (row >= p.count)
        return;
    Values<T, W> sums = partial_sums<T, W>(p, row, member * W, p.team * W);
    Real<T> sum = 0;
    EACH_LANE(lane, W)
    sum += sums.at[lane];
    sum = team_sum(sum, p.team);
    if (member == 0)
        store<T, 1>(p.y, row, splat<T, 1>(sum / Real<T>(p.divisor)));
}

const void *weir_cuda_reduce_rows_entry(weir_dtype dtype, bool wide) {
    return FLOAT_ENTRY(reduce_rows, dtype, wide);
}

template <typename T, int W> KERNEL reduce_columns(PARAMS(weir_cuda_reduce_params) p) {
    __shared__ Values<T, W> partial[WARPS][WEIR_CUDA_WARP];
    uint32_t member = threadIdx.x % WEIR_CUDA_WARP, warp = threadIdx.x / WEIR_CUDA_WARP;
    uint32_t column = (blockIdx.x * WEIR_CUDA_WARP + member) * W;
    if (column < p.count)
        partial[warp][member] = partial_sums<T, W>(p, column, warp, WARPS);
    __syncthreads();
    if (column >= p.count || warp != 0)
        return;
    Values<T, W> sums = splat<T, W>(0);
    EACH_LANE(lane, W) {
        for (uint32_t other = 0; other < WARPS; other++)
            sums.at[lane] += partial[other][member].at[lane];
        sums.at[lane] /= Real<T>(p.divisor);
    }
    store<T, W>(p.y, column, sums);
}

const void *weir_cuda_reduce_columns_entry(weir_dtype dtype, bool wide) {
    return FLOAT_ENTRY(reduce_columns, dtype, wide);
}

// A thread writes only what it alone reads, so y may be x.
template <typename T, int W> KERNEL softmax(PARAMS(weir_cuda_softmax_params) p) {
    using R = Real<T>;
    uint32_t row = team_index(p.team);
    if (row >= p.count)
        return;
    uint32_t base = row / p.inner * p.length * p.inner + row % p.inner;
    uint32_t first = threadIdx.x % p.team * W, step = p.team * W;
    R top = -INFINITY, sum = 0;
    for (uint32_t j = first; j < p.length; j += step) {
        Values<T, W> values = load<T, W>(p.x, base + j * p.inner);
        EACH_LANE(lane, W)
        top = larger(top, values.at[lane]);
    }
    top = across_team(top, p.team, [](R a, R b) { return larger(a, b); });
    for (uint32_t j = first; j < p.length; j += step) {
        Values<T, W> values = load<T, W>(p.x, base + j * p.inner);
        EACH_LANE(lane, W)
        sum += exp(values.at[lane] - top);
    }
    sum = team_sum(sum, p.team);
    for (uint32_t j = first; j < p.length; j += step) {
        Values<T, W> values = load<T, W>(p.x, base + j * p.inner);
        EACH_LANE(lane, W)
        values.at[lane] = exp(values.at[lane] - top) / sum;
        store<T, W>(p.y, base + j * p.inner, values);
    }
}

const void *weir_cuda_softmax_entry(weir_dtype dtype, bool wide) {
    return FLOAT_ENTRY(softmax, dtype, wide);
}
