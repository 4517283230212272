// Checks a plan's structure and derives its cross-references.
#include <inttypes.h>

#include "core/base/limits.h"
#include "core/plan/backend.h"
#include "core/plan/plan.h"

// Bounds that keep the firing rule's arithmetic, and offsets into memory, from overflowing.
#define MOST_TOKENS (1 << 20)
#define MOST_MEMORY ((int64_t)1 << 56)

#define REFUSE_IF(condition, ...)                                                                  \
    do {                                                                                           \
        if (condition)                                                                             \
            return weir_fail(WEIR_INVALID, __VA_ARGS__);                                           \
    } while (0)

static bool within(int64_t number, int64_t end) {
    return number >= 0 && number < end;
}

static weir_error *check_rank(const weir_plan *plan, int32_t rank) {
    REFUSE_IF(!within(rank, plan->rank_count), "the plan has no rank %d", rank);
    return NULL;
}

static weir_error *link_memory(weir_plan *plan, const weir_register *reg) {
    if (!weir_meta_known(&reg->meta))
        return NULL;
    WEIR_TRY(weir_meta_check(&reg->meta));
    REFUSE_IF(!weir_layout_fits(reg->layout, &reg->meta), "%s cannot have the layout %s",
              weir_shape_label(&reg->meta).chars, weir_layout_name(reg->layout));
    if (reg->kind != WEIR_REGISTER_DATA)
        return NULL;
    int64_t bytes = 0;
    REFUSE_IF(!within(reg->offset, MOST_MEMORY) || reg->offset % WEIR_ALIGNMENT != 0,
              "its offset %" PRId64 " is out of range or not a multiple of %d", reg->offset,
              WEIR_ALIGNMENT);
    REFUSE_IF(__builtin_mul_overflow(weir_register_slot_bytes(reg), reg->slots, &bytes) ||
                  bytes > MOST_MEMORY,
              "its slots are larger than any memory");
    if (reg->offset + bytes > plan->memory_bytes[reg->rank])
        plan->memory_bytes[reg->rank] = reg->offset + bytes;
    return NULL;
}

static weir_error *link_register(weir_plan *plan, weir_register *reg) {
    reg->producer = (weir_end){WEIR_NONE, 0};
    reg->consumers.count = 0;
    WEIR_TRY(check_rank(plan, reg->rank));
    REFUSE_IF(!within(reg->kind, WEIR_REGISTER_KIND_COUNT), "its kind is unknown");
    REFUSE_IF(reg->slots < 1 || reg->slots > MOST_TOKENS, "it must have 1 to %d slots, not %d",
              MOST_TOKENS, reg->slots);
    reg->grain = reg->grain ? reg->grain : 1;
    REFUSE_IF(reg->grain < 1 || reg->grain > MOST_TOKENS,
              "it must have 1 to %d tokens to a slot, not %d", MOST_TOKENS, reg->grain);
    REFUSE_IF(!within(reg->filled, reg->slots + 1), "%d of its %d slots cannot start filled",
              reg->filled, reg->slots);
    REFUSE_IF(reg->value != WEIR_NONE && !within(reg->value, plan->job->values.count),
              "its tensor is not in the job");
    REFUSE_IF(!within(reg->placement, plan->job->placements.count),
              "its placement is not in the job");
    REFUSE_IF(reg->meta.ndim > WEIR_MAX_AXES, "it has more than %d axes", WEIR_MAX_AXES);
    return link_memory(plan, reg);
}

static weir_error *link_edge(weir_plan *plan, weir_id id, const weir_edge *edge, bool produces) {
    REFUSE_IF(!within(edge->reg, plan->registers.count), "it uses a register that does not exist");
    weir_register *reg = &plan->registers.at[edge->reg];
    REFUSE_IF(reg->rank != plan->tasks.at[id].rank, "it uses `%s`, a register of rank %d",
              reg->name, reg->rank);
    REFUSE_IF(edge->tokens < 1 || edge->tokens > MOST_TOKENS,
              "it must move 1 to %d tokens of `%s`, not %d", MOST_TOKENS, reg->name, edge->tokens);
    weir_end end = {id, edge->tokens};
    if (!produces) {
        // An op that reads a tensor twice is still one consumer.
        int32_t last = reg->consumers.count - 1;
        if (last < 0 || reg->consumers.at[last].task != id)
            WEIR_PUSH(&plan->arena, reg->consumers, end);
        else
            REFUSE_IF(reg->consumers.at[last].tokens != end.tokens, "it reads `%s` at two rates",
                      reg->name);
        return NULL;
    }
    REFUSE_IF(reg->kind == WEIR_REGISTER_VARIABLE, "it produces the variable `%s`", reg->name);
    REFUSE_IF(reg->producer.task != WEIR_NONE, "`%s` already has the producer `%s`", reg->name,
              plan->tasks.at[reg->producer.task].name);
    reg->producer = end;
    return NULL;
}

