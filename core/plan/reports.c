#include "core/plan/plan.h"

static weir_error *report_results(weir_arena *arena, const weir_plan *plan, const weir_task *task,
                                  weir_reports *reports) {
    weir_id result = WEIR_NONE;
    WEIR_EACH (const weir_edge, edge, task->outputs)
        if (weir_register_is_operand(&plan->registers.at[edge->reg]) && result == WEIR_NONE)
            result = edge->reg;
    if (result == WEIR_NONE)
        return NULL;
    for (int32_t i = 0; i + 1 < task->nodes.count; i++)
        WEIR_EACH (const weir_id, value, plan->job->nodes.at[task->nodes.at[i]].outputs)
            WEIR_PUSH(arena, *reports, (weir_report){*value, result, true});
    WEIR_EACH (const weir_edge, edge, task->outputs) {
        const weir_register *reg = &plan->registers.at[edge->reg];
        if (weir_register_is_operand(reg) && reg->value != WEIR_NONE)
            WEIR_PUSH(arena, *reports, (weir_report){reg->value, edge->reg, false});
    }
    return NULL;
}

weir_error *weir_plan_reports(weir_arena *arena, const weir_plan *plan, weir_reports **out) {
    weir_reports *reports = NULL, **of_call = NULL;
    WEIR_ALLOC(arena, reports, plan->tasks.count);
    WEIR_ALLOC(arena, of_call, plan->rank_count);
    for (weir_id id = 0; id < plan->tasks.count; id++) {
        const weir_task *task = &plan->tasks.at[id];
        if (task->kind == WEIR_TASK_CALL)
            of_call[task->rank] = &reports[id];
        else if (task->kind == WEIR_TASK_INPUT || task->kind == WEIR_TASK_COMPUTE)
            WEIR_TRY(report_results(arena, plan, task, &reports[id]));
    }
    for (weir_id id = 0; id < plan->registers.count; id++) {
        const weir_register *reg = &plan->registers.at[id];
        if (reg->kind == WEIR_REGISTER_VARIABLE && reg->value != WEIR_NONE && of_call[reg->rank])
            WEIR_PUSH(arena, *of_call[reg->rank], (weir_report){reg->value, id, false});
    }
    *out = reports;
    return NULL;
}
