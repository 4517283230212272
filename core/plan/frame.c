// A plan from a file may be wrong in ways that would make the runtime touch a tensor that the
// caller has taken back. These rules on its frame exclude that; form.c checks each task.
#include "core/plan/blame.h"
#include "core/plan/runnable.h"

weir_error *weir_invalid_plan(const weir_plan *plan, int32_t rank, const weir_task *task,
                              weir_error *reason) {
    if (task)
        reason = weir_wrap(reason, "task `%s`", task->name);
    if (weir_error_code(reason) != WEIR_INVALID)
        return reason;
    weir_arena arena = {0};
    weir_finding finding = WEIR_BLANK_FINDING("invalid-plan");
    finding.graph = plan->job->name;
    if (task)
        weir_point_at_task(&arena, plan, task, &finding);
    finding.fix = "Undo the edit, or compile the job again.";
    finding.culprit_ranks = (weir_ids){&rank, 1};
    finding.summary = weir_arena_printf(&arena, "The plan cannot run on rank %d: %s.", rank,
                                        weir_error_message(reason));
    weir_error *error = finding.summary ? weir_fail_finding(&finding) : weir_out_of_memory();
    weir_error_free(reason);
    weir_arena_free(&arena);
    return error;
}

// Whether in each step the consumer takes just what the producer puts in that step.
static bool keeps_in_step(const weir_plan *plan, const weir_task *consumer, const weir_edge *edge) {
    const weir_register *reg = &plan->registers.at[edge->reg];
    return reg->kind != WEIR_REGISTER_VARIABLE && reg->filled == 0 &&
           (int64_t)edge->tokens * consumer->firings_per_step ==
               (int64_t)reg->producer.tokens * plan->tasks.at[reg->producer.task].firings_per_step;
}

// The slots of the smallest queue through which the task follows the call; 0 if there is none.
static int32_t call_queue_slots(const weir_plan *plan, const weir_task *task) {
    int32_t slots = 0;
    WEIR_EACH (const weir_edge, edge, task->inputs) {
        const weir_register *reg = &plan->registers.at[edge->reg];
        if (keeps_in_step(plan, task, edge) &&
            plan->tasks.at[reg->producer.task].kind == WEIR_TASK_CALL &&
            (slots == 0 || reg->slots < slots))
            slots = reg->slots;
    }
    return slots;
}

static bool precedes_pull(const weir_plan *plan, weir_id task, const weir_task *pull) {
    if (&plan->tasks.at[task] == pull)
        return true;
    WEIR_EACH (const weir_edge, edge, pull->inputs)
        if (plan->registers.at[edge->reg].producer.task == task && keeps_in_step(plan, pull, edge))
            return true;
    return false;
}

static weir_error *verify_stream(const weir_plan *plan, const weir_stream *stream,
                                 const weir_task *pull) {
    bool called = false;
    const weir_task *unpulled = NULL;
    WEIR_EACH (const weir_firing, firing, stream->firings) {
        const weir_task *task = &plan->tasks.at[firing->task];
        bool is_port = task->kind == WEIR_TASK_INPUT || task->kind == WEIR_TASK_OUTPUT;
        if (task->kind == WEIR_TASK_CALL && stream->firings.count > 1)
            return weir_fail(WEIR_INVALID, "the call must be alone in its stream, and fire once");
        if (task->kind == WEIR_TASK_CALL)
            return NULL;
        if (task->overlaps)
            return weir_fail(WEIR_UNSUPPORTED,
                             "`%s` overlaps its stream, which can be checked but not run; give it "
                             "a stream of its own",
                             task->name);
        if (is_port && task->firings_per_step > 1)
            return weir_fail(WEIR_INVALID, "`%s` must fire once a step", task->name);
        called |= call_queue_slots(plan, task) > 0;
        if (!called)
            return weir_fail(WEIR_INVALID,
                             "`%s` is first in the stream `%s`, so it must read a call queue",
                             task->name, stream->name);
        unpulled = precedes_pull(plan, firing->task, pull) ? NULL : task;
    }
    if (unpulled)
        return weir_fail(WEIR_INVALID,
                         "`%s` is last in the stream `%s`, so the pull must read a register of its",
                         unpulled->name, stream->name);
    return NULL;
}

typedef struct {
    int32_t tasks, calls, pulls;
    const weir_task *pull;
    weir_ids variables; // its registers that lie in one
} rank_frame;

