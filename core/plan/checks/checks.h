// The parts of weir_plan_check. Each leaves `out`, which comes
// blank, without a kind if it finds nothing. The finding is in the arena, and borrows the plan.
#ifndef WEIR_CORE_PLAN_CHECKS_CHECKS_H
#define WEIR_CORE_PLAN_CHECKS_CHECKS_H

#include "core/plan/blame.h"

typedef weir_error *weir_plan_checker(weir_arena *arena, const weir_plan *plan, weir_finding *out);

// meetings.c: the members of a meeting bring different things.
weir_plan_checker weir_check_meetings;
// group.c, for a collective of a plan with its own job: it has the wrong members or type.
WEIR_MUST_USE weir_error *weir_check_group(weir_arena *arena, const weir_plan *plan,
                                           const weir_meeting *meeting, weir_finding *out);
// reuse.c: a task overwrites memory that is still needed.
weir_plan_checker weir_check_reuse;
// operands.c: a task could not be loaded, or reads something else than its op needs.
weir_plan_checker weir_check_operands;

// Whether the plan is one of Weir's own, for a job that can run. Other plans, such as another
// system's, are only token machines, and their tasks need not fit any op.
bool weir_plan_has_own_job(const weir_plan *plan);
// The first of the edges' operands from index `*next` on, which it moves past that; or NULL.
const weir_register *weir_next_operand(const weir_plan *plan, weir_edges edges, int32_t *next);
const weir_register *weir_first_operand(const weir_plan *plan, weir_edges edges);
// What a member of a meeting brings, or else what it takes away.
weir_edges weir_carried(const weir_plan *plan, const weir_task *task);
// Points the finding at the member, and begins its summary with "Step 0, all_reduce `x`: ".
void weir_begin_meeting_finding(weir_arena *arena, const weir_plan *plan, const weir_task *member,
                                const char *kind, weir_finding *out, weir_text *summary);

#endif
