// Included before each .cu file, in place of what nvcc provides.
#ifndef WEIR_TESTS_KERNELS_CUDA_STANDIN_KERNEL_HPP
#define WEIR_TESTS_KERNELS_CUDA_STANDIN_KERNEL_HPP

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

// NOLINTBEGIN(bugprone-reserved-identifier): these are CUDA's names
#undef __global__
#undef __device__
#undef __shared__
#undef __forceinline__
#undef __grid_constant__
#undef __launch_bounds__
#define __global__
#define __device__
#define __shared__ static // blocks run one after another
#define __forceinline__ inline
#define __grid_constant__
#define __launch_bounds__(...)

namespace emulator {

struct Index {
    uint32_t x;
};

using Function = void (*)();
using Caller = void (*)(Function kernel, const void *params);

const void *enroll(Function kernel, Caller caller, size_t params_bytes);
void barrier();
// Every lane of the warp must call it. Returns the value that lane `source` gave.
uint64_t exchange(uint32_t mask, uint64_t value, uint32_t source);

} // namespace emulator

extern emulator::Index threadIdx, blockIdx, blockDim, gridDim;

inline void __syncthreads() {
    emulator::barrier();
}

inline void __threadfence_system() {
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

template <typename T> T __shfl_sync(uint32_t mask, T value, int lane) {
    static_assert(sizeof(T) == 4 || sizeof(T) == 8, "a shuffle moves 4 or 8 bytes");
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    bits = emulator::exchange(mask, bits, uint32_t(lane) % 32);
    memcpy(&value, &bits, sizeof value);
    return value;
}

template <typename T> T __shfl_xor_sync(uint32_t mask, T value, int distance) {
    return __shfl_sync(mask, value, int(threadIdx.x % 32) ^ distance);
}
// NOLINTEND(bugprone-reserved-identifier)

#if !__GLIBC_PREREQ(2, 41)
inline double cospi(double x) {
    return cos(M_PI * x);
}
#endif

template <typename Params> static const void *entry(void (*kernel)(Params)) {
    emulator::Caller caller = [](emulator::Function function, const void *params) {
        reinterpret_cast<void (*)(Params)>(function)(*static_cast<const Params *>(params));
    };
    return emulator::enroll(reinterpret_cast<emulator::Function>(kernel), caller, sizeof(Params));
}

#endif
