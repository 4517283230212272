// Spreads a job of local tensors over several ranks.
#ifndef WEIR_CORE_PASSES_PARALLEL_H
#define WEIR_CORE_PASSES_PARALLEL_H

#include "core/job/job.h"

typedef enum {
    WEIR_NOT_PARALLEL,
    // Every rank has all the variables and a share of axis 0 of each input that is long enough.
    WEIR_DATA_PARALLEL,
    // Each rank has a stretch of the ops, of about equal work, cut where little data crosses.
    WEIR_PIPELINE_PARALLEL,
} weir_parallelism;

// Makes a new job with the same names, and its inputs, outputs and variables in the same order.
WEIR_MUST_USE weir_error *weir_parallelize(const weir_job *job, weir_parallelism kind,
                                           int32_t rank_count, weir_job **out);

#endif
