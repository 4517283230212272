// Orders the firings of a step that has micro-batches, as 1F1B does.
//
// A task's depth counts the moves between placements that lead to it, and the turn from the forward
// pass to the backward. Micro-batch m reaches it at the time depth + 2m. So of S stages, stage s
// runs S - s forward passes and then alternates, and holds that many micro-batches at most.
//
// Sorted by time, all the ranks' firings are in one order in which each follows those it reads
// from. Every stream keeps that order and every register has the slots that it needs, so the plan
// is live whatever the placements are.
#include <stdlib.h>

#include "core/base/limits.h"
#include "core/passes/builder.h"

typedef enum {
    BEFORE, // once a step, before the micro-batches
    EACH,
    AFTER,
} phase;

typedef struct {
    phase phase;
    int32_t depth;
} timing;

typedef struct {
    weir_plan *plan;
    timing *of_task, *of_meeting; // a meeting's members share theirs
} scheduling;

static bool any_micro(const weir_plan *plan, weir_edges edges) {
    WEIR_EACH (const weir_edge, edge, edges) {
        const weir_register *reg = &plan->registers.at[edge->reg];
        if (reg->kind == WEIR_REGISTER_DATA && plan->job->values.at[reg->value].micro)
            return true;
    }
    return false;
}

static bool repeats(const weir_plan *plan, const weir_task *task) {
    return any_micro(plan, task->inputs) || any_micro(plan, task->outputs);
}

static timing *timing_of(const scheduling *work, weir_id task) {
    weir_id meeting = work->plan->tasks.at[task].meeting;
    return meeting == WEIR_NONE ? &work->of_task[task] : &work->of_meeting[meeting];
}

static const weir_node *node_of(const weir_plan *plan, const weir_task *task) {
    return &plan->job->nodes.at[task->nodes.at[0]];
}

// How much later than its producer a repeated task takes the register.
static int32_t delay(const weir_plan *plan, const weir_task *task, const weir_register *reg) {
    const weir_node *node = node_of(plan, task);
    if (task->meeting != WEIR_NONE && node->placement != reg->placement)
        return 1;
    return node->pass > node_of(plan, &plan->tasks.at[reg->producer.task])->pass;
}

static void time_task(const scheduling *work, weir_id id) {
    const weir_plan *plan = work->plan;
    const weir_task *task = &plan->tasks.at[id];
    timing *own = timing_of(work, id);
    bool each = repeats(plan, task);
    bool updates =
        task->kind == WEIR_TASK_COMPUTE &&
        (node_of(plan, task)->pass == WEIR_PASS_UPDATE || node_of(plan, task)->op->updates > 0);
    if (each || updates)
        own->phase = each ? EACH : AFTER;
    WEIR_EACH (const weir_edge, edge, task->inputs) {
        const weir_register *reg = &plan->registers.at[edge->reg];
        if (reg->producer.task == WEIR_NONE)
            continue;
        const timing *source = timing_of(work, reg->producer.task);
        if (!each && source->phase != BEFORE)
            own->phase = AFTER;
        if (each && source->phase == EACH && source->depth + delay(plan, task, reg) > own->depth)
            own->depth = source->depth + delay(plan, task, reg);
    }
}

// A task that only cuts out a micro-batch, such as the last stage's labels, waits until it is
// needed.
static void put_off(const scheduling *work, weir_id id) {
    const weir_plan *plan = work->plan;
    const weir_task *task = &plan->tasks.at[id];
    if (task->meeting != WEIR_NONE || work->of_task[id].phase != EACH ||
        any_micro(plan, task->inputs))
        return;
    int32_t needed = INT32_MAX;
    WEIR_EACH (const weir_edge, edge, task->outputs)
        WEIR_EACH (const weir_end, reader, plan->registers.at[edge->reg].consumers) {
            const timing *theirs = timing_of(work, reader->task);
            int32_t depth = theirs->phase != EACH
                                ? 0
                                : theirs->depth - delay(plan, &plan->tasks.at[reader->task],
                                                        &plan->registers.at[edge->reg]);
            needed = depth < needed ? depth : needed;
        }
    work->of_task[id].depth = needed == INT32_MAX ? 0 : needed;
}

