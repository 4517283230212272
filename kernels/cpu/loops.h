// Vectors and arithmetic for the backend's own loops.
#ifndef WEIR_KERNELS_CPU_LOOPS_H
#define WEIR_KERNELS_CPU_LOOPS_H

#include <stdint.h>
#include <string.h>

// Compiles a function for each vector width and picks one at load time.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define CPU_VECTORIZED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define CPU_VECTORIZED
#endif
// For what a CPU_VECTORIZED function calls, which would otherwise get the narrowest vectors.
#define CPU_INLINE static inline __attribute__((always_inline))

static inline int64_t cpu_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t cpu_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t cpu_ceil_div(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

static inline int64_t cpu_round_up(int64_t a, int64_t unit) {
    return cpu_ceil_div(a, unit) * unit;
}

CPU_INLINE double cpu_sum(const float *in, int64_t count) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < count; i++)
        sum += in[i];
    return sum;
}

// e^x to within two ulps, in a form that vectorizes. NaN stays NaN.
CPU_INLINE float cpu_exp(float x) {
    x = x < -104.0F ? -104.0F : x;
    x = x > 89.0F ? 89.0F : x;
    // x = n ln 2 + r. Adding 1.5 * 2^23 rounds to an integer, which lands in the low bits.
    float shifted = x * 1.44269504F + 12582912.0F;
    float n = shifted - 12582912.0F;
    float r = x - n * 0.693359375F + n * 2.12194440e-4F;
    float tail = 1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720 + r * (1.0F / 5040)));
    float series = 1.0F + (r + r * r * (0.5F + r * (1.0F / 6 + r * tail)));
    // 2^n in two factors, so that each is a normal number even where the product is not.
    uint32_t bits;
    memcpy(&bits, &shifted, sizeof bits);
    uint32_t biased = bits - 0x4B400000U + 2 * 127;
    uint32_t low_bits = biased / 2 << 23, high_bits = (biased - biased / 2) << 23;
    float low, high;
    memcpy(&low, &low_bits, sizeof low);
    memcpy(&high, &high_bits, sizeof high);
    // A masked score is common, and a product that underflows is slow.
    return series * low * (x == -104.0F ? 0 : high);
}

#endif
