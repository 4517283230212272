// Following causes at a replay's cursor: what a task waits for, and what made an event possible.
#ifndef WEIR_ANALYSIS_WHY_H
#define WEIR_ANALYSIS_WHY_H

#include "analysis/replay.h"

typedef struct {
    weir_id task;
    weir_task_state state;
    weir_need need; // its task is WEIR_NONE unless this one waits for another
} weir_reason;

// Each waits for the next. The last is done, running or ready; or waits for what no task gives; or
// waits for an earlier one, in a cycle.
typedef struct {
    WEIR_VEC(weir_reason) reasons;
    int32_t cycle_start; // that earlier one, or WEIR_NONE
} weir_why;

static inline bool weir_state_waits(weir_task_state state) {
    return state == WEIR_STATE_PENDING || state == WEIR_STATE_BLOCKED;
}

WEIR_MUST_USE weir_error *weir_ask_why(weir_arena *arena, const weir_replay *replay, weir_id task,
                                       weir_why *out);

// From the task's last event before the cursor, to the event that it was the last to wait for, or
// forwards to the first that needed it. `applied` is set to the position just after that event, or
// to WEIR_NONE if this step has none.
WEIR_MUST_USE weir_error *weir_follow_cause(const weir_replay *replay, weir_id task, bool forwards,
                                            int32_t *applied);

#endif
