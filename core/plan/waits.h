// Asks of a state "why can this task not fire?", and follows the answers to a cycle, a queue that
// nobody pops, a running task or a rank's program. The check and the watchdog both use it.
#ifndef WEIR_CORE_PLAN_WAITS_H
#define WEIR_CORE_PLAN_WAITS_H

#include "core/base/finding.h"
#include "core/plan/machine.h"

// What a rank's program is doing.
typedef enum {
    WEIR_CALLER_AWAY,       // running its own code
    WEIR_CALLER_CALLING,    // blocked in a call of `graph`
    WEIR_CALLER_WAITING,    // blocked until one of its calls has finished
    WEIR_CALLER_CONFERRING, // blocked in something that all ranks do together, such as compiling
    WEIR_CALLER_CLOSED,
} weir_caller_state;

// A rank's calls of one graph. A number is the program's own for a step, or -1 if it gave none.
typedef struct {
    int64_t retired;                // not 0 once the graph is destroyed, so that none will follow
    int64_t next_step, next_number; // of the oldest that is unfinished; the step is -1 if none is
    int64_t last_number;            // of the latest
} weir_calls;

typedef struct {
    weir_caller_state state;
    int32_t graph; // an index into the scene's machines, as `oldest` is; or WEIR_NONE
    // The graph of the rank's oldest unfinished call. Its calls of other graphs wait for that one.
    int32_t oldest;
    int64_t conferences; // how many it has entered
    const char *purpose; // of the latest: "compiling `train`"

    // These are NULL or empty where they are not known.
    const char *conference_source, *call_source; // of the latest conference; of the oldest call
    const weir_calls *calls;                     // one for each machine
    const char *activity;                        // as the program last reported its progress
    bool advancing;                              // it goes on reporting progress
} weir_caller;

// The state of a whole run.
typedef struct {
    const weir_machine *machines;
    int32_t machine_count;
    const weir_caller *callers; // one for each rank; NULL if every rank calls for ever
    int32_t rank_count;
} weir_scene;

// A task, or with `task` WEIR_NONE the program of `rank`, and what it waits for.
typedef struct {
    int32_t graph, rank;
    weir_id task;
    int64_t step;
    bool has_need; // the firing rule holds it up, for `need`
    weir_need need;
} weir_link;

typedef enum {
    WEIR_ENDS_IN_CYCLE,
    WEIR_ENDS_IN_UNREAD_QUEUE,
    WEIR_ENDS_IN_CLOSED_RANK, // its program has finished, or has destroyed the graph
    WEIR_ENDS_IN_ABSENT_RANK, // its program is away
    WEIR_ENDS_IN_WORK,        // a task that is running or free to begin
} weir_chain_end;

typedef struct {
    WEIR_VEC(weir_link) links; // each waits for the next
    weir_chain_end end;
    int32_t cycle_start; // the link that the last waits for, in a cycle; else the last
} weir_chain;

typedef struct {
    WEIR_VEC(weir_chain) chains; // one for each root cause
    int64_t step;                // the earliest that cannot finish, or -1
    weir_ids ranks;              // all that are held up
} weir_waits;

// Follows the waits of the streams that owe the earliest unfinished step of each graph, and of
// conferring callers. The results are in the arena.
WEIR_MUST_USE weir_error *weir_follow_waits(weir_arena *arena, const weir_scene *scene,
                                            weir_waits *out);

// Whether any task could begin or end without a caller's help.
bool weir_scene_can_move(const weir_scene *scene);

// The chain that a verdict is about: what can never move outranks what is only slow. There must be
// one.
const weir_chain *weir_gravest_chain(const weir_waits *waits);

static inline const weir_link *weir_last_link(const weir_chain *chain) {
    return &chain->links.at[chain->links.count - 1];
}

// verdict/: the finding for those waits, whose chains are not empty. If the gravest ends in an
// absent rank or in work it is about a stall, of `stalled_ns`; otherwise about a deadlock.
WEIR_MUST_USE weir_error *weir_judge_waits(weir_arena *arena, const weir_scene *scene,
                                           const weir_waits *waits, int64_t stalled_ns,
                                           weir_finding *out);
// What to say of the same stall should it end. weir_stall_ended completes it once it has.
WEIR_MUST_USE weir_error *weir_foresee_stall_end(weir_arena *arena, const weir_scene *scene,
                                                 const weir_waits *waits, weir_finding *out);
WEIR_MUST_USE weir_error *weir_stall_ended(weir_arena *arena, int64_t stalled_ns,
                                           weir_finding *foreseen);

#endif
