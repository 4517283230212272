// Follows SBPs through the plan. A register of the right shape may still hold the wrong thing, such
// as one term of a sum, and nothing at run time would notice.
#include "core/plan/checks/checks.h"
#include "core/plan/checks/contents.h"

// A task takes a tensor that lies one way as if it lay another.
typedef struct {
    const weir_task *task; // NULL if there is no such mistake
    const weir_register *reg;
    weir_use has, needs;
    bool writes; // the register is the task's output, and so has `needs`
} misreading;

// Whether `value` is `source`, or that moved elsewhere by to_global.
static bool is_same_tensor(const weir_job *job, weir_id value, weir_id source) {
    while (value != source) {
        const weir_node *node = &job->nodes.at[job->values.at[value].producer];
        if (node->op->placing != WEIR_PLACED || node->inputs.count != 1)
            return false;
        value = node->inputs.at[0];
    }
    return true;
}

static bool compare(const weir_plan *plan, misreading *doubt) {
    return doubt->has.value == WEIR_NONE || doubt->needs.value == WEIR_NONE ||
           (is_same_tensor(plan->job, doubt->needs.value, doubt->has.value) &&
            weir_piece_serves(plan->job, doubt->has, doubt->needs, doubt->task->rank));
}

static const weir_register *operand(const weir_plan *plan, const weir_task_form *form,
                                    int32_t index) {
    return &plan->registers.at[form->operands.at[index]];
}

static misreading follow_op(const weir_plan *plan, const weir_task *task,
                            const weir_task_form *form) {
    for (int32_t i = 0; i < form->operands.count; i++) {
        const weir_register *reg = operand(plan, form, i);
        misreading doubt =
            i < form->input_count
                ? (misreading){task, reg, weir_use_of(reg), form->kernel.inputs[i]}
                : (misreading){task, reg, form->kernel.outputs[i - form->input_count],
                               weir_use_of(reg), true};
        if (!compare(plan, &doubt))
            return doubt;
    }
    return (misreading){0};
}

static misreading follow_slice(const weir_plan *plan, const weir_task *task,
                               const weir_task_form *form) {
    const weir_register *result = operand(plan, form, form->input_count);
    misreading doubt = {task, result, weir_use_of(result), weir_use_of(result), true};
    for (int32_t i = 0; i < form->input_count; i++) {
        doubt.has = weir_use_of(operand(plan, form, i));
        if (doubt.has.value != result->value)
            return (misreading){task, operand(plan, form, i), doubt.has, doubt.needs};
    }
    return weir_slice_is_complete(plan, form) ? (misreading){0} : doubt;
}

static misreading follow(const weir_plan *plan, const weir_task *task, const weir_task_form *form) {
    if (task->kind == WEIR_TASK_SLICE)
        return follow_slice(plan, task, form);
    for (int32_t i = 0; i < form->input_count; i++) {
        const weir_register *reg = operand(plan, form, i);
        if (!weir_holds_own_piece(plan, reg))
            return (misreading){task, reg, weir_use_of(weir_sender_of(plan, reg)),
                                weir_use_of(reg)};
    }
    if (task->kind == WEIR_TASK_COMPUTE || task->kind == WEIR_TASK_INPUT ||
        task->kind == WEIR_TASK_OUTPUT)
        return follow_op(plan, task, form);
    // A relayout or a collective gives each tensor that it takes.
    for (int32_t i = 0; i < form->input_count && form->input_count + i < form->operands.count;
         i++) {
        const weir_register *reg = operand(plan, form, i);
        misreading doubt = {task, reg, weir_use_of(reg),
                            weir_use_of(operand(plan, form, form->input_count + i))};
        if (task->kind == WEIR_TASK_RELAYOUT ? !compare(plan, &doubt)
                                             : doubt.has.value != doubt.needs.value)
            return doubt;
    }
    return (misreading){0};
}

// The first variable, of which ranks hold copies, that the task's results reach without passing
// through a sum or a gather, which would make the ranks agree again. WEIR_NONE if there is none.
static weir_error *find_drifting_variable(weir_arena *arena, const weir_plan *plan,
                                          const weir_task *task, weir_id *out) {
    const weir_job *job = plan->job;
    bool *differs = NULL;
    WEIR_ALLOC(arena, differs, job->values.count);
    WEIR_EACH (const weir_edge, edge, task->outputs) {
        const weir_register *reg = &plan->registers.at[edge->reg];
        if (weir_register_is_operand(reg) && reg->value != WEIR_NONE)
            differs[reg->value] = weir_ways(job, weir_use_of(reg), WEIR_BROADCAST) > 1;
    }
    *out = WEIR_NONE;
    WEIR_EACH (const weir_node, node, job->nodes) {
        bool reached = false;
        WEIR_EACH (const weir_id, input, node->inputs)
            reached |= differs[*input];
        WEIR_EACH (const weir_id, id, node->outputs) {
            const weir_value *value = &job->values.at[*id];
            differs[*id] |= reached && weir_ways(job, (weir_use){*id, value->placement, value->sbp},
                                                 WEIR_BROADCAST) > 1;
            if (differs[*id] && *out == WEIR_NONE)
                *out = value->replaces;
        }
    }
    return NULL;
}

