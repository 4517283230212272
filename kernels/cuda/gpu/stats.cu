#include "core/plan/checksum.h"
#include "kernels/cuda/gpu/number.cuh"
#include "kernels/cuda/gpu/stats.h"
#include "kernels/cuda/gpu/team.cuh"

INLINE uint64_t bits_at(const weir_cuda_stats_params &p, uint32_t i) {
    return p.element_bytes == 8   ? element<uint64_t>(p.x, i)
           : p.element_bytes == 4 ? element<uint32_t>(p.x, i)
           : p.element_bytes == 2 ? element<uint16_t>(p.x, i)
                                  : element<uint8_t>(p.x, i);
}

KERNEL stats(PARAMS(weir_cuda_stats_params) p) {
    weir_cuda_block_stats own = {INFINITY, -INFINITY, 0, 0, 0, 0, 0, 0};
#pragma unroll 4
    for (uint32_t i = thread_index(); i < p.count; i += p.blocks * WEIR_CUDA_BLOCK) {
        own.checksum = weir_checksum_with(own.checksum, bits_at(p, i),
                                          weir_checksum_seed(int64_t(place(p.positions, i)) + 1));
        double x = load_number(p.dtype, p.x, i).real;
        own.zeros += x == 0;
        own.nans += x != x;
        own.positive_infinities += x == INFINITY;
        own.negative_infinities += x == -INFINITY;
        if (isfinite(x)) {
            own.min = fmin(own.min, x);
            own.max = fmax(own.max, x);
            own.sum += x;
        }
    }
    const uint32_t all = WEIR_CUDA_BLOCK;
    own = {across_team(own.min, all, [](double a, double b) { return fmin(a, b); }),
           across_team(own.max, all, [](double a, double b) { return fmax(a, b); }),
           team_sum(own.sum, all),
           team_sum(own.zeros, all),
           team_sum(own.nans, all),
           team_sum(own.positive_infinities, all),
           team_sum(own.negative_infinities, all),
           across_team(own.checksum, all, [](uint64_t a, uint64_t b) {
               return weir_checksum_add(a, uint32_t(b), uint32_t(b >> 32));
           })};
    if (threadIdx.x == 0)
        p.results[blockIdx.x] = own;
}

const void *weir_cuda_stats_entry(void) {
    return entry(stats);
}
