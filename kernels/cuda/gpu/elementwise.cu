// Chains of elementwise steps, and casts.
#include "kernels/cuda/gpu/steps.cuh"

template <typename T, int W> KERNEL map(PARAMS(weir_cuda_map_params) p) {
    uint32_t index = thread_index() * W;
    if (index < p.count)
        store<T, W>(p.y, index, apply_steps<T, W>(p.steps, index, fetch<T, W>(p.x, index)));
}

const void *weir_cuda_map_entry(weir_dtype dtype, bool wide) {
    return FLOAT_ENTRY(map, dtype, wide);
}

template <typename T> INLINE T &element(const void *data, uint32_t index) {
    return static_cast<T *>(const_cast<void *>(data))[index];
}

INLINE int64_t truncated(double value) {
    const double limit = 0x1p63;
    if (value != value)
        return 0;
    return value >= limit ? INT64_MAX : value <= -limit ? INT64_MIN : int64_t(value);
}

// An element goes both as a real and as an integer, since neither holds all values of the other.
KERNEL cast(PARAMS(weir_cuda_cast_params) p) {
    uint32_t i = thread_index();
    if (i >= p.count)
        return;
    double real = 0;
    int64_t integer = 0;
    switch (p.from) {
    case WEIR_F32: integer = truncated(real = element<float>(p.x, i)); break;
    case WEIR_F64: integer = truncated(real = element<double>(p.x, i)); break;
    case WEIR_F16: integer = truncated(real = float(element<__half>(p.x, i))); break;
    case WEIR_BF16: integer = truncated(real = float(element<__nv_bfloat16>(p.x, i))); break;
    case WEIR_I64: real = double(integer = element<int64_t>(p.x, i)); break;
    case WEIR_I32: real = double(integer = element<int32_t>(p.x, i)); break;
    case WEIR_U8: real = double(integer = element<uint8_t>(p.x, i)); break;
    default: real = double(integer = element<uint8_t>(p.x, i) != 0); break;
    }
    switch (p.to) {
    case WEIR_F32: element<float>(p.y, i) = float(real); break;
    case WEIR_F64: element<double>(p.y, i) = real; break;
    case WEIR_F16: element<__half>(p.y, i) = __double2half(real); break;
    case WEIR_BF16: element<__nv_bfloat16>(p.y, i) = __double2bfloat16(real); break;
    case WEIR_I64: element<int64_t>(p.y, i) = integer; break;
    case WEIR_I32: element<int32_t>(p.y, i) = int32_t(integer); break;
    case WEIR_U8: element<uint8_t>(p.y, i) = uint8_t(integer); break;
    default: element<uint8_t>(p.y, i) = real != 0; break;
    }
}

const void *weir_cuda_cast_entry(void) {
    return entry(cast);
}
