// A task's operands are its registers that hold tensors, inputs first.
#ifndef WEIR_CORE_PLAN_OPERANDS_H
#define WEIR_CORE_PLAN_OPERANDS_H

#include "core/plan/plan.h"

static inline int32_t weir_count_operands(const weir_plan *plan, weir_edges edges) {
    int32_t count = 0;
    WEIR_EACH (const weir_edge, edge, edges)
        count += weir_register_is_operand(&plan->registers.at[edge->reg]);
    return count;
}

// WEIR_NONE past the last.
static inline weir_id weir_task_operand(const weir_plan *plan, const weir_task *task,
                                        int32_t index) {
    for (int32_t i = 0; i < task->inputs.count + task->outputs.count; i++) {
        weir_id reg = i < task->inputs.count ? task->inputs.at[i].reg
                                             : task->outputs.at[i - task->inputs.count].reg;
        if (weir_register_is_operand(&plan->registers.at[reg]) && index-- == 0)
            return reg;
    }
    return WEIR_NONE;
}

#endif
