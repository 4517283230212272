// Vectors of the instruction set in hand. The build defines SIMD_SET as its name, LANES, and
// VECTORS: how many make a panel, such that a tile's sums fill three quarters of the registers.
#ifndef WEIR_KERNELS_CPU_SIMD_VECTOR_H
#define WEIR_KERNELS_CPU_SIMD_VECTOR_H

#include "kernels/cpu/loops.h"
#include "kernels/cpu/simd/simd.h"

#define PANEL ((int64_t)LANES * VECTORS)

#define JOIN_EXPANDED(prefix, set) prefix##set
#define JOIN(prefix, set) JOIN_EXPANDED(prefix, set)
#define QUOTE_EXPANDED(set) #set
#define QUOTE(set) QUOTE_EXPANDED(set)

// A short loop over an array of vectors, which stays in registers only if it is unrolled.
#define UNROLLED _Pragma("GCC unroll 16") for

typedef float vector __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t vector_mask __attribute__((vector_size(LANES * sizeof(float))));
typedef float loose_vector __attribute__((vector_size(LANES * sizeof(float)), aligned(4)));

CPU_INLINE vector load(const float *from) {
    return *(const loose_vector *)from;
}

CPU_INLINE void store(float *to, vector value) {
    *(loose_vector *)to = value;
}

// These two are out of line, so that their calls do not push a loop's vectors out of registers.
__attribute__((noinline, cold, unused)) static vector load_part(const float *from, int64_t count) {
    vector value = {0};
    memcpy(&value, from, (size_t)count * sizeof *from);
    return value;
}

__attribute__((noinline, cold, unused)) static void store_part(float *to, vector value,
                                                               int64_t count) {
    memcpy(to, &value, (size_t)count * sizeof *to);
}

// At most `count` lanes; the others are zero.
CPU_INLINE vector load_some(const float *from, int64_t count) {
    return count >= LANES ? load(from) : load_part(from, count);
}

CPU_INLINE void store_some(float *to, vector value, int64_t count) {
    if (count >= LANES)
        store(to, value);
    else
        store_part(to, value, count);
}

CPU_INLINE vector replaced(vector value, vector_mask where, float by) {
    return (vector)(((vector_mask)value & ~where) | ((vector_mask)(by - (vector){0}) & where));
}

// In these three, NaN fails the comparison, and so passes through.
CPU_INLINE vector at_least(vector value, float low) {
    return replaced(value, value < low, low);
}

CPU_INLINE vector at_most(vector value, float high) {
    return replaced(value, value > high, high);
}

CPU_INLINE vector gated(vector value, vector gate) {
    return replaced(value, gate <= 0, 0);
}

CPU_INLINE void store_finished(const cpu_finish *finish, float *out, int64_t offset, int64_t column,
                               vector sums, int64_t count) {
    if (finish->bias)
        sums += load_some(finish->bias + column, count);
    if (finish->addend)
        sums += load_some(finish->addend + offset, count);
    if (finish->gate)
        sums = gated(sums, load_some(finish->gate + offset, count));
    if (finish->clamps)
        sums = at_most(at_least(sums, finish->low), finish->high);
    store_some(out + offset, sums, count);
}

#define ZIP_2(from) (from), (from) + LANES, (from) + 1, (from) + 1 + LANES
#define ZIP_4(from) ZIP_2(from), ZIP_2((from) + 2)
#define ZIP_8(from) ZIP_4(from), ZIP_4((from) + 4)
#if LANES == 16
#define ZIP ZIP_8
#elif LANES == 8
#define ZIP ZIP_4
#else
#define ZIP ZIP_2
#endif

// Each round interleaves the first half of the rows with the second.
CPU_INLINE void transpose_square(vector rows[LANES]) {
    UNROLLED(int round = 0; round < __builtin_ctz(LANES); round++) {
        vector zipped[LANES];
        UNROLLED(int64_t i = 0; i < LANES / 2; i++) {
            zipped[2 * i] = __builtin_shufflevector(rows[i], rows[i + LANES / 2], ZIP(0));
            zipped[2 * i + 1] =
                __builtin_shufflevector(rows[i], rows[i + LANES / 2], ZIP(LANES / 2));
        }
        UNROLLED(int i = 0; i < LANES; i++) {
            rows[i] = zipped[i];
        }
    }
}

#endif
