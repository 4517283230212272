// A collective's members and its type follow from the change of SBP that it makes.
#include <string.h>

#include "core/plan/checks/checks.h"
#include "core/plan/spec.h"

typedef struct {
    weir_arena *arena;
    const weir_plan *plan;
    const weir_meeting *meeting;
    weir_finding *out;
} grouping;

static const weir_task *member(const grouping *work, int32_t index) {
    return &work->plan->tasks.at[work->meeting->members.at[index]];
}

static weir_error *report(const grouping *work, const char *kind, weir_text *reason,
                          const char *fix) {
    const char *why = weir_text_finish(reason, work->arena);
    WEIR_NEED(why);
    weir_text text = {0};
    work->out->fix = fix;
    weir_begin_meeting_finding(work->arena, work->plan, member(work, 0), kind, work->out, &text);
    weir_text_printf(&text, "%s", why);
    return weir_text_sentence(&text, work->arena, &work->out->summary);
}

// The root is the one rank that holds the tensor.
static weir_error *check_root(const grouping *work) {
    const weir_job *job = work->plan->job;
    for (int32_t i = 0; i < work->meeting->members.count; i++) {
        const weir_task *task = member(work, i);
        const weir_register *reg = weir_first_operand(work->plan, weir_carried(work->plan, task));
        if (!reg || reg->value == WEIR_NONE)
            return NULL;
        const weir_ids *holders = &job->placements.at[job->values.at[reg->value].placement].ranks;
        bool sends = weir_first_operand(work->plan, task->inputs);
        if (holders->count == 0 || sends == (holders->at[0] == task->rank))
            continue;
        WEIR_TRY(weir_finding_blame(work->arena, work->out, task->rank));
        weir_text text = {0};
        weir_text_printf(&text, "its root is rank %d, which holds the tensor, but rank %d %s",
                         holders->at[0], task->rank, sends ? "sends" : "does not send");
        return report(work, "collective-args", &text, "Use one root on every rank.");
    }
    return NULL;
}

// The one mesh axis along which the two differ, or -1.
static int32_t changed_axis(const weir_register *from, const weir_register *to) {
    int32_t found = -1;
    for (int32_t axis = 0; axis < WEIR_MAX_MESH_AXES; axis++)
        if (from->sbp.along[axis] != to->sbp.along[axis]) {
            if (found >= 0)
                return -1;
            found = axis;
        }
    return from->placement == to->placement ? found : -1;
}

static weir_error *check_members(const grouping *work, const weir_placement *placement,
                                 int32_t axis, int32_t index) {
    int32_t at[WEIR_MAX_MESH_AXES], count = work->meeting->members.count, next = 0;
    weir_ids absent = {0}, strangers = {0};
    weir_mesh_coordinates(placement, index, at);
    for (at[axis] = 0; at[axis] <= placement->mesh[axis]; at[axis]++) {
        int32_t rank = at[axis] == placement->mesh[axis]
                           ? INT32_MAX
                           : placement->ranks.at[weir_mesh_index(placement, at)];
        for (; next < count && member(work, next)->rank < rank; next++)
            WEIR_PUSH(work->arena, strangers, member(work, next)->rank);
        if (next < count && member(work, next)->rank == rank)
            next++;
        else if (rank != INT32_MAX)
            WEIR_PUSH(work->arena, absent, rank);
    }
    if (absent.count == 0 && strangers.count == 0)
        return NULL;
    weir_text text = {0};
    work->out->culprit_ranks = strangers.count > 0 ? strangers : absent;
    weir_text_subject(&text, work->out->culprit_ranks, "holds", "hold");
    if (strangers.count > 0) {
        weir_text_printf(&text, " no piece of what rank %d's group exchanges",
                         member(work, 0)->rank);
        return report(work, "collective-args", &text, "List the same members on every rank.");
    }
    weir_text_printf(&text, " a piece that it needs, and never enter%s it",
                     absent.count == 1 ? "s" : "");
    return report(work, "skipped-collective", &text,
                  "Give every rank of the group its part in the collective, even one that does not "
                  "use the result.");
}

weir_error *weir_check_group(weir_arena *arena, const weir_plan *plan, const weir_meeting *meeting,
                             weir_finding *out) {
    grouping work = {arena, plan, meeting, out};
    if (strcmp(meeting->type, WEIR_BROADCAST_MEETING) == 0)
        return check_root(&work);
    const weir_task *first = member(&work, 0);
    const weir_register *from = NULL, *to = NULL;
    for (int32_t input = 0, output = 0; !out->kind &&
                                        (from = weir_next_operand(plan, first->inputs, &input)) &&
                                        (to = weir_next_operand(plan, first->outputs, &output));) {
        const weir_placement *placement = &plan->job->placements.at[from->placement];
        int32_t axis = changed_axis(from, to), index = weir_placement_index(placement, first->rank);
        if (placement->self || index == WEIR_NONE || axis >= placement->mesh_ndim)
            return NULL;
        const char *needed =
            axis < 0 ? NULL : weir_collective_for(from->sbp.along[axis], to->sbp.along[axis]);
        if (weir_same_text(needed, meeting->type)) {
            WEIR_TRY(check_members(&work, placement, axis, index));
            continue;
        }
        out->expected = needed ? needed : "no collective";
        out->actual = meeting->type;
        weir_text text = {0};
        weir_text_printf(&text, "it is to take `%s` from %s to %s, which needs %s", from->name,
                         weir_sbp_label(from->sbp, placement->mesh_ndim).chars,
                         weir_sbp_label(to->sbp, placement->mesh_ndim).chars, out->expected);
        return report(&work, "collective-args", &text,
                      "Use the collective that the change of SBP needs, or compile the job again.");
    }
    return NULL;
}
