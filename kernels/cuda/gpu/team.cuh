// A team is the threads that share one result: a single thread, a warp or a block.
#ifndef WEIR_KERNELS_CUDA_GPU_TEAM_CUH
#define WEIR_KERNELS_CUDA_GPU_TEAM_CUH

#include "kernels/cuda/gpu/common.cuh"

constexpr uint32_t WARPS = WEIR_CUDA_BLOCK / WEIR_CUDA_WARP;

// The value of the lane whose number differs by these bits. A struct has an overload of its own.
template <typename R> INLINE R shuffled(R value, int distance) {
    return __shfl_xor_sync(~0U, value, distance);
}

// Gives every thread of a team the combination of their values. The whole team must call it.
template <typename R, typename Combine>
INLINE R across_team(R value, uint32_t team, Combine combine) {
    __shared__ R partial[WARPS];
    if (team == 1)
        return value;
    for (int distance = WEIR_CUDA_WARP / 2; distance > 0; distance /= 2)
        value = combine(value, shuffled(value, distance));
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

#endif
