// Threads and vectors for the backend's own loops.
#ifndef WEIR_KERNELS_CPU_LOOPS_H
#define WEIR_KERNELS_CPU_LOOPS_H

#include <stdint.h>
#include <string.h>

// Compiles a function for each vector width and picks one at load time.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define CPU_VECTORIZED __attribute__((target_clones("avx2", "default")))
#else
#define CPU_VECTORIZED
#endif
// For what a CPU_VECTORIZED function calls, which would otherwise get the narrowest vectors.
#define CPU_INLINE static inline __attribute__((always_inline))

// A thread is worth waking for this many elements.
#define CPU_GRAIN 16384

typedef void cpu_range_body(const void *context, int64_t begin, int64_t end);

// Shares [0, items) among at most `threads` threads, in one contiguous range each. `elements` is
// the size of the whole work; a small one stays on the calling thread and never enters OpenMP.
static inline void cpu_parallel(int32_t threads, int64_t items, int64_t elements,
                                cpu_range_body *body, const void *context) {
    if (threads == 1 || items == 1 || elements / CPU_GRAIN < 2) {
        body(context, 0, items);
        return;
    }
    int64_t parts = elements / CPU_GRAIN < threads ? elements / CPU_GRAIN : threads;
    // The team keeps its size when there are fewer parts, since libgomp ends idle members.
#pragma omp parallel for num_threads(threads) schedule(static, 1)
    for (int64_t part = 0; part < parts; part++)
        body(context, items * part / parts, items * (part + 1) / parts);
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
    return series * low * high;
}

#endif
