// Compares two jobs or two runs. docs/values.md gives the method.
#ifndef WEIR_API_DIFF_H
#define WEIR_API_DIFF_H

#include "analysis/diagnose.h"
#include "analysis/job_diff.h"

typedef struct {
    const char *graph; // by default the first that both have, or the only one of each
    // The largest difference that counts as rounding, as a share of the tensor's largest magnitude.
    // 0: by the dtype.
    double tolerance;
    int64_t first_step;
} weir_diff_params;

typedef struct {
    int32_t graphs[2]; // which were compared, in each trace
    weir_job_diff jobs;
    bool same_layout; // in placements, SBPs and micro-batches
    // At most one finding, the first difference: `expected` is about the first trace, and `op` and
    // `tensor` are names in the second. Warnings say what could not be compared.
    weir_diagnosis diagnosis;
    int64_t steps;       // whose tensors were compared
    const char *summary; // a sentence on what was compared, and how
} weir_difference;

// The traces are as weir_inspect gives them. With recorded values this re-executes both runs, which
// takes as long as they did. The results are in the arena.
WEIR_MUST_USE weir_error *weir_diff(weir_arena *arena, weir_trace *first, weir_trace *second,
                                    const weir_diff_params *params, weir_difference *out);

#endif
