// Bringing patches into the cache a little at a time, between the rounds of a product's sum. A
// burst of fetches would stall the sum.
#ifndef WEIR_KERNELS_CPU_SIMD_FETCH_H
#define WEIR_KERNELS_CPU_SIMD_FETCH_H

#include "kernels/cpu/simd/vector.h"

// In floats: a cache line, and what is fetched at once.
#define LINE 16
#define STRETCH 64
#define NEVER INT64_MAX

typedef struct {
    cpu_patch patches[4];
    int64_t count, stretches;
    int64_t period, burst; // every so many rounds, so many stretches
    int64_t due;           // the rounds until `fetcher_advance`, which the caller counts down
    // What is fetched next.
    const cpu_patch *patch;
    const float *at, *row_end;
    int64_t rows_left;
} fetcher;

CPU_INLINE void fetcher_clear(fetcher *from) {
    from->count = from->stretches = 0;
}

CPU_INLINE void fetcher_add(fetcher *from, cpu_patch patch) {
    if (patch.rows <= 0 || patch.width <= 0)
        return;
    from->patches[from->count++] = patch;
    from->stretches += patch.rows * cpu_ceil_div(patch.width, STRETCH);
}

// Sets the slowest even pace that is through within `rounds`.
CPU_INLINE void fetcher_pace(fetcher *from, int64_t rounds) {
    bool idle = from->stretches == 0 || rounds == 0;
    from->period = idle ? NEVER : cpu_max(1, rounds / from->stretches);
    from->burst = idle ? 0 : cpu_ceil_div(from->stretches, rounds);
}

CPU_INLINE void fetcher_enter(fetcher *from, const cpu_patch *patch) {
    from->patch = patch;
    from->at = patch->at;
    from->row_end = patch->at + patch->width;
    from->rows_left = patch->rows;
}

CPU_INLINE void fetcher_start(fetcher *from) {
    from->due = from->count > 0 ? 1 : NEVER;
    if (from->count > 0)
        fetcher_enter(from, from->patches);
}

// Returns the next `due`.
CPU_INLINE int64_t fetcher_advance(fetcher *from) {
    int64_t burst = from->burst;
    do {
        UNROLLED(int64_t line = 0; line < STRETCH; line += LINE) {
            __builtin_prefetch(from->at + line, 0, 2);
        }
        from->at += STRETCH;
        if (from->at < from->row_end)
            continue;
        if (--from->rows_left > 0) {
            from->row_end += from->patch->stride;
            from->at = from->row_end - from->patch->width;
        } else if (from->patch + 1 < from->patches + from->count) {
            fetcher_enter(from, from->patch + 1);
        } else {
            return NEVER;
        }
    } while (--burst > 0);
    return from->period;
}

#endif