static int64_t time_of(const scheduling *work, const weir_firing *firing) {
    const timing *when = timing_of(work, firing->task);
    return when->phase == BEFORE  ? -1
           : when->phase == AFTER ? INT64_MAX
                                  : when->depth + 2 * (int64_t)firing->micro_batch;
}

static int compare_firings(const void *a, const void *b, void *data) {
    const weir_firing *left = a, *right = b;
    int64_t left_time = time_of(data, left), right_time = time_of(data, right);
    if (left_time != right_time)
        return left_time < right_time ? -1 : 1;
    if (left->micro_batch != right->micro_batch)
        return left->micro_batch < right->micro_batch ? -1 : 1;
    return (left->task > right->task) - (left->task < right->task);
}

static weir_error *fill_stream(scheduling *work, weir_stream *stream) {
    weir_plan *plan = work->plan;
    for (int32_t i = 0, tasks = stream->firings.count; i < tasks; i++) {
        weir_id task = stream->firings.at[i].task;
        for (int32_t m = 1; timing_of(work, task)->phase == EACH && m < plan->job->micro_batches;
             m++)
            WEIR_PUSH(&plan->arena, stream->firings, (weir_firing){task, m});
    }
    qsort_r(stream->firings.at, (size_t)stream->firings.count, sizeof(weir_firing), compare_firings,
            work);
    return NULL;
}

// As many as are made before the last reader takes the first, and one more to overlap two streams.
static void give_slots(const scheduling *work, weir_register *reg) {
    const weir_job *job = work->plan->job;
    if (reg->kind != WEIR_REGISTER_DATA || !job->values.at[reg->value].micro)
        return;
    int32_t made = timing_of(work, reg->producer.task)->depth, held = 1;
    WEIR_EACH (const weir_end, reader, reg->consumers) {
        int32_t waiting = (timing_of(work, reader->task)->depth - made + 1) / 2;
        held = waiting > held ? waiting : held;
    }
    held += reg->slots - 1;
    reg->slots = held < job->micro_batches ? held : job->micro_batches;
}

weir_error *weir_schedule_micro_batches(weir_builder *builder) {
    weir_plan *plan = builder->plan;
    scheduling work = {plan};
    WEIR_ALLOC(&builder->scratch, work.of_task, plan->tasks.count);
    WEIR_ALLOC(&builder->scratch, work.of_meeting, plan->meetings.count);
    int64_t firings = 0;
    for (weir_id id = 0; id < plan->tasks.count; id++) {
        time_task(&work, id);
        firings += repeats(plan, &plan->tasks.at[id]) ? plan->job->micro_batches : 1;
    }
    if (firings > WEIR_MAX_TASKS)
        return weir_fail(WEIR_LIMIT, "a step is past the limit of %d firings", WEIR_MAX_TASKS);
    for (weir_id id = 0; id < plan->tasks.count; id++)
        put_off(&work, id);
    WEIR_EACH (weir_stream, stream, plan->streams)
        WEIR_TRY(fill_stream(&work, stream));
    WEIR_EACH (weir_register, reg, plan->registers)
        give_slots(&work, reg);
    return NULL;
}

static void count_tokens(const weir_plan *plan, const weir_task *task, weir_edges edges) {
    WEIR_EACH (weir_edge, edge, edges)
        if (plan->registers.at[edge->reg].grain > 1 && task->firings_per_step == 1)
            edge->tokens = plan->job->micro_batches;
}

void weir_balance_rates(weir_plan *plan) {
    WEIR_EACH (weir_register, reg, plan->registers)
        WEIR_EACH (const weir_end, reader, reg->consumers)
            if (reg->producer.task != WEIR_NONE &&
                plan->tasks.at[reader->task].firings_per_step !=
                    plan->tasks.at[reg->producer.task].firings_per_step)
                reg->grain = plan->job->micro_batches;
    WEIR_EACH (const weir_task, task, plan->tasks) {
        count_tokens(plan, task, task->inputs);
        count_tokens(plan, task, task->outputs);
    }
}
