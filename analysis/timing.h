// Where the time of one step went: who waited for whom, and which firings decided its length.
//
// Clocks are compared only within a process. Between processes the members of a meeting are taken
// to leave it together, so the one that spent least time in it is the one that came last.
#ifndef WEIR_ANALYSIS_TIMING_H
#define WEIR_ANALYSIS_TIMING_H

#include "analysis/step.h"

// Below, a "firing" is an index into the step's firings, or WEIR_NONE.

// A stretch in which a stream stood still: before a firing, for tokens or slots from another stream
// of its rank, or within a firing, for a peer to enter the meeting.
typedef struct {
    weir_id task;
    int32_t firing;           // WEIR_NONE if it never began
    int64_t start_ns, end_ns; // end_ns is -1 if the wait had not ended when the trace did
    weir_need need;           // what it waited for; weir_need_explain words it
    int32_t releaser;         // the firing of need.task that ended the wait, if it is of this step
} weir_timed_wait;

// A send and its receive. One of the two may not have begun.
typedef struct {
    weir_id meeting;
    int32_t send, receive;
} weir_transfer;

typedef struct {
    int32_t firing;
    int64_t gap_ns;  // between the link before and its start: scheduling, and waking a thread
    int64_t work_ns; // without waiting. 0 for a member of a meeting that the path only enters by
} weir_path_link;

// A stretch in which a rank does nothing but wait in a send or a receive.
typedef struct {
    int32_t rank;
    int64_t start_ns, end_ns;
} weir_bubble;

// A moment counts once, under the first of these that applies. The rest of the span is overhead.
typedef struct {
    // From its first firing to its last, calls aside, since they run ahead. Equal if it had none.
    int64_t start_ns, end_ns;
    int64_t working_ns;
    int64_t communicating_ns; // in a meeting that all have entered
    int64_t waiting_ns;       // for other ranks, with no work free to begin
    int64_t bubble_ns;        // the part of waiting_ns that is in bubbles
    int64_t idle_before_ns;   // from its last firing of the step before: the program's own time
} weir_rank_timing;

typedef struct {
    weir_step step;
    WEIR_VEC(weir_timed_wait) waits; // stream after stream, each stream's in order
    WEIR_VEC(weir_transfer) transfers;
    // In order. It is followed back from the end of the step through whatever each firing was last
    // held by: its stream, a token, a slot, or the last to enter its meeting.
    WEIR_VEC(weir_path_link) critical_path;
    int64_t critical_ns;           // all its gaps and work
    WEIR_VEC(weir_bubble) bubbles; // rank after rank, each rank's in order
    weir_rank_timing *ranks;       // for each rank of the plan
    int64_t *task_waiting_ns;      // for each task: the sum of its waits that ended
} weir_timing;

// The graph must have a plan. In a trace of no run, step 0 is an estimate. The results are in the
// arena, and last until the trace is refreshed. The cost follows the size of one step.
WEIR_MUST_USE weir_error *weir_time_step(weir_trace *trace, weir_arena *arena, int32_t graph,
                                         int64_t step, weir_timing *out);

// The step that stands for the run: its last whole one, or else the first that the trace has.
int64_t weir_typical_step(const weir_trace_graph *graph);

#endif
