// Proves a plan free of deadlock for every step, or says where it blocks and how to mend it.
//
// The proof is about one plan, given that every rank makes the same calls. What callers do is
// judged at run time, by the watchdog.
#ifndef WEIR_CORE_PLAN_CHECK_H
#define WEIR_CORE_PLAN_CHECK_H

#include "core/plan/waits.h"

// Appends a finding, in the arena, unless the plan is live, the members of its meetings agree, its
// memory is shared safely and, if its job can run, its tasks compute that job.
WEIR_MUST_USE weir_error *weir_plan_check(weir_arena *arena, const weir_plan *plan,
                                          weir_findings *findings);

typedef struct {
    int64_t bytes; // 0: there is no limit
    int64_t taken; // of those, by other graphs
} weir_memory_limit;

// checks/memory.c: appends a finding if a rank needs more than its entry of `limits`, for its
// registers, workspaces and variables and one tensor for each input and output. `pooled`: the ranks
// draw on one memory, so the limit is on all of them together.
WEIR_MUST_USE weir_error *weir_plan_check_memory(weir_arena *arena, const weir_plan *plan,
                                                 const weir_memory_limit *limits, bool pooled,
                                                 weir_findings *findings);

// checks/repair.c: the smallest change that we find to make a deadlocking plan live, confirmed by
// checking the changed plan, as a sentence in the arena. NULL if there is none, or it is live.
WEIR_MUST_USE weir_error *weir_plan_suggest_fix(weir_arena *arena, const weir_plan *plan,
                                                const char **out);
// Gives a finding about the scene that has no fix yet that of its graph's plan.
WEIR_MUST_USE weir_error *weir_scene_suggest_fix(weir_arena *arena, const weir_scene *scene,
                                                 weir_finding *finding);

#endif
