// Follows SBPs through the plan. A register of the right shape may still hold the wrong thing, such
// as one term of a sum, and nothing at run time would notice.
#include "core/plan/checks/checks.h"
#include "core/plan/runnable.h"

// A task takes a tensor that lies one way as if it lay another.
typedef struct {
    const weir_task *task; // NULL if there is no such mistake
    const weir_register *reg;
    weir_use has, needs;
    bool writes; // the register is the task's output, and so has `needs`
} misreading;

static weir_use use_of(const weir_register *reg) {
    return (weir_use){reg->value, reg->placement, reg->sbp};
}

// The product of the mesh's extents along which the SBP is this.
static int64_t ways(const weir_job *job, weir_use use, weir_spread spread) {
    const weir_placement *placement = &job->placements.at[use.placement];
    int64_t count = 1;
    for (int32_t axis = 0; axis < placement->mesh_ndim; axis++)
        count *= use.sbp.along[axis] == spread ? placement->mesh[axis] : 1;
    return count;
}

// Whether `to` is partial wherever `from` is, so that its terms are still kept apart.
static bool keeps_terms(const weir_job *job, weir_use from, weir_use to) {
    const weir_placement *placement = &job->placements.at[from.placement];
    for (int32_t axis = 0; axis < placement->mesh_ndim; axis++)
        if (from.sbp.along[axis] == WEIR_PARTIAL && placement->mesh[axis] > 1 &&
            (to.placement != from.placement || to.sbp.along[axis] != WEIR_PARTIAL))
            return false;
    return true;
}

static bool find_piece(const weir_job *job, weir_use use, int32_t rank, weir_region *out) {
    const weir_placement *placement = &job->placements.at[use.placement];
    int32_t index = weir_placement_index(placement, rank);
    weir_meta whole = weir_micro_meta(job, use.value);
    if (index == WEIR_NONE || !weir_sbp_fits(&whole, placement, use.sbp))
        return false;
    *out = weir_piece(&whole, placement, use.sbp, index);
    return true;
}

// Whether the rank's piece under `has` serves as its piece under `needs`. A whole tensor may stand
// for the first term of a partial one, where that is made from it and the other terms are zero.
static bool serves(const weir_job *job, weir_use has, weir_use needs, int32_t rank) {
    if (has.placement == needs.placement && weir_same_sbp(has.sbp, needs.sbp))
        return true;
    weir_region held, needed;
    if (!find_piece(job, has, rank, &held) || !find_piece(job, needs, rank, &needed) ||
        !weir_same_region(&held, &needed) || !keeps_terms(job, has, needs))
        return false;
    const weir_value *value = &job->values.at[has.value];
    const weir_placement *placement = &job->placements.at[needs.placement];
    return keeps_terms(job, needs, has) ||
           (has.placement == value->placement && weir_same_sbp(has.sbp, value->sbp) &&
            weir_piece_holds_value(placement, needs.sbp, weir_placement_index(placement, rank)));
}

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
            serves(plan->job, doubt->has, doubt->needs, doubt->task->rank));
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
                ? (misreading){task, reg, use_of(reg), form->kernel.inputs[i]}
                : (misreading){task, reg, form->kernel.outputs[i - form->input_count], use_of(reg),
                               true};
        if (!compare(plan, &doubt))
            return doubt;
    }
    return (misreading){0};
}

// A slice that ends a sum must have been given every term.
static misreading follow_slice(const weir_plan *plan, const weir_task *task,
                               const weir_task_form *form) {
    const weir_register *result = operand(plan, form, form->input_count);
    misreading doubt = {task, .needs = use_of(result)};
    double elements = 0;
    for (int32_t i = 0; i < form->input_count; i++) {
        doubt.reg = operand(plan, form, i);
        doubt.has = use_of(doubt.reg);
        if (doubt.has.value != result->value)
            return doubt;
        elements += (double)weir_meta_elements(&doubt.reg->meta);
    }
    if (!doubt.reg || keeps_terms(plan->job, doubt.has, doubt.needs) ||
        elements >= (double)ways(plan->job, doubt.has, WEIR_PARTIAL) *
                        (double)weir_meta_elements(&result->meta))
        return (misreading){0};
    return doubt;
}

static misreading follow_receive(const weir_plan *plan, const weir_task *task,
                                 const weir_register *reg) {
    WEIR_EACH (const weir_id, member, plan->meetings.at[task->meeting].members) {
        const weir_register *sent = weir_first_operand(plan, plan->tasks.at[*member].inputs);
        if (sent && !keeps_terms(plan->job, use_of(sent), use_of(reg)))
            return (misreading){task, reg, use_of(sent), use_of(reg), true};
    }
    return (misreading){0};
}

static misreading follow(const weir_plan *plan, const weir_task *task, const weir_task_form *form) {
    if (form->kernel.inputs || form->kernel.outputs)
        return follow_op(plan, task, form);
    if (task->kind == WEIR_TASK_SLICE)
        return follow_slice(plan, task, form);
    if (task->kind == WEIR_TASK_RECEIVE)
        return follow_receive(plan, task, operand(plan, form, 0));
    // A relayout or a collective gives each tensor that it takes.
    for (int32_t i = 0; i < form->input_count && form->input_count + i < form->operands.count;
         i++) {
        const weir_register *reg = operand(plan, form, i);
        misreading doubt = {task, reg, use_of(reg),
                            use_of(operand(plan, form, form->input_count + i))};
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
            differs[reg->value] = ways(job, use_of(reg), WEIR_BROADCAST) > 1;
    }
    *out = WEIR_NONE;
    WEIR_EACH (const weir_node, node, job->nodes) {
        bool reached = false;
        WEIR_EACH (const weir_id, input, node->inputs)
            reached |= differs[*input];
        WEIR_EACH (const weir_id, id, node->outputs) {
            const weir_value *value = &job->values.at[*id];
            differs[*id] |= reached && ways(job, (weir_use){*id, value->placement, value->sbp},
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
    } else if (!keeps_terms(job, found->has, found->needs)) {
        weir_text_printf(text, " while it is still partial, so each rank works on its own term and "
                               "not on their sum");
        out->fix = "Reduce it first, and read the result; or compile the job again.";
    } else if (!keeps_terms(job, found->needs, found->has)) {
        weir_text_printf(text, " whole as one term of a sum, so it is counted more than once");
        out->fix =
            "Bring it in on one rank only, or reduce the sum first; or compile the job again.";
    } else {
        weir_text_printf(text, ", which holds another part of the tensor than is needed");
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
