#include "core/plan/checks/contents.h"

#include "core/plan/checks/checks.h"

// Beyond this many inputs of a slice, only their sizes are added up.
#define MOST_COMPARED_IN_PAIRS 64

weir_use weir_use_of(const weir_register *reg) {
    return (weir_use){reg->value, reg->placement, reg->sbp};
}

static bool lie_alike(weir_use a, weir_use b) {
    return a.placement == b.placement && weir_same_sbp(a.sbp, b.sbp);
}

static weir_use as_made(const weir_job *job, weir_id value) {
    return (weir_use){value, job->values.at[value].placement, job->values.at[value].sbp};
}

int64_t weir_ways(const weir_job *job, weir_use use, weir_spread spread) {
    const weir_placement *placement = &job->placements.at[use.placement];
    int64_t count = 1;
    for (int32_t axis = 0; axis < placement->mesh_ndim; axis++)
        count *= use.sbp.along[axis] == spread ? placement->mesh[axis] : 1;
    return count;
}

bool weir_keeps_terms(const weir_job *job, weir_use from, weir_use to) {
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

static bool is_first_term(const weir_job *job, weir_use use, int32_t rank) {
    const weir_placement *placement = &job->placements.at[use.placement];
    return weir_piece_holds_value(placement, use.sbp, weir_placement_index(placement, rank));
}

// A tensor that is made partial from how its op left it is all in the first term; the rest are
// zero.
static bool may_take_all(const weir_job *job, weir_use from, weir_use to, int32_t rank) {
    return weir_ways(job, to, WEIR_PARTIAL) == 1 ||
           (lie_alike(from, as_made(job, from.value)) && is_first_term(job, to, rank));
}

bool weir_piece_serves(const weir_job *job, weir_use has, weir_use needs, int32_t rank) {
    weir_region held, needed;
    return lie_alike(has, needs) ||
           (find_piece(job, has, rank, &held) && find_piece(job, needs, rank, &needed) &&
            weir_same_region(&held, &needed) && weir_keeps_terms(job, has, needs) &&
            (weir_keeps_terms(job, needs, has) || may_take_all(job, has, needs, rank)));
}

const weir_register *weir_sender_of(const weir_plan *plan, const weir_register *reg) {
    const weir_task *task =
        reg->producer.task == WEIR_NONE ? NULL : &plan->tasks.at[reg->producer.task];
    if (!task || task->kind != WEIR_TASK_RECEIVE || task->meeting == WEIR_NONE)
        return NULL;
    WEIR_EACH (const weir_id, member, plan->meetings.at[task->meeting].members) {
        const weir_register *sent = weir_first_operand(plan, plan->tasks.at[*member].inputs);
        if (sent)
            return sent;
    }
    return NULL;
}

static bool find_region(const weir_plan *plan, const weir_register *reg, weir_region *out) {
    weir_error *error = weir_register_region(plan, reg, out);
    bool found = !error;
    weir_error_free(error);
    return found;
}

bool weir_holds_own_piece(const weir_plan *plan, const weir_register *reg) {
    const weir_job *job = plan->job;
    const weir_register *sent = reg->value == WEIR_NONE ? NULL : weir_sender_of(plan, reg);
    weir_region held, piece;
    return !sent ||
           (find_region(plan, reg, &held) && find_piece(job, weir_use_of(reg), reg->rank, &piece) &&
            weir_same_region(&held, &piece) &&
            weir_ways(job, weir_use_of(sent), WEIR_PARTIAL) == 1 &&
            may_take_all(job, weir_use_of(sent), weir_use_of(reg), reg->rank));
}

// The register whose piece this one is, or is a part of.
static const weir_register *origin_of(const weir_plan *plan, const weir_register *reg) {
    return weir_holds_own_piece(plan, reg) ? reg : weir_sender_of(plan, reg);
}

// Numbers the terms of a partial tensor.
static int32_t term_of(const weir_job *job, const weir_register *reg) {
    const weir_placement *placement = &job->placements.at[reg->placement];
    int32_t at[WEIR_MAX_MESH_AXES], index = weir_placement_index(placement, reg->rank);
    weir_mesh_coordinates(placement, index == WEIR_NONE ? 0 : index, at);
    for (int32_t axis = 0; axis < placement->mesh_ndim; axis++)
        at[axis] *= reg->sbp.along[axis] == WEIR_PARTIAL;
    return weir_mesh_index(placement, at);
}

static const weir_register *operand(const weir_plan *plan, const weir_task_form *form,
                                    int32_t index) {
    return &plan->registers.at[form->operands.at[index]];
}

// Whether the inputs lie alike, and cover the result once with each of their terms.
static bool covers(const weir_plan *plan, const weir_task_form *form, const weir_region *result) {
    weir_use source = weir_use_of(origin_of(plan, operand(plan, form, 0)));
    weir_region parts[MOST_COMPARED_IN_PAIRS], part, shared;
    int32_t terms[MOST_COMPARED_IN_PAIRS], kept = 0;
    double elements = 0;
    for (int32_t i = 0; i < form->input_count; i++) {
        const weir_register *reg = operand(plan, form, i), *origin = origin_of(plan, reg);
        if (!lie_alike(weir_use_of(origin), source) || !lie_alike(weir_use_of(reg), source) ||
            !find_region(plan, reg, &shared))
            return false;
        if (!weir_region_intersect(&shared, result, &part))
            continue;
        elements += (double)weir_meta_elements(&part.meta);
        int32_t term = term_of(plan->job, origin);
        for (int32_t k = 0; k < kept; k++)
            if (terms[k] == term && weir_region_intersect(&parts[k], &part, &shared))
                return false;
        if (kept < MOST_COMPARED_IN_PAIRS) {
            parts[kept] = part;
            terms[kept++] = term;
        }
    }
    return elements == (double)weir_ways(plan->job, source, WEIR_PARTIAL) *
                           (double)weir_meta_elements(&result->meta);
}

// Whether each rank can go from the one to the other alone, with its own piece and term.
static bool is_local_step(const weir_job *job, weir_use from, weir_use to, int32_t rank) {
    const weir_placement *placement = &job->placements.at[to.placement];
    weir_use made = as_made(job, to.value);
    int32_t at[WEIR_MAX_MESH_AXES], changed = 0;
    if (from.placement != to.placement || made.placement != to.placement)
        return false;
    weir_mesh_coordinates(placement, weir_placement_index(placement, rank), at);
    for (int32_t axis = 0; axis < placement->mesh_ndim; axis++) {
        weir_spread old = from.sbp.along[axis], next = to.sbp.along[axis];
        if (old == next || placement->mesh[axis] == 1)
            continue;
        if (changed++ || weir_collective_for(old, next) ||
            (next == WEIR_PARTIAL &&
             (old != made.sbp.along[axis] || (old == WEIR_BROADCAST && at[axis] > 0))))
            return false;
    }
    return true;
}

bool weir_slice_is_complete(const weir_plan *plan, const weir_task_form *form) {
    const weir_job *job = plan->job;
    const weir_register *result = operand(plan, form, form->input_count);
    weir_use to = weir_use_of(result);
    weir_region region, held;
    if (!find_region(plan, result, &region) || weir_meta_elements(&region.meta) == 0)
        return true;
    if (form->input_count == 0)
        return !is_first_term(job, to, result->rank) && !lie_alike(to, as_made(job, to.value));
    const weir_register *first = operand(plan, form, 0);
    weir_use from = weir_use_of(first);
    // A piece that is padded with zeros must fit inside the result, and any other must hold it.
    if (form->input_count == 1 && weir_holds_own_piece(plan, first) &&
        is_local_step(job, from, to, result->rank) && find_region(plan, first, &held)) {
        weir_region shared;
        return weir_region_intersect(&held, &region, &shared) &&
               weir_same_region(&shared, weir_keeps_terms(job, to, from) ? &region : &held);
    }
    return may_take_all(job, from, to, result->rank) && covers(plan, form, &region);
}
