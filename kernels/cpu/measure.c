#include "kernels/cpu/measure.h"

#include "kernels/cpu/kernel.h"
#include "kernels/cpu/threads.h"

// Each thread's stats are merged in order, so that their sum is the same in every run.
#define MOST_PARTS 64

typedef struct {
    const weir_meta *meta;
    weir_layout layout;
    const void *data;
    weir_stats *parts;
} measuring;

static void measure_chunks(const void *context, cpu_part part) {
    const measuring *work = context;
    work->parts[part.index] =
        weir_stats_of_chunks(work->meta, work->layout, work->data, part.begin, part.end);
}

weir_error *cpu_measure(weir_queue *queue, const weir_meta *meta, weir_layout layout,
                        const void *data, weir_stats *out) {
    int32_t threads = ((const cpu_queue *)queue)->threads;
    int64_t chunks = weir_stats_chunks(meta, layout);
    int64_t count = cpu_count_parts(threads, cpu_min(chunks, MOST_PARTS), weir_meta_elements(meta));
    weir_stats parts[MOST_PARTS];
    cpu_run_parts(threads, count, chunks, measure_chunks, &(measuring){meta, layout, data, parts});
    *out = WEIR_EMPTY_STATS;
    for (int64_t i = 0; i < count; i++)
        weir_stats_merge(out, &parts[i]);
    return NULL;
}
