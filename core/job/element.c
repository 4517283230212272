#include "core/job/element.h"

#include <math.h>
#include <string.h>

#include "core/base/hash.h"
#include "core/job/meta.h"

// The two 16-bit formats differ only in how they share their bits.
static int fraction_bits(weir_dtype dtype) {
    return dtype == WEIR_F16 ? 10 : 7;
}

static double from_half(uint16_t bits, int fraction) {
    int top = (1 << (15 - fraction)) - 1, bias = top / 2;
    int exponent = (bits >> fraction) & top, mantissa = bits & ((1 << fraction) - 1);
    double magnitude = 0;
    if (exponent == top)
        magnitude = mantissa ? NAN : INFINITY;
    else if (exponent == 0)
        magnitude = ldexp(mantissa, 1 - bias - fraction);
    else
        magnitude = ldexp(mantissa + (1 << fraction), exponent - bias - fraction);
    return bits >> 15 ? -magnitude : magnitude;
}

static uint16_t to_half(double value, int fraction) {
    int top = (1 << (15 - fraction)) - 1, bias = top / 2;
    int sign = signbit(value) ? 0x8000 : 0, infinity = top << fraction;
    if (isnan(value))
        return (uint16_t)(infinity | 1 << (fraction - 1));
    if (fabs(value) >= ldexp(1, bias + 1))
        return (uint16_t)(sign | infinity);
    int exponent = fabs(value) < ldexp(1, 1 - bias) ? 1 - bias : ilogb(value);
    // Rounding up carries into the exponent, and from the largest one into infinity.
    int units = (int)nearbyint(ldexp(fabs(value), fraction - exponent));
    return (uint16_t)(sign | (((exponent + bias - 1) << fraction) + units));
}

static int64_t truncate_real(double value) {
    if (isnan(value))
        return 0;
    return value >= 0x1p63 ? INT64_MAX : value <= -0x1p63 ? INT64_MIN : (int64_t)value;
}

// Through memcpy, since data straight from a file may not be aligned.
#define LOAD(variable)                                                                             \
    memcpy(&(variable), (const char *)data + index * (int64_t)sizeof(variable), sizeof(variable))
#define STORE(type, value)                                                                         \
    memcpy((char *)data + index * (int64_t)sizeof(type), &(type){(type)(value)}, sizeof(type))

static double load_float(weir_dtype dtype, const void *data, int64_t index) {
    float single = 0;
    double wide = 0;
    uint16_t half = 0;
    switch (dtype) {
    case WEIR_F32: LOAD(single); return single;
    case WEIR_F64: LOAD(wide); return wide;
    default: LOAD(half); return from_half(half, fraction_bits(dtype));
    }
}

static int64_t load_integer(weir_dtype dtype, const void *data, int64_t index) {
    int64_t wide = 0;
    int32_t narrow = 0;
    uint8_t byte = 0;
    switch (dtype) {
    case WEIR_I64: LOAD(wide); return wide;
    case WEIR_I32: LOAD(narrow); return narrow;
    default: LOAD(byte); return dtype == WEIR_BOOL ? byte != 0 : byte;
    }
}

static void store_float(weir_dtype dtype, void *data, int64_t index, double value) {
    switch (dtype) {
    case WEIR_F32: STORE(float, value); break;
    case WEIR_F64: STORE(double, value); break;
    default: STORE(uint16_t, to_half(value, fraction_bits(dtype))); break;
    }
}

static void store_integer(weir_dtype dtype, void *data, int64_t index, int64_t value) {
    switch (dtype) {
    case WEIR_I64: STORE(int64_t, value); break;
    case WEIR_I32: STORE(int32_t, value); break;
    default: STORE(uint8_t, dtype == WEIR_BOOL ? value != 0 : value); break;
    }
}

double weir_load_real(weir_dtype dtype, const void *data, int64_t index) {
    return weir_dtype_is_float(dtype) ? load_float(dtype, data, index)
                                      : (double)load_integer(dtype, data, index);
}

int64_t weir_load_int(weir_dtype dtype, const void *data, int64_t index) {
    return weir_dtype_is_float(dtype) ? truncate_real(load_float(dtype, data, index))
                                      : load_integer(dtype, data, index);
}

void weir_store_real(weir_dtype dtype, void *data, int64_t index, double value) {
    if (weir_dtype_is_float(dtype))
        store_float(dtype, data, index, value);
    else
        store_integer(dtype, data, index, dtype == WEIR_BOOL ? value != 0 : truncate_real(value));
}

void weir_store_int(weir_dtype dtype, void *data, int64_t index, int64_t value) {
    if (weir_dtype_is_float(dtype))
        store_float(dtype, data, index, (double)value);
    else
        store_integer(dtype, data, index, value);
}

void weir_fill_random(const weir_meta *meta, void *data, uint64_t seed) {
    weir_random random = {seed, 0};
    bool real = weir_dtype_is_float(meta->dtype);
    for (int64_t i = 0, count = weir_meta_elements(meta); i < count; i++)
        weir_store_real(meta->dtype, data, i,
                        real ? weir_random_unit(&random) * 2 - 1 : weir_random_below(&random, 2));
}