static weir_error *link_task(weir_plan *plan, weir_id id) {
    weir_task *task = &plan->tasks.at[id];
    task->stream = WEIR_NONE;
    task->firings_per_step = 0;
    WEIR_TRY(check_rank(plan, task->rank));
    REFUSE_IF(!within(task->kind, WEIR_TASK_KIND_COUNT), "its kind is unknown");
    WEIR_EACH (const weir_id, node, task->nodes)
        REFUSE_IF(!within(*node, plan->job->nodes.count), "its op is not in the job");
    WEIR_EACH (const weir_edge, edge, task->inputs)
        WEIR_TRY(link_edge(plan, id, edge, false));
    WEIR_EACH (const weir_edge, edge, task->outputs)
        WEIR_TRY(link_edge(plan, id, edge, true));
    if (task->meeting == WEIR_NONE)
        return NULL;
    REFUSE_IF(!within(task->meeting, plan->meetings.count), "its meeting does not exist");
    // Tasks mostly come by ascending rank, so this insertion seldom moves any.
    weir_ids *members = &plan->meetings.at[task->meeting].members;
    WEIR_PUSH(&plan->arena, *members, id);
    for (int32_t i = members->count - 1;
         i > 0 && plan->tasks.at[members->at[i - 1]].rank >= task->rank; i--) {
        REFUSE_IF(plan->tasks.at[members->at[i - 1]].rank == task->rank,
                  "its meeting has another task of the same rank");
        members->at[i] = members->at[i - 1];
        members->at[i - 1] = id;
    }
    return NULL;
}

static weir_error *link_stream(weir_plan *plan, weir_id id) {
    const weir_stream *stream = &plan->streams.at[id];
    WEIR_TRY(check_rank(plan, stream->rank));
    REFUSE_IF(stream->firings.count == 0, "it has no firings");
    REFUSE_IF(!within(stream->workspace_bytes, MOST_MEMORY), "its workspace is out of range");
    WEIR_EACH (const weir_firing, firing, stream->firings) {
        REFUSE_IF(!within(firing->task, plan->tasks.count), "it fires a task that does not exist");
        weir_task *task = &plan->tasks.at[firing->task];
        REFUSE_IF(task->rank != stream->rank, "it fires `%s`, a task of rank %d", task->name,
                  task->rank);
        REFUSE_IF(task->stream != WEIR_NONE && task->stream != id,
                  "`%s` is also in the stream `%s`", task->name,
                  plan->streams.at[task->stream].name);
        REFUSE_IF(firing->micro_batch < 0, "a micro-batch of `%s` is negative", task->name);
        REFUSE_IF(task->firings_per_step == MOST_TOKENS, "`%s` fires more than %d times a step",
                  task->name, MOST_TOKENS);
        task->stream = id;
        task->firings_per_step++;
    }
    return NULL;
}

static weir_error *about(weir_error *error, const char *what, const char *name, int32_t rank) {
    return weir_wrap(error, "%s `%s` of rank %d", what, name, rank);
}

static weir_error *check_nothing_dangles(const weir_plan *plan) {
    WEIR_EACH (const weir_task, task, plan->tasks)
        REFUSE_IF(task->stream == WEIR_NONE, "task `%s` of rank %d is in no stream", task->name,
                  task->rank);
    WEIR_EACH (const weir_register, reg, plan->registers)
        REFUSE_IF(reg->producer.task == WEIR_NONE && reg->kind != WEIR_REGISTER_VARIABLE,
                  "register `%s` of rank %d has no producer", reg->name, reg->rank);
    return NULL;
}

weir_error *weir_plan_link(weir_plan *plan) {
    if (plan->tasks.count > WEIR_MAX_TASKS)
        return weir_fail(WEIR_LIMIT, "the plan is past the limit of %d tasks", WEIR_MAX_TASKS);
    WEIR_ALLOC(&plan->arena, plan->memory_bytes, plan->rank_count);
    WEIR_EACH (weir_meeting, meeting, plan->meetings)
        meeting->members.count = 0;
    WEIR_EACH (weir_register, reg, plan->registers)
        WEIR_TRY(about(link_register(plan, reg), "register", reg->name, reg->rank));
    for (weir_id id = 0; id < plan->tasks.count; id++)
        WEIR_TRY(
            about(link_task(plan, id), "task", plan->tasks.at[id].name, plan->tasks.at[id].rank));
    for (weir_id id = 0; id < plan->streams.count; id++)
        WEIR_TRY(about(link_stream(plan, id), "stream", plan->streams.at[id].name,
                       plan->streams.at[id].rank));
    return check_nothing_dangles(plan);
}
