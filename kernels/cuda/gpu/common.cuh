// What all kernels share. They keep to the built-in indices, static shared memory, barriers and
// __shfl_xor_sync, and are launched only through `entry`, so that a host emulator needs no more.
// None uses an atomic, so the order of additions is fixed and results repeat bit for bit.
#ifndef WEIR_KERNELS_CUDA_GPU_COMMON_CUH
#define WEIR_KERNELS_CUDA_GPU_COMMON_CUH

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <math.h>

#include "kernels/cuda/gpu/params.h"

#define KERNEL static __global__ __launch_bounds__(WEIR_CUDA_BLOCK) void
// For one that the compiler would rather spill than give the registers that it needs.
#define ROOMY_KERNEL static __global__ __launch_bounds__(WEIR_CUDA_BLOCK, 3) void
// Read where the launch put them, rather than copied for each thread when indexed.
#define PARAMS(type) const __grid_constant__ type
#define INLINE static __device__ __forceinline__
#define EACH_LANE(lane, width) _Pragma("unroll") for (int lane = 0; lane < (width); lane++)

#ifdef __CUDACC__ // the emulator has its own
template <typename Params> static const void *entry(void (*kernel)(Params)) {
    return reinterpret_cast<const void *>(kernel);
}
#endif

// For a kernel template over an element type and a width.
#define FLOAT_ENTRY(kernel, dtype, wide)                                                           \
    ((wide)                 ? entry(kernel<float, WEIR_CUDA_WIDTH>)                                \
     : (dtype) == WEIR_F32  ? entry(kernel<float, 1>)                                              \
     : (dtype) == WEIR_F64  ? entry(kernel<double, 1>)                                             \
     : (dtype) == WEIR_BF16 ? entry(kernel<__nv_bfloat16, 1>)                                      \
                            : entry(kernel<__half, 1>))

// For one over an element type alone.
#define NARROW_ENTRY(kernel, dtype)                                                                \
    ((dtype) == WEIR_F32    ? entry(kernel<float>)                                                 \
     : (dtype) == WEIR_F64  ? entry(kernel<double>)                                                \
     : (dtype) == WEIR_BF16 ? entry(kernel<__nv_bfloat16>)                                         \
                            : entry(kernel<__half>))

// For one that moves bits, and so serves every dtype.
#define BITS_ENTRY(kernel, bytes, wide)                                                            \
    ((wide)         ? entry(kernel<uint32_t, WEIR_CUDA_WIDTH>)                                     \
     : (bytes) == 8 ? entry(kernel<uint64_t, 1>)                                                   \
     : (bytes) == 4 ? entry(kernel<uint32_t, 1>)                                                   \
     : (bytes) == 2 ? entry(kernel<uint16_t, 1>)                                                   \
                    : entry(kernel<uint8_t, 1>))

// The type that arithmetic on a T is done in.
template <typename T> struct Arithmetic { using type = float; };
template <> struct Arithmetic<double> { using type = double; };
template <typename T> using Real = typename Arithmetic<T>::type;

template <typename T, int W> struct alignas(sizeof(T) * W) Pack { T at[W]; };
template <typename T, int W> using Values = Pack<Real<T>, W>;

template <typename T, int W> INLINE Values<T, W> splat(Real<T> value) {
    Values<T, W> values;
    EACH_LANE(lane, W)
    values.at[lane] = value;
    return values;
}

// For both, `index` is a multiple of W.
template <typename T, int W> INLINE Values<T, W> load(const void *data, uint32_t index) {
    Pack<T, W> stored = *reinterpret_cast<const Pack<T, W> *>(static_cast<const T *>(data) + index);
    Values<T, W> values;
    EACH_LANE(lane, W)
    values.at[lane] = static_cast<Real<T>>(stored.at[lane]);
    return values;
}

template <typename T, int W> INLINE void store(void *data, uint32_t index, Values<T, W> values) {
    Pack<T, W> stored;
    EACH_LANE(lane, W)
    stored.at[lane] = static_cast<T>(values.at[lane]);
    *reinterpret_cast<Pack<T, W> *>(static_cast<T *>(data) + index) = stored;
}

// The values that a function gives for each lane.
template <typename T, int W, typename Function> INLINE Values<T, W> by_lane(Function function) {
    Values<T, W> values;
    EACH_LANE(lane, W)
    values.at[lane] = function(lane);
    return values;
}

// Splits off the innermost coordinate.
INLINE uint32_t take(uint32_t &index, const weir_cuda_axis &axis) {
    uint32_t whole = index;
    index = weir_cuda_divide(&axis, whole);
    return whole - index * axis.extent;
}

INLINE uint32_t thread_index() {
    return blockIdx.x * WEIR_CUDA_BLOCK + threadIdx.x;
}

INLINE uint32_t place(const weir_cuda_walk &walk, uint32_t index) {
    uint32_t offset = 0;
    int32_t last = walk.count - 1;
#pragma unroll 1
    for (int32_t i = 0; i < last; i++) {
        const weir_cuda_axis &axis = walk.axes[i];
        uint32_t quotient = weir_cuda_divide(&axis, index);
        offset += (index - quotient * axis.extent) * axis.stride;
        index = quotient;
    }
    return offset + index * walk.axes[last].stride;
}

// Unlike fmax, it keeps a NaN: hiding one would hide the fault that made it.
template <typename R> INLINE R larger(R a, R b) {
    return a > b || a != a ? a : b;
}

#endif
