// Elements whose dtype is known only at run time, for ops that are too rare to have a kernel for
// each.
#ifndef WEIR_KERNELS_CUDA_GPU_NUMBER_CUH
#define WEIR_KERNELS_CUDA_GPU_NUMBER_CUH

#include "kernels/cuda/gpu/common.cuh"

// An element goes both as a real and as an integer, since neither holds all values of the other.
struct Number {
    double real;
    int64_t integer;
};

INLINE Number of_real(double value) {
    const double limit = 0x1p63;
    return {value, value != value    ? 0
                   : value >= limit  ? INT64_MAX
                   : value <= -limit ? INT64_MIN
                                     : int64_t(value)};
}

INLINE Number of_integer(int64_t value) {
    return {double(value), value};
}

INLINE bool is_float(weir_dtype dtype) {
    return dtype == WEIR_F32 || dtype == WEIR_F64 || dtype == WEIR_F16 || dtype == WEIR_BF16;
}

template <typename T> INLINE T &element(const void *data, uint32_t index) {
    return static_cast<T *>(const_cast<void *>(data))[index];
}

INLINE Number load_number(weir_dtype dtype, const void *data, uint32_t i) {
    switch (dtype) {
    case WEIR_F32: return of_real(element<float>(data, i));
    case WEIR_F64: return of_real(element<double>(data, i));
    case WEIR_F16: return of_real(float(element<__half>(data, i)));
    case WEIR_BF16: return of_real(float(element<__nv_bfloat16>(data, i)));
    case WEIR_I64: return of_integer(element<int64_t>(data, i));
    case WEIR_I32: return of_integer(element<int32_t>(data, i));
    case WEIR_U8: return of_integer(element<uint8_t>(data, i));
    default: return of_integer(element<uint8_t>(data, i) != 0);
    }
}

INLINE void store_number(weir_dtype dtype, void *data, uint32_t i, Number value) {
    switch (dtype) {
    case WEIR_F32: element<float>(data, i) = float(value.real); break;
    case WEIR_F64: element<double>(data, i) = value.real; break;
    case WEIR_F16: element<__half>(data, i) = __double2half(value.real); break;
    case WEIR_BF16: element<__nv_bfloat16>(data, i) = __double2bfloat16(value.real); break;
    case WEIR_I64: element<int64_t>(data, i) = value.integer; break;
    case WEIR_I32: element<int32_t>(data, i) = int32_t(value.integer); break;
    case WEIR_U8: element<uint8_t>(data, i) = uint8_t(value.integer); break;
    default: element<uint8_t>(data, i) = value.real != 0; break;
    }
}

#endif
