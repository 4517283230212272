// Mistakes in editing a plan.
#include "core/passes/memory.h"
#include "tests/faults/planting.h"

typedef bool task_filter(const weir_plan *plan, const weir_task *task);

static weir_task *pick(const weir_plan *plan, weir_random *random, task_filter *fits) {
    weir_task *picked = NULL;
    int32_t seen = 0;
    WEIR_EACH (weir_task, task, plan->tasks)
        if (fits(plan, task) && weir_random_below(random, ++seen) == 0)
            picked = task;
    return picked;
}

static bool blame(const weir_plan *plan, const weir_task *task, const char *kind, verdict *out) {
    *out = (verdict){kind, 1U << task->rank, 0, op_of(plan, task)};
    return true;
}

static bool is_receive(const weir_plan *plan, const weir_task *task) {
    (void)plan;
    return task->kind == WEIR_TASK_RECEIVE;
}

static bool is_exchange(const weir_plan *plan, const weir_task *task) {
    return task->kind == WEIR_TASK_COLLECTIVE &&
           !weir_same_text(plan->meetings.at[task->meeting].type, WEIR_BROADCAST_MEETING);
}

static weir_register *result_of(const weir_plan *plan, const weir_task *task) {
    return &plan->registers.at[task->outputs.at[0].reg];
}

static void change_meta(weir_register *reg, weir_random *random) {
    int32_t change = weir_random_below(random, reg->meta.ndim + 2);
    if (change < reg->meta.ndim)
        reg->meta.dims[change]++;
    else
        reg->meta.dtype = change == reg->meta.ndim ? WEIR_F64 : WEIR_I32;
}

static bool change_an_argument(weir_plan *plan, weir_random *random, verdict *out) {
    const weir_task *task = pick(plan, random, is_exchange);
    change_meta(result_of(plan, task), random);
    return blame(plan, task, "collective-args", out);
}

static bool change_a_receive(weir_plan *plan, weir_random *random, verdict *out) {
    const weir_task *task = pick(plan, random, is_receive);
    if (task)
        change_meta(result_of(plan, task), random);
    return task && blame(plan, task, "stage-boundary-meta", out);
}

static bool receive_another_tensor(weir_plan *plan, weir_random *random, verdict *out) {
    const weir_task *task = pick(plan, random, is_receive);
    if (!task)
        return false;
    weir_register *reg = result_of(plan, task);
    reg->value = (reg->value + 1) % plan->job->values.count;
    *out = (verdict){"send-recv-order", 0, 0, op_of(plan, task)};
    return true;
}

static bool stay_away(weir_plan *plan, weir_random *random, verdict *out) {
    weir_task *task = pick(plan, random, is_exchange);
    task->kind = WEIR_TASK_SLICE;
    task->meeting = WEIR_NONE;
    return blame(plan, task, "skipped-collective", out);
}

static weir_firing *firing_of(const weir_plan *plan, const weir_task *task) {
    weir_firing *firing = plan->streams.at[task->stream].firings.at;
    while (&plan->tasks.at[firing->task] != task)
        firing++;
    return firing;
}

static bool has_all_ranks(const weir_plan *plan, const weir_task *task) {
    return is_exchange(plan, task) &&
           plan->meetings.at[task->meeting].members.count == plan->rank_count;
}

// The next firing of its stream is a collective that does not need this one.
static bool has_neighbour(const weir_plan *plan, const weir_task *task) {
    const weir_stream *stream = &plan->streams.at[task->stream];
    const weir_firing *next = firing_of(plan, task) + 1;
    return has_all_ranks(plan, task) && next < stream->firings.at + stream->firings.count &&
           has_all_ranks(plan, &plan->tasks.at[next->task]) &&
           plan->tasks.at[next->task].inputs.at[0].reg != task->outputs.at[0].reg;
}

static bool swap_collectives(weir_plan *plan, weir_random *random, verdict *out) {
    const weir_task *task = pick(plan, random, has_neighbour);
    if (!task)
        return false;
    weir_firing *first = firing_of(plan, task), moved = first[0];
    first[0] = first[1];
    first[1] = moved;
    *out = (verdict){"collective-order", outvoted(task->rank, plan->rank_count), 0,
                     plan->rank_count > 2 ? op_of(plan, task) : (weir_label){ANY_OP}};
    return true;
}

