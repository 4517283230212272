// Sums of floats over any axes.
#include "kernels/cuda/gpu/team.cuh"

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
