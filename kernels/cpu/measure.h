// The backend's `measure`: the core's pass over a tensor, shared among the queue's threads.
#ifndef WEIR_KERNELS_CPU_MEASURE_H
#define WEIR_KERNELS_CPU_MEASURE_H

#include "core/plan/backend.h"

weir_error *cpu_measure(weir_queue *queue, const weir_meta *meta, weir_layout layout,
                        const void *data, weir_stats *out);

#endif
