#include "kernels/cpu/measure.h"

#include "kernels/cpu/kernel.h"
#include "kernels/cpu/threads.h"

typedef struct {
    const weir_meta *meta;
    weir_layout layout;
    const void *data;
    weir_stats *total;
} measuring;

static void measure_chunks(const void *context, cpu_part part) {
    const measuring *work = context;
    weir_stats stats =
        weir_stats_of_chunks(work->meta, work->layout, work->data, part.begin, part.end);
#pragma omp critical(cpu_measure)
    weir_stats_merge(work->total, &stats);
}

weir_error *cpu_measure(weir_queue *queue, const weir_meta *meta, weir_layout layout,
                        const void *data, weir_stats *out) {
    *out = WEIR_EMPTY_STATS;
    cpu_parallel(((const cpu_queue *)queue)->threads, weir_stats_chunks(meta, layout),
                 weir_meta_elements(meta), measure_chunks, &(measuring){meta, layout, data, out});
    return NULL;
}
