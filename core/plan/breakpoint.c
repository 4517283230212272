#include "core/plan/breakpoint.h"

static bool runs_ops(const weir_task *task) {
    return task->kind == WEIR_TASK_COMPUTE || task->kind == WEIR_TASK_INPUT ||
           task->kind == WEIR_TASK_OUTPUT;
}

static bool applies(const weir_breakpoint *point, const weir_plan *plan, weir_id id, int64_t step) {
    const weir_task *task = &plan->tasks.at[id];
    bool has_node = point->node == WEIR_NONE;
    WEIR_EACH (const weir_id, node, task->nodes)
        has_node |= *node == point->node && runs_ops(task);
    return has_node && (point->task == WEIR_NONE || point->task == id) &&
           (point->rank == WEIR_NONE || point->rank == task->rank) &&
           (point->step < 0 || point->step == step);
}

int32_t weir_break_before(weir_breakpoints list, const weir_plan *plan, weir_id task, int64_t step,
                          bool first_of_step) {
    WEIR_EACH (const weir_breakpoint, point, list) {
        bool step_alone = point->step >= 0 && point->node == WEIR_NONE &&
                          point->task == WEIR_NONE && point->rank == WEIR_NONE;
        bool eligible = point->kind == WEIR_BREAK_BEFORE ? first_of_step || !step_alone
                                                         : point->kind == WEIR_BREAK_BEFORE_OP &&
                                                               runs_ops(&plan->tasks.at[task]);
        if (eligible && applies(point, plan, task, step))
            return (int32_t)(point - list.at);
    }
    return WEIR_NONE;
}

int32_t weir_break_after(weir_breakpoints list, weir_break_kind kind, const weir_plan *plan,
                         weir_id task, int64_t step) {
    WEIR_EACH (const weir_breakpoint, point, list)
        if (point->kind == kind && applies(point, plan, task, step))
            return (int32_t)(point - list.at);
    return WEIR_NONE;
}
