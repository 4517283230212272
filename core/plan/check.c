#include "core/plan/check.h"

#include "core/plan/liveness.h"

static weir_error *invalid(weir_arena *arena, const weir_plan *plan, const char *summary,
                           weir_findings *findings) {
    weir_finding finding = WEIR_BLANK_FINDING("invalid-plan");
    finding.graph = plan->job->name;
    WEIR_NEED(finding.summary = summary);
    return weir_findings_add(arena, findings, &finding);
}

// The members of a meeting must fire equally often, or their steps would not line up.
static const weir_meeting *find_lopsided_meeting(const weir_plan *plan) {
    WEIR_EACH (const weir_meeting, meeting, plan->meetings)
        WEIR_EACH (const weir_id, member, meeting->members)
            if (plan->tasks.at[*member].firings_per_step !=
                plan->tasks.at[meeting->members.at[0]].firings_per_step)
                return meeting;
    return NULL;
}

static weir_error *check(weir_arena *scratch, weir_arena *arena, const weir_plan *plan,
                         weir_findings *findings) {
    const weir_meeting *lopsided = find_lopsided_meeting(plan);
    if (lopsided)
        return invalid(arena, plan,
                       weir_arena_printf(scratch,
                                         "The ranks of the %s `%s` do not enter it equally often "
                                         "in a step.",
                                         lopsided->type, lopsided->name),
                       findings);
    weir_liveness result;
    WEIR_TRY(weir_plan_liveness(scratch, plan, &result));
    if (result.fate == WEIR_LIVE)
        return weir_plan_check_reuse(arena, plan, findings);
    if (result.fate == WEIR_DRIFTS)
        return invalid(arena, plan,
                       "Tokens are made and used at different rates, so some streams fall ever "
                       "further behind the others.",
                       findings);
    weir_finding finding;
    weir_scene scene = {&result.machine, 1, NULL, plan->rank_count};
    WEIR_TRY(weir_judge_waits(scratch, &scene, &result.waits, 0, &finding));
    WEIR_TRY(weir_plan_suggest_fix(scratch, plan, &finding.fix));
    return weir_findings_add(arena, findings, &finding);
}

weir_error *weir_plan_check(weir_arena *arena, const weir_plan *plan, weir_findings *findings) {
    weir_arena scratch = {0};
    weir_error *error = check(&scratch, arena, plan, findings);
    weir_arena_free(&scratch);
    return error;
}
