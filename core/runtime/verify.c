// A plan from a file may be wrong in ways that would make the runtime touch a tensor that the
// caller has taken back. These rules on its frame exclude that; tasks.c checks each task.
#include "core/runtime/actors.h"

weir_error *weir_invalid_plan(const weir_plan *plan, int32_t rank, weir_error *reason) {
    if (weir_error_code(reason) != WEIR_INVALID)
        return reason;
    weir_arena arena = {0};
    weir_finding finding = WEIR_BLANK_FINDING("invalid-plan");
    finding.graph = plan->job->name;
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

// Nothing but a stream's order keeps a variable's readers apart from its update.
static weir_error *verify_updates(weir_arena *arena, const weir_plan *plan) {
    weir_id *writers = NULL; // for each variable, the task that updates it, plus one
    WEIR_ALLOC(arena, writers, plan->job->values.count);
    WEIR_EACH (const weir_register, reg, plan->registers) {
        if (reg->kind != WEIR_REGISTER_UPDATE || reg->value == WEIR_NONE)
            continue;
        weir_id variable = plan->job->values.at[reg->value].replaces;
        writers[reg->value] = reg->producer.task + 1;
        if (variable != WEIR_NONE)
            writers[variable] = reg->producer.task + 1;
    }
    WEIR_EACH (const weir_register, reg, plan->registers) {
        if (!weir_register_is_variable(reg) || reg->value == WEIR_NONE || !writers[reg->value])
            continue;
        const weir_task *writer = &plan->tasks.at[writers[reg->value] - 1];
        WEIR_EACH (const weir_end, reader, reg->consumers)
            if (plan->tasks.at[reader->task].stream != writer->stream)
                return weir_fail(WEIR_INVALID,
                                 "`%s` reads `%s`, so it must be in the stream of `%s`, which "
                                 "updates it",
                                 plan->tasks.at[reader->task].name, reg->name, writer->name);
    }
    return NULL;
}

weir_error *weir_verify_frame(const weir_plan *plan, int32_t *capacity) {
    const weir_task *pull = NULL;
    int32_t calls = 0, pulls = 0;
    WEIR_EACH (const weir_task, task, plan->tasks) {
        calls += task->kind == WEIR_TASK_CALL;
        pulls += task->kind == WEIR_TASK_PULL;
        pull = task->kind == WEIR_TASK_PULL ? task : pull;
    }
    if (calls != 1 || pulls != 1 || !pull)
        return weir_fail(WEIR_INVALID, "it needs one call and one pull, and has %d and %d", calls,
                         pulls);
    *capacity = call_queue_slots(plan, pull);
    if (*capacity == 0 || pull->firings_per_step > 1)
        return weir_fail(WEIR_INVALID, "the pull must fire once a step and read a call queue");
    WEIR_EACH (const weir_stream, stream, plan->streams)
        WEIR_TRY(verify_stream(plan, stream, pull));
    weir_arena arena = {0};
    weir_error *error = verify_updates(&arena, plan);
    weir_arena_free(&arena);
    return error;
}
