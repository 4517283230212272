#include "core/plan/check.h"

#include "core/plan/checks/checks.h"
#include "core/plan/liveness.h"

// The members of a meeting must fire equally often, or their steps would not line up.
static const weir_meeting *find_lopsided_meeting(const weir_plan *plan) {
    WEIR_EACH (const weir_meeting, meeting, plan->meetings)
        WEIR_EACH (const weir_id, member, meeting->members)
            if (plan->tasks.at[*member].firings_per_step !=
                plan->tasks.at[meeting->members.at[0]].firings_per_step)
                return meeting;
    return NULL;
}

static weir_error *check_rates(weir_arena *arena, const weir_plan *plan, weir_finding *out) {
    const weir_meeting *meeting = find_lopsided_meeting(plan);
    if (!meeting)
        return NULL;
    const weir_task *fewest = &plan->tasks.at[meeting->members.at[0]], *most = fewest;
    WEIR_EACH (const weir_id, member, meeting->members) {
        const weir_task *task = &plan->tasks.at[*member];
        fewest = task->firings_per_step < fewest->firings_per_step ? task : fewest;
        most = task->firings_per_step > most->firings_per_step ? task : most;
    }
    bool skipped = fewest->kind == WEIR_TASK_COLLECTIVE;
    WEIR_EACH (const weir_id, member, meeting->members)
        if (skipped && plan->tasks.at[*member].firings_per_step < most->firings_per_step)
            WEIR_TRY(weir_finding_blame(arena, out, plan->tasks.at[*member].rank));
    out->fix = "Fire it equally often on every rank.";
    weir_text text = {0};
    weir_begin_meeting_finding(arena, plan, fewest, skipped ? "skipped-collective" : "invalid-plan",
                               out, &text);
    weir_text_printf(&text,
                     "its ranks do not enter it equally often in a step: rank %d does %d time%s, "
                     "and rank %d %d times",
                     fewest->rank, fewest->firings_per_step, weir_plural(fewest->firings_per_step),
                     most->rank, most->firings_per_step);
    return weir_text_sentence(&text, arena, &out->summary);
}

static weir_error *check_liveness(weir_arena *arena, const weir_plan *plan, weir_finding *out) {
    weir_liveness result;
    WEIR_TRY(weir_plan_liveness(arena, plan, &result));
    if (result.fate == WEIR_LIVE)
        return NULL;
    if (result.fate == WEIR_DRIFTS) {
        out->kind = "invalid-plan";
        out->graph = plan->job->name;
        out->summary = "Tokens are made and used at different rates, so some streams fall ever "
                       "further behind the others.";
        return NULL;
    }
    weir_scene scene = {&result.machine, 1, NULL, plan->rank_count};
    WEIR_TRY(weir_judge_waits(arena, &scene, &result.waits, 0, out));
    return weir_plan_suggest_fix(arena, plan, &out->fix);
}

// One mistake may offend several, so the first that finds any has the root cause.
static weir_plan_checker *const checkers[] = {check_rates, check_liveness, weir_check_meetings,
                                              weir_check_reuse, weir_check_operands};

weir_error *weir_plan_check(weir_arena *arena, const weir_plan *plan, weir_findings *findings) {
    weir_finding finding = WEIR_BLANK_FINDING(NULL);
    weir_error *error = NULL;
    for (int32_t i = 0; i < WEIR_LENGTH(checkers) && !error && !finding.kind; i++) {
        weir_arena scratch = {0};
        error = checkers[i](&scratch, plan, &finding);
        if (!error && finding.kind)
            error = weir_findings_add(arena, findings, &finding);
        weir_arena_free(&scratch);
    }
    return error;
}
