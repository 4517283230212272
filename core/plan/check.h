// Proves a plan free of deadlock for every step, or says where it blocks and how to mend it.
//
// The proof is about one plan, given that every rank makes the same calls. What callers do is
// judged at run time, by the watchdog.
#ifndef WEIR_CORE_PLAN_CHECK_H
#define WEIR_CORE_PLAN_CHECK_H

#include "core/plan/waits.h"

// Appends a finding unless the plan is live and its memory is shared safely. It is in the arena.
WEIR_MUST_USE weir_error *weir_plan_check(weir_arena *arena, const weir_plan *plan,
                                          weir_findings *findings);

// reuse.c: appends a finding if a task of a live plan overwrites a register that is still needed.
WEIR_MUST_USE weir_error *weir_plan_check_reuse(weir_arena *arena, const weir_plan *plan,
                                                weir_findings *findings);

// repair.c: the smallest change that we find to make a deadlocking plan live, confirmed by
// checking the changed plan, as a sentence in the arena. NULL if there is none, or it is live.
WEIR_MUST_USE weir_error *weir_plan_suggest_fix(weir_arena *arena, const weir_plan *plan,
                                                const char **out);

#endif
