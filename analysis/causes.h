// What held each firing of a step, from which timing.c draws its conclusions.
#ifndef WEIR_ANALYSIS_CAUSES_H
#define WEIR_ANALYSIS_CAUSES_H

#include "analysis/timing.h"

typedef struct {
    // The firing whose end let this one begin, or whose beginning did if `after_beginning`.
    int32_t after;
    bool after_beginning;
    int32_t last_in;   // of its meeting; itself if it is in none, or nobody came later
    int64_t waited_ns; // for that one
} weir_cause;

// Fills the waits of a timing whose step and spans are set, and an array with a cause for each
// firing. Raises each rank's `rested_ns` to when it ended the step before.
WEIR_MUST_USE weir_error *weir_find_causes(weir_trace *trace, weir_arena *arena, int32_t graph,
                                           weir_timing *timing, int64_t *rested_ns,
                                           weir_cause **out);

#endif
