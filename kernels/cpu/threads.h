// Sharing work among a queue's threads. Who does what depends on the sizes and the thread count
// alone, never on timing, so sums are the same in every run.
#ifndef WEIR_KERNELS_CPU_THREADS_H
#define WEIR_KERNELS_CPU_THREADS_H

#include <stdint.h>

// One thread's share of the items: begin to end - 1.
typedef struct {
    int64_t index, begin, end;
} cpu_part;

typedef void cpu_part_body(const void *context, cpu_part part);

// Into how many parts work on that many elements is worth cutting: from 1 to `threads`.
int64_t cpu_count_parts(int32_t threads, int64_t items, int64_t elements);
// Cuts [0, items) into `parts`. A single one stays on the calling thread and never enters OpenMP.
void cpu_run_parts(int32_t threads, int64_t parts, int64_t items, cpu_part_body *body,
                   const void *context);

static inline void cpu_parallel(int32_t threads, int64_t items, int64_t elements,
                                cpu_part_body *body, const void *context) {
    int64_t parts = threads == 1 ? 1 : cpu_count_parts(threads, items, elements);
    if (parts == 1)
        body(context, (cpu_part){0, 0, items});
    else
        cpu_run_parts(threads, parts, items, body, context);
}

// Part `index` of [0, extent), cut at multiples of `unit`.
cpu_part cpu_part_of(int64_t extent, int64_t unit, int64_t parts, int64_t index);
int64_t cpu_largest_part(int64_t extent, int64_t unit, int64_t parts);
// The size of the fewest equal blocks, multiples of `unit`, that cover `extent` with about `most`
// in each.
int64_t cpu_even_block(int64_t extent, int64_t most, int64_t unit);

// Into how many parts threads cut two axes.
typedef struct {
    int64_t down, across;
} cpu_grid;

typedef double cpu_grid_cost(const void *context, int64_t down, int64_t across);

cpu_grid cpu_cheapest_grid(int32_t threads, int64_t most_down, int64_t most_across,
                           cpu_grid_cost *cost, const void *context);

#endif
