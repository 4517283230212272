// How long things took in a stretch of steps, and how long they usually take.
#ifndef WEIR_ANALYSIS_FINDINGS_DURATIONS_H
#define WEIR_ANALYSIS_FINDINGS_DURATIONS_H

#include "store/trace.h"

// A series has a time for each step of the stretch, or -1 where the trace has none.
typedef struct {
    const weir_plan *plan;
    int64_t first_step;
    int32_t steps;
    int64_t *tasks;    // a series for each task: of all its firings in a step together
    int64_t *programs; // one for each rank: from the end of a step until it called the next
    int64_t *scratch;
} weir_durations;

// The last steps before `end_step`: at most `most_steps`, and no more than can be read quickly. The
// graph must have a plan.
WEIR_MUST_USE weir_error *weir_read_durations(weir_trace *trace, weir_arena *arena, int32_t graph,
                                              int64_t end_step, int32_t most_steps,
                                              weir_durations *out);
// The task's series or, with WEIR_NONE, that of the rank's program.
const int64_t *weir_series(const weir_durations *durations, int32_t rank, weir_id task);
// The median; -1 if the series is empty.
int64_t weir_usual(const weir_durations *durations, const int64_t *series);

// For a finding about a stall: how long what it waits for took in the steps before, or -1.
WEIR_MUST_USE weir_error *weir_usual_before(weir_trace *trace, const weir_finding *stall,
                                            int64_t *out);
// Adds that to its summary and as `expected`, unless it is -1.
WEIR_MUST_USE weir_error *weir_tell_usual(weir_arena *arena, int64_t usual_ns, weir_finding *stall);

#endif