// Nothing but a stream's order keeps a variable's readers apart from its update. `writers` has, for
// each value, the task that updates it on this rank or an earlier one, or NULL.
static weir_error *verify_updates(const weir_plan *plan, weir_ids variables,
                                  const weir_task **writers) {
    WEIR_EACH (const weir_id, id, variables) {
        const weir_register *reg = &plan->registers.at[*id];
        if (reg->kind == WEIR_REGISTER_UPDATE)
            writers[reg->value] = writers[plan->job->values.at[reg->value].replaces] =
                &plan->tasks.at[reg->producer.task];
    }
    WEIR_EACH (const weir_id, id, variables) {
        const weir_register *reg = &plan->registers.at[*id];
        const weir_task *writer = writers[reg->value];
        WEIR_EACH (const weir_end, reader, reg->consumers)
            if (writer && writer->rank == reg->rank &&
                plan->tasks.at[reader->task].stream != writer->stream)
                return weir_fail(WEIR_INVALID,
                                 "`%s` reads `%s`, so it must be in the stream of `%s`, which "
                                 "updates it",
                                 plan->tasks.at[reader->task].name, reg->name, writer->name);
    }
    return NULL;
}

static bool is_piece_of_variable(const weir_job *job, const weir_register *reg) {
    weir_id id = reg->value != WEIR_NONE && reg->kind == WEIR_REGISTER_UPDATE
                     ? job->values.at[reg->value].replaces
                     : reg->value;
    if (id == WEIR_NONE || reg->layout != WEIR_LAYOUT_PLAIN)
        return false;
    const weir_value *value = &job->values.at[id];
    const weir_placement *placement = &job->placements.at[value->placement];
    int32_t index = weir_placement_index(placement, reg->rank);
    if (job->nodes.at[value->producer].op->family != WEIR_FAMILY_VARIABLE || index == WEIR_NONE)
        return false;
    weir_region piece = weir_piece(&value->meta, placement, value->sbp, index);
    return weir_same_meta(&piece.meta, &reg->meta);
}

static weir_error *verify_register(const weir_plan *plan, const weir_register *reg) {
    if (weir_register_is_variable(reg) && !is_piece_of_variable(plan->job, reg))
        return weir_fail(WEIR_INVALID, "`%s` is not this rank's piece of a variable", reg->name);
    if (reg->kind != WEIR_REGISTER_DATA)
        return NULL;
    if (!weir_meta_known(&reg->meta))
        return weir_fail(WEIR_INVALID, "`%s` must have a meta", reg->name);
    if (reg->filled > 0)
        return weir_fail(WEIR_UNSUPPORTED, "`%s` starts filled, which can be checked but not run",
                         reg->name);
    return NULL;
}

static weir_error *verify_rank(const weir_plan *plan, const rank_frame *frame,
                               const weir_task **writers) {
    if (frame->calls != 1 || frame->pulls != 1 || !frame->pull)
        return weir_fail(WEIR_INVALID, "it needs one call and one pull, and has %d and %d",
                         frame->calls, frame->pulls);
    if (call_queue_slots(plan, frame->pull) == 0 || frame->pull->firings_per_step > 1)
        return weir_fail(WEIR_INVALID, "the pull must fire once a step and read a call queue");
    return verify_updates(plan, frame->variables, writers);
}

static weir_error *verify(weir_arena *arena, const weir_plan *plan, int32_t *rank) {
    rank_frame *frames = NULL;
    const weir_task **writers = NULL;
    int32_t first = *rank == WEIR_NONE ? 0 : *rank;
    int32_t count = *rank == WEIR_NONE ? plan->rank_count : 1;
    WEIR_ALLOC(arena, frames, count);
    WEIR_ALLOC(arena, writers, plan->job->values.count);
    WEIR_EACH (const weir_task, task, plan->tasks) {
        rank_frame *frame = &frames[task->rank - first];
        frame->tasks++;
        frame->calls += task->kind == WEIR_TASK_CALL;
        frame->pulls += task->kind == WEIR_TASK_PULL;
        frame->pull = task->kind == WEIR_TASK_PULL ? task : frame->pull;
    }
    for (weir_id id = 0; id < plan->registers.count; id++) {
        const weir_register *reg = &plan->registers.at[id];
        *rank = reg->rank;
        WEIR_TRY(verify_register(plan, reg));
        if (weir_register_is_variable(reg))
            WEIR_PUSH(arena, frames[reg->rank - first].variables, id);
    }
    // The plan of a local job is its last rank's alone.
    for (int32_t i = frames[count - 1].tasks == plan->tasks.count ? count - 1 : 0; i < count; i++) {
        *rank = first + i;
        WEIR_TRY(verify_rank(plan, &frames[i], writers));
    }
    WEIR_EACH (const weir_stream, stream, plan->streams) {
        *rank = stream->rank;
        WEIR_TRY(verify_stream(plan, stream, frames[stream->rank - first].pull));
    }
    return NULL;
}

weir_error *weir_verify_frame(const weir_plan *plan, int32_t *rank) {
    weir_arena arena = {0};
    weir_error *error = verify(&arena, plan, rank);
    weir_arena_free(&arena);
    return error;
}

int32_t weir_call_capacity(const weir_plan *part) {
    WEIR_EACH (const weir_task, task, part->tasks)
        if (task->kind == WEIR_TASK_PULL)
            return call_queue_slots(part, task);
    return 0;
}