static bool is_call(const weir_plan *plan, const weir_task *task) {
    (void)plan;
    return task->kind == WEIR_TASK_CALL;
}

static weir_error *add_queue(weir_plan *plan, weir_task *call, int32_t slots) {
    WEIR_PUSH(&plan->arena, call->outputs, (weir_edge){plan->registers.count, 1});
    WEIR_PUSH(&plan->arena, plan->registers,
              (weir_register){"stray queue", WEIR_REGISTER_CALL_QUEUE, call->rank, slots, 0,
                              plan->job->inputs.at[0].value, WEIR_UNKNOWN_META});
    return NULL;
}

static bool queue_for_nobody(weir_plan *plan, weir_random *random, verdict *out) {
    weir_task *call = pick(plan, random, is_call);
    int32_t slots = 1 + weir_random_below(random, 100);
    OK(add_queue(plan, call, slots));
    *out = (verdict){"bounded-buffer", 1U << call->rank, slots, {"a"}};
    return true;
}

// The all-reduce whose result the edge reads, or NULL.
static const weir_task *summer_of(const weir_plan *plan, const weir_edge *edge) {
    weir_id producer = plan->registers.at[edge->reg].producer.task;
    const weir_task *task = producer == WEIR_NONE ? NULL : &plan->tasks.at[producer];
    return task && task->kind == WEIR_TASK_COLLECTIVE &&
                   weir_same_text(plan->meetings.at[task->meeting].type, WEIR_ALL_REDUCE)
               ? task
               : NULL;
}

static bool reads_a_sum(const weir_plan *plan, const weir_task *task) {
    return task->kind == WEIR_TASK_COMPUTE &&
           summer_of(plan, &task->inputs.at[task->inputs.count - 1]);
}

// Only `larger` leads to a variable.
static bool read_a_term(weir_plan *plan, weir_random *random, verdict *out) {
    weir_task *task = pick(plan, random, reads_a_sum);
    weir_edge *edge = &task->inputs.at[task->inputs.count - 1];
    edge->reg = summer_of(plan, edge)->inputs.at[0].reg;
    OK(weir_plan_link(plan));
    OK(weir_plan_memory(plan, NULL));
    return blame(plan, task,
                 weir_same_text(task->name, "larger") ? "replica-divergence"
                                                      : "layout-dependent-result",
                 out);
}

// A register of the task's stream that is made before it and read after it, or NULL.
static weir_register *alive_across(const weir_plan *plan, const weir_task *task) {
    weir_id id = (weir_id)(task - plan->tasks.at);
    WEIR_EACH (weir_register, reg, plan->registers)
        if (weir_register_is_transient(plan, reg) && reg->producer.task < id &&
            plan->tasks.at[reg->producer.task].stream == task->stream && reg->consumers.count > 0 &&
            reg->consumers.at[reg->consumers.count - 1].task > id)
            return reg;
    return NULL;
}

static bool can_intrude(const weir_plan *plan, const weir_task *task) {
    return task->outputs.count > 0 && weir_register_is_transient(plan, result_of(plan, task)) &&
           alive_across(plan, task);
}

static bool share_memory(weir_plan *plan, weir_random *random, verdict *out) {
    const weir_task *task = pick(plan, random, can_intrude);
    if (task)
        alive_across(plan, task)->offset = result_of(plan, task)->offset =
            plan->memory_bytes[task->rank];
    return task && blame(plan, task, "buffer-reuse-race", out);
}

const planter plan_faults[] = {
    {"another argument", .edit = change_an_argument},
    {"another buffer", .edit = change_a_receive},
    {"another tensor", .edit = receive_another_tensor},
    {"a missing member", .edit = stay_away},
    {"swapped collectives", .edit = swap_collectives},
    {"an unread queue", .edit = queue_for_nobody},
    {"a term for the sum", .edit = read_a_term},
    {"shared memory", .edit = share_memory},
};
const int32_t plan_fault_count = WEIR_LENGTH(plan_faults);