static const char *use_text(weir_arena *arena, const weir_job *job, weir_use use) {
    const weir_placement *placement = &job->placements.at[use.placement];
    if (placement->self)
        return weir_arena_printf(arena, "`%s`", job->values.at[use.value].name);
    return weir_arena_printf(arena, "`%s` as %s on %s", job->values.at[use.value].name,
                             weir_sbp_label(use.sbp, placement->mesh_ndim).chars,
                             weir_placement_label(placement).chars);
}

static void tell_mistake(weir_text *text, const weir_job *job, const misreading *found,
                         weir_finding *out) {
    const char *task = found->task->name;
    weir_text_printf(text, "on ");
    weir_text_ranks(text, out->culprit_ranks.at, out->culprit_ranks.count);
    weir_text_printf(text, ", `%s` %s `%s`", task, found->writes ? "writes" : "reads",
                     found->reg->name);
    out->fix = "Give the task the register that its op needs, or compile the job again.";
    if (!is_same_tensor(job, found->needs.value, found->has.value)) {
        weir_text_printf(text, ", which takes %s for %s", out->actual, out->expected);
    } else if (!weir_keeps_terms(job, found->has, found->needs)) {
        weir_text_printf(text, " while it is still partial, so each rank works on its own term and "
                               "not on their sum");
        out->fix = "Reduce it first, and read the result; or compile the job again.";
    } else if (!weir_keeps_terms(job, found->needs, found->has)) {
        weir_text_printf(text, " whole as one term of a sum, so it is counted more than once");
        out->fix =
            "Bring it in on one rank only, or reduce the sum first; or compile the job again.";
    } else {
        weir_text_printf(text, ", which does not hold just that part of the tensor that is needed");
    }
}

static weir_error *report(weir_arena *arena, const weir_plan *plan, const misreading *found,
                          weir_finding *out) {
    const weir_job *job = plan->job;
    weir_id variable = WEIR_NONE;
    WEIR_TRY(find_drifting_variable(arena, plan, found->task, &variable));
    weir_point_at_task(arena, plan, found->task, out);
    out->step = 0;
    out->tensor = job->values.at[found->has.value].name;
    WEIR_NEED(out->expected = use_text(arena, job, found->needs));
    WEIR_NEED(out->actual = use_text(arena, job, found->has));
    weir_text text = {0};
    if (!is_same_tensor(job, found->needs.value, found->has.value)) {
        out->kind = "invalid-plan";
        weir_text_printf(&text, "The plan does not compute its job: ");
    } else if (variable != WEIR_NONE) {
        out->kind = "replica-divergence";
        weir_text_printf(&text,
                         "`%s` is declared broadcast, but its copies would differ after step 0: ",
                         job->values.at[variable].name);
    } else {
        out->kind = "layout-dependent-result";
        weir_text_printf(&text, "The result would differ from that of one rank: ");
    }
    tell_mistake(&text, job, found, out);
    return weir_text_sentence(&text, arena, &out->summary);
}

// Takes the reason over. What can be checked but not run is no fault.
static weir_error *note_invalid(weir_arena *arena, const weir_plan *plan, int32_t rank,
                                const weir_task *task, weir_error *reason, weir_finding *out) {
    weir_error *error = weir_invalid_plan(plan, rank, task, reason);
    if (!weir_error_finding(error) && weir_error_code(error) != WEIR_UNSUPPORTED)
        return error;
    weir_error *failure =
        weir_error_finding(error) ? weir_finding_copy(arena, weir_error_finding(error), out) : NULL;
    weir_error_free(error);
    return failure;
}

static weir_error *examine(const weir_plan *plan, const weir_task *task, misreading *out) {
    weir_arena arena = {0};
    weir_task_form form;
    weir_error *error = weir_verify_task(&arena, plan, task, &form);
    *out = error ? (misreading){0} : follow(plan, task, &form);
    weir_arena_free(&arena);
    return error;
}

weir_error *weir_check_operands(weir_arena *arena, const weir_plan *plan, weir_finding *out) {
    if (!weir_plan_has_own_job(plan))
        return NULL;
    misreading first = {0}, found;
    WEIR_EACH (const weir_task, task, plan->tasks) {
        if (first.task && !weir_same_text(task->name, first.task->name))
            continue;
        WEIR_TRY(note_invalid(arena, plan, task->rank, task, examine(plan, task, &found), out));
        if (out->kind)
            return NULL;
        first = first.task ? first : found;
        if (found.task)
            WEIR_TRY(weir_finding_blame(arena, out, task->rank));
    }
    if (first.task)
        return report(arena, plan, &first, out);
    int32_t rank = WEIR_NONE;
    weir_error *error = weir_verify_frame(plan, &rank);
    return note_invalid(arena, plan, rank, NULL, error, out);
}
