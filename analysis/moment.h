// A place for the time cursor, which can be named before its step's events are read.
#ifndef WEIR_ANALYSIS_MOMENT_H
#define WEIR_ANALYSIS_MOMENT_H

#include "analysis/replay.h"

typedef enum {
    WEIR_AFTER_EVENTS, // `applied` of them; INT32_MAX is the end of the step
    WEIR_AFTER_SHARE,  // of the step's events
    // Just after `task` began, in `micro_batch` and at `time_ns` unless those are -1. With no such
    // firing: past the events until one is later than `time_ns`, or with none at the end.
    WEIR_AT_FIRING,
    // Just after the first or the last event of `rank`, or of any if that is -1; the last leaves
    // out `applied` at the end. With no such event, at the far end of the step.
    WEIR_AT_FIRST_EVENT,
    WEIR_AT_LAST_EVENT,
} weir_moment_kind;

typedef struct {
    int64_t step; // it is clamped to the run
    int32_t applied;
    weir_moment_kind kind;
    double share;
    int64_t time_ns;
    weir_id task;
    int32_t micro_batch, rank;
} weir_moment;

weir_moment weir_moment_at_time(int64_t step, int64_t time_ns);
// How many events lie before it. The replay must be in its step.
int32_t weir_moment_find(const weir_moment *moment, const weir_replay *replay);
WEIR_MUST_USE weir_error *weir_replay_go(weir_replay *replay, weir_moment to);
// One event on or back from where the replay is, among those of the rank unless that is -1. The
// start of a step is the same moment as the end of the one before, and is passed over.
weir_moment weir_moment_beside(const weir_replay *replay, bool forwards, int32_t rank);

int64_t weir_event_time(const weir_replay_event *event);

#endif
