// The memory that each rank's registers hold in the course of one step. A slot is in use from when
// its producer begins until its last consumer ends. The steps before and after are left out.
#ifndef WEIR_ANALYSIS_MEMORY_H
#define WEIR_ANALYSIS_MEMORY_H

#include "analysis/step.h"

// What is in use from this moment on.
typedef struct {
    int64_t time_ns; // never less than the one before
    int64_t bytes;
    int32_t applied; // the replay's position in the step
} weir_memory_sample;

typedef struct {
    weir_id reg;
    int64_t slots, bytes; // in use
} weir_live_register;

typedef struct {
    int64_t variable_bytes;               // always in use, and not counted in the samples
    WEIR_VEC(weir_memory_sample) samples; // one for each change; none if it has no data
    weir_memory_sample peak;              // the first of the highest
    weir_id peak_task;                    // whose beginning made it, or WEIR_NONE
    WEIR_VEC(weir_live_register) alive;   // at the peak, the largest first
} weir_rank_memory;

// Fills an array in the arena that has one entry for each rank of the step's plan.
WEIR_MUST_USE weir_error *weir_step_memory(weir_arena *arena, const weir_step *step,
                                           weir_rank_memory **out);

#endif
