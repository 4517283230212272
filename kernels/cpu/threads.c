#include "kernels/cpu/threads.h"

#include "kernels/cpu/loops.h"

// A thread is worth waking for this many elements.
#define GRAIN 16384

int64_t cpu_count_parts(int32_t threads, int64_t items, int64_t elements) {
    return cpu_max(1, cpu_min(cpu_min(threads, items), elements / GRAIN));
}

void cpu_run_parts(int32_t threads, int64_t parts, int64_t items, cpu_part_body *body,
                   const void *context) {
    if (parts == 1) {
        body(context, (cpu_part){0, 0, items});
        return;
    }
    // The team keeps its size when there are fewer parts, since libgomp ends idle members.
#pragma omp parallel for num_threads(threads) schedule(static, 1)
    for (int64_t index = 0; index < parts; index++)
        body(context, cpu_part_of(items, 1, parts, index));
}

cpu_part cpu_part_of(int64_t extent, int64_t unit, int64_t parts, int64_t index) {
    int64_t units = cpu_ceil_div(extent, unit);
    return (cpu_part){index, units * index / parts * unit,
                      cpu_min(extent, units * (index + 1) / parts * unit)};
}

int64_t cpu_even_block(int64_t extent, int64_t most, int64_t unit) {
    return cpu_round_up(cpu_ceil_div(extent, cpu_ceil_div(extent, cpu_max(most, unit))), unit);
}

int64_t cpu_largest_part(int64_t extent, int64_t unit, int64_t parts) {
    return cpu_ceil_div(cpu_ceil_div(extent, unit), parts) * unit;
}

cpu_grid cpu_cheapest_grid(int32_t threads, int64_t most_down, int64_t most_across,
                           cpu_grid_cost *cost, const void *context) {
    cpu_grid best = {1, 1};
    for (int64_t down = 1; down <= cpu_min(threads, most_down); down++) {
        int64_t across = cpu_min(threads / down, most_across);
        if (cost(context, down, across) < cost(context, best.down, best.across))
            best = (cpu_grid){down, across};
    }
    return best;
}
