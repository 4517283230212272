// Moves through a graph's recorded firings, forwards and backwards, and gives the machine's state
// at each moment. An event is a firing's beginning or its end.
//
// The order is by step, then by cause and effect, which come from the tokens; clocks only choose
// among events that are all possible. Going back retraces going forward exactly. Memory and the
// cost of a seek follow the size of one step, not the length of the run.
#ifndef WEIR_ANALYSIS_REPLAY_H
#define WEIR_ANALYSIS_REPLAY_H

#include "core/plan/machine.h"
#include "store/trace.h"

typedef struct weir_replay weir_replay;

typedef struct {
    bool ends; // otherwise it begins
    weir_id task;
    int32_t micro_batch;
    int64_t start_ns, end_ns; // of the firing; end_ns is -1 if it never ended
    // The firing, or its end, fell in a gap of the trace. It must have happened, but its times are
    // a guess.
    bool inferred;
    bool breaks_rule; // it was recorded, but no order of the step's events makes it possible
} weir_replay_event;

typedef struct {
    int64_t step;
    const weir_replay_event *events; // of this step, in order; valid until the next move
    int32_t event_count;
    int32_t applied; // how many of them have happened
} weir_replay_position;

// Starts before the first event. The graph must have a plan. The replay uses the trace, which must
// outlive it, from the thread that moves it.
WEIR_MUST_USE weir_error *weir_replay_open(weir_trace *trace, int32_t graph, weir_replay **out);
// The same, at the start of a step, which is clamped.
WEIR_MUST_USE weir_error *weir_replay_open_at(weir_trace *trace, int32_t graph, int64_t step,
                                              weir_replay **out);
void weir_replay_close(weir_replay *replay);
// Each takes the other's position, without reading. They must be of the same graph of one file.
void weir_replay_exchange(weir_replay *a, weir_replay *b);
// Call it after weir_trace_refresh has changed the trace. It keeps its position where it can.
WEIR_MUST_USE weir_error *weir_replay_refresh(weir_replay *replay);

// 0, unless the trace kept only its last steps.
int64_t weir_replay_first_step(const weir_replay *replay);
// The number after the last step to visit. Those are the steps begun, and one more, with no events,
// if a finding is about the step after them (a refused call, a call that blocked). At least 1.
int64_t weir_replay_steps(const weir_replay *replay);
weir_replay_position weir_replay_where(const weir_replay *replay);
const weir_machine *weir_replay_machine(const weir_replay *replay);

// Both arguments are clamped, so INT32_MAX is the end of a step.
WEIR_MUST_USE weir_error *weir_replay_seek(weir_replay *replay, int64_t step, int32_t applied);

#endif
