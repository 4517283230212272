// A summary of a tensor's values. docs/values.md defines the checksum.
#ifndef WEIR_CORE_PLAN_STATS_H
#define WEIR_CORE_PLAN_STATS_H

#include <math.h>

#include "core/plan/layout.h"

// The same in every layout, but for the rounding of `sum`.
typedef struct {
    double min, max, sum; // of the finite elements
    int64_t elements, zeros;
    int64_t nans, positive_infinities, negative_infinities;
    uint64_t checksum; // of the elements' bits and their row-major positions
} weir_stats;

#define WEIR_EMPTY_STATS ((weir_stats){.min = INFINITY, .max = -INFINITY})

static inline int64_t weir_stats_non_finite(const weir_stats *stats) {
    return stats->nans + stats->positive_infinities + stats->negative_infinities;
}

// NaN if no element is finite.
double weir_stats_mean(const weir_stats *stats);
void weir_stats_merge(weir_stats *into, const weir_stats *part);

// Of a tensor in host memory.
weir_stats weir_stats_of(const weir_meta *meta, weir_layout layout, const void *data);
// For threads to share the work: a tensor is this many chunks, whose stats merge into its own.
int64_t weir_stats_chunks(const weir_meta *meta, weir_layout layout);
weir_stats weir_stats_of_chunks(const weir_meta *meta, weir_layout layout, const void *data,
                                int64_t first, int64_t end);

#endif
