// How each rank stood when the recording ended, and whom it was waiting for.
#ifndef WEIR_VIZ_RANKS_STANDINGS_H
#define WEIR_VIZ_RANKS_STANDINGS_H

#include "viz/ranks/words.h"

typedef enum {
    WEIR_FATE_DEAD,
    WEIR_FATE_UNKNOWN, // it left no record, or one that is cut off
    WEIR_FATE_STUCK,   // alive, outside any collective, and not advancing
    WEIR_FATE_SLOW,
    WEIR_FATE_ODD,      // it asked for something other than its peers did
    WEIR_FATE_ABSENT,   // awaited, and the evidence cannot tell why
    WEIR_FATE_FINISHED, // it ran out of input while others wait for it
    WEIR_FATE_FAULTY,   // blamed for something that is none of these
    WEIR_FATE_DEADLOCKED,
    WEIR_FATE_WAITING,
    WEIR_FATE_RUNNING,
    WEIR_FATE_IDLE, // it waits for nothing, and nothing waits for it
} weir_fate;

typedef struct {
    weir_fate fate;
    bool blamed, awaited;
    const char *doing;  // "in all_reduce", "after matmul"; may be ""
    const char *source; // of that; may be ""
    int32_t graph;      // with `task`: what it was last in, or WEIR_NONE
    weir_id task;
    int64_t step;                      // or -1
    int64_t progress_ns, heartbeat_ns; // the last of each, or -1
} weir_standing;

// Each of `waiting` waits for each of `awaited`; with none of those, for the collective itself.
typedef struct {
    weir_ids waiting, awaited;
    weir_id column;           // of the grid, or WEIR_NONE if only a finding tells of it
    const char *what, *where; // "all_reduce #8", "group 3"
    bool in_cycle;
} weir_link;

typedef struct {
    const weir_grid *grid; // of the last steps
    bool failed;           // there is a finding that is not just a warning
    bool was_run;
    bool has_fired; // otherwise a deadlock is the check's forecast
    WEIR_VEC(weir_standing) ranks;
    WEIR_VEC(weir_link) links;
    weir_ids cycle; // the first, if there is one: ranks, each waiting for the next
} weir_standings;

// The results are in the arena, and borrow the trace's plans or imported rows.
WEIR_MUST_USE weir_error *weir_standings_read(weir_arena *arena, weir_trace *trace,
                                              const weir_findings *findings, weir_standings *out);

// "Dead", "Deadlocked"
const char *weir_fate_name(weir_fate fate);
// A sentence on what the evidence for it is.
const char *weir_fate_meaning(weir_fate fate);

#endif
