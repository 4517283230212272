// What a lens shows of one step, worked out from a trace. It belongs to no picture, so it can be
// made on another thread.
#ifndef WEIR_VIZ_MEASURES_H
#define WEIR_VIZ_MEASURES_H

#include "store/trace.h"

// What boxes are coloured by.
typedef enum {
    WEIR_LENS_KIND,
    WEIR_LENS_PLACEMENT,
    WEIR_LENS_TIME,       // working, without waiting for peers
    WEIR_LENS_WAIT,       // for tokens, slots and peers
    WEIR_LENS_MEMORY,     // held at each rank's peak
    WEIR_LENS_NON_FINITE, // elements
    WEIR_LENS_COUNT,
} weir_lens_kind;

// Arrays that were not asked for are NULL.
typedef struct {
    const weir_plan *plan;
    weir_lens_kind kind;
    int64_t step;
    double *tasks, *registers; // an amount for each
    bool *critical;            // for each task: whether it is on the critical path
    int64_t critical_ns;
    bool estimated;      // nothing was run
    const char *absence; // why there are no amounts, or NULL
} weir_measures;

static inline bool weir_lens_has_amounts(weir_lens_kind kind) {
    return kind >= WEIR_LENS_TIME;
}

// Fills `measures`, whose kind and step are set. The graph must have a plan.
WEIR_MUST_USE weir_error *weir_measure(weir_trace *trace, weir_arena *arena, int32_t graph,
                                       bool critical_path, weir_measures *measures);

#endif
