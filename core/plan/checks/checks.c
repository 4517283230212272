#include "core/plan/checks/checks.h"

bool weir_plan_has_own_job(const weir_plan *plan) {
    weir_error *refusal = weir_job_check_runnable(plan->job);
    bool runnable = !refusal;
    weir_error_free(refusal);
    WEIR_EACH (const weir_value, value, plan->job->values)
        runnable &= weir_meta_known(&value->meta);
    return runnable && plan->job->nodes.count > 0;
}

const weir_register *weir_next_operand(const weir_plan *plan, weir_edges edges, int32_t *next) {
    while (*next < edges.count) {
        const weir_register *reg = &plan->registers.at[edges.at[(*next)++].reg];
        if (weir_register_is_operand(reg))
            return reg;
    }
    return NULL;
}

const weir_register *weir_first_operand(const weir_plan *plan, weir_edges edges) {
    return weir_next_operand(plan, edges, &(int32_t){0});
}

weir_edges weir_carried(const weir_plan *plan, const weir_task *task) {
    return weir_first_operand(plan, task->inputs) ? task->inputs : task->outputs;
}

void weir_begin_meeting_finding(weir_arena *arena, const weir_plan *plan, const weir_task *member,
                                const char *kind, weir_finding *out, weir_text *summary) {
    const weir_meeting *meeting = &plan->meetings.at[member->meeting];
    const weir_register *reg = weir_first_operand(plan, weir_carried(plan, member));
    out->kind = kind;
    out->step = 0;
    weir_point_at_task(arena, plan, member, out);
    if (reg && reg->value != WEIR_NONE)
        out->tensor = plan->job->values.at[reg->value].name;
    weir_text_printf(summary, "Step 0, %s `%s`: ", meeting->type, meeting->name);
}
