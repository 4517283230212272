// The frame of a plan: on each rank a call, its queues, the job's tasks, and a pull.
#include "core/passes/compile.h"

#include <string.h>

#include "core/base/finding.h"
#include "core/passes/builder.h"
#include "core/passes/memory.h"

bool weir_job_is_global(const weir_job *job) {
    WEIR_EACH (const weir_value, value, job->values)
        if (!job->placements.at[value->placement].self)
            return true;
    return false;
}

static int32_t ranks_needed(const weir_job *job, weir_id placement) {
    const weir_ids *ranks = &job->placements.at[placement].ranks;
    return ranks->count ? ranks->at[ranks->count - 1] + 1 : 1;
}

int32_t weir_job_rank_count(const weir_job *job) {
    int32_t count = 1;
    WEIR_EACH (const weir_value, value, job->values)
        if (ranks_needed(job, value->placement) > count)
            count = ranks_needed(job, value->placement);
    return count;
}

static weir_error *check_node(weir_builder *builder, const weir_node *node) {
    const weir_job *job = builder->job;
    const weir_placement *placement = &job->placements.at[node->placement];
    WEIR_EACH (const weir_id, id, node->outputs)
        WEIR_TRY(weir_wrap(weir_meta_check(&job->values.at[*id].meta), "tensor `%s`",
                           job->values.at[*id].name));
    if (strcmp(placement->device, builder->plan->device) != 0)
        return weir_fail(WEIR_UNSUPPORTED, "`%s` is on %s, but a graph has one device, here %s",
                         node->name, placement->device, builder->plan->device);
    if (placement->self || ranks_needed(job, node->placement) <= builder->plan->rank_count)
        return NULL;
    weir_finding finding = WEIR_BLANK_FINDING("illegal-layout");
    finding.graph = job->name;
    finding.op = node->name;
    finding.source = weir_source_text(&builder->scratch, node->source);
    finding.fix = weir_arena_printf(&builder->scratch, "Run on %d ranks, or place it on fewer.",
                                    weir_job_rank_count(job));
    WEIR_NEED(finding.summary = weir_arena_printf(
                  &builder->scratch, "Op `%s`: it is placed on %s, but the run has %d rank%s.",
                  node->name, weir_placement_label(placement).chars, builder->plan->rank_count,
                  weir_plural(builder->plan->rank_count)));
    return weir_fail_finding(&finding);
}

static weir_error *add_calls(weir_builder *builder) {
    const char *name = NULL;
    WEIR_TRY(weir_builder_name(builder, &name, "call"));
    WEIR_ALLOC(&builder->scratch, builder->rank_notes, builder->plan->rank_count);
    WEIR_EACH (const int32_t, rank, builder->ranks) {
        weir_rank_notes *notes = &builder->rank_notes[*rank];
        for (int32_t role = 0; role < WEIR_STREAM_ROLES; role++)
            notes->streams[role] = WEIR_NONE;
        WEIR_TRY(weir_builder_task(builder, (weir_task){name, WEIR_TASK_CALL, *rank},
                                   WEIR_ON_CALLER, &notes->call));
    }
    return NULL;
}

static weir_use own_use(const weir_job *job, weir_id value) {
    return (weir_use){value, job->values.at[value].placement, job->values.at[value].sbp};
}

static weir_error *add_queue(weir_builder *builder, weir_register queue, weir_id *out) {
    queue.kind = WEIR_REGISTER_CALL_QUEUE;
    queue.slots = WEIR_CALL_QUEUE_SLOTS;
    return weir_builder_register(builder, builder->rank_notes[queue.rank].call, queue, out);
}

// The task that copies between the caller's tensor and the plan, on one rank that holds a piece.
static weir_error *add_port_task(weir_builder *builder, weir_task task, weir_id queue,
                                 weir_id *held) {
    weir_id id = WEIR_NONE, source = *held;
    if (task.kind == WEIR_TASK_OUTPUT)
        WEIR_TRY(weir_builder_relayout(builder, task.nodes.at[0], WEIR_LAYOUT_PLAIN, &source));
    WEIR_TRY(weir_builder_task(builder, task, WEIR_ON_COMPUTE, &id));
    WEIR_TRY(weir_builder_read(builder, id, queue));
    if (task.kind == WEIR_TASK_OUTPUT)
        return weir_builder_read(builder, id, source);
    weir_use use = own_use(builder->job, builder->plan->registers.at[queue].value);
    return weir_builder_register(
        builder, id,
        weir_builder_piece(builder, builder->job->values.at[use.value].name, use, task.rank), held);
}

static weir_error *lower_port(weir_builder *builder, const weir_port *port, weir_task_kind kind) {
    weir_use use = own_use(builder->job, port->value);
    weir_holding *holding = builder->holdings[port->value];
    if (kind == WEIR_TASK_INPUT)
        WEIR_TRY(weir_builder_hold(builder, use, &holding));
    weir_task task = {builder->job->nodes.at[port->node].name, kind};
    const char *queue_name = NULL;
    WEIR_TRY(weir_builder_nodes(builder, port->node, &task.nodes));
    WEIR_TRY(weir_builder_name(builder, &queue_name, "%s queue", port->name));
    weir_ids holders = weir_builder_ranks(builder, use.placement);
    weir_ids queuers = builder->params->queue_everywhere ? builder->ranks : holders;
    for (int32_t i = 0, index = 0; i < queuers.count; i++) {
        weir_id queue = WEIR_NONE;
        task.rank = queuers.at[i];
        WEIR_TRY(
            add_queue(builder, weir_builder_piece(builder, queue_name, use, task.rank), &queue));
        if (index < holders.count && holders.at[index] == task.rank)
            WEIR_TRY(add_port_task(builder, task, queue, &holding->registers[index++]));
    }
    return NULL;
}

static weir_error *lower_variable(weir_builder *builder, const weir_port *port) {
    weir_use use = own_use(builder->job, port->value);
    weir_ids ranks = weir_builder_ranks(builder, use.placement);
    weir_holding *holding = NULL;
    WEIR_TRY(weir_builder_hold(builder, use, &holding));
    for (int32_t index = 0; index < ranks.count; index++) {
        weir_register reg = weir_builder_piece(builder, port->name, use, ranks.at[index]);
        reg.kind = WEIR_REGISTER_VARIABLE;
        WEIR_TRY(weir_builder_register(builder, WEIR_NONE, reg, &holding->registers[index]));
    }
    return NULL;
}

static weir_error *lower_outputs(weir_builder *builder, bool of_updated_variables) {
    WEIR_EACH (const weir_port, port, builder->job->outputs)
        if ((builder->job->values.at[port->value].replaced_by != WEIR_NONE) == of_updated_variables)
            WEIR_TRY(lower_port(builder, port, WEIR_TASK_OUTPUT));
    return NULL;
}

// Each chain is a task on each of its ranks, which refuses most plans before any is made.
static weir_error *foresee_tasks(weir_builder *builder, weir_ids order) {
    int64_t tasks = 0;
    WEIR_EACH (const weir_id, last, order)
        tasks += weir_builder_ranks(builder, builder->job->nodes.at[*last].placement).count;
    return weir_check_task_count(tasks);
}

// Inputs come before outputs, so that a call may name one tensor as both. A variable is copied out
// before its update.
static weir_error *lower_job(weir_builder *builder) {
    const weir_job *job = builder->job;
    weir_ids *chains = NULL, order = {0};
    WEIR_TRY(weir_fuse(builder, &chains));
    WEIR_TRY(weir_order_chains(builder, chains, &order));
    WEIR_TRY(foresee_tasks(builder, order));
    WEIR_TRY(weir_buckets_open(builder));
    WEIR_ALLOC(&builder->scratch, builder->holdings, job->values.count);
    WEIR_EACH (const weir_port, port, job->variables)
        WEIR_TRY(lower_variable(builder, port));
    WEIR_EACH (const weir_port, port, job->inputs)
        WEIR_TRY(lower_port(builder, port, WEIR_TASK_INPUT));
    WEIR_TRY(lower_outputs(builder, true));
    WEIR_EACH (const weir_id, last, order)
        WEIR_TRY(weir_lower_chain(builder, chains[*last]));
    return lower_outputs(builder, false);
}

typedef struct {
    const char *pull, *calls, *done[WEIR_STREAM_ROLES];
} frame_names;

// Each stream starts a step when the step has been called, and the pull ends it when all are done.
static weir_error *add_pull(weir_builder *builder, const frame_names *names, int32_t rank) {
    weir_plan *plan = builder->plan;
    const weir_id *streams = builder->rank_notes[rank].streams;
    bool transfers = streams[WEIR_ON_RECEIVE] != WEIR_NONE || streams[WEIR_ON_SEND] != WEIR_NONE ||
                     streams[WEIR_ON_REDUCE] != WEIR_NONE;
    weir_register tokens = {names->calls, .rank = rank, .value = WEIR_NONE,
                            .meta = WEIR_UNKNOWN_META};
    weir_id calls = WEIR_NONE, pull = WEIR_NONE, done = WEIR_NONE;
    WEIR_TRY(add_queue(builder, tokens, &calls));
    WEIR_TRY(weir_builder_task(builder, (weir_task){names->pull, WEIR_TASK_PULL, rank},
                               transfers ? WEIR_ON_PULL : WEIR_ON_COMPUTE, &pull));
    WEIR_TRY(weir_builder_read(builder, pull, calls));
    for (int32_t role = WEIR_ON_RECEIVE; role <= WEIR_ON_SEND; role++) {
        if (streams[role] == WEIR_NONE)
            continue;
        const weir_stream *stream = &plan->streams.at[streams[role]];
        if (stream->firings.at[0].task != pull)
            WEIR_TRY(weir_builder_read(builder, stream->firings.at[0].task, calls));
        if (!transfers)
            continue;
        tokens.name = names->done[role];
        tokens.kind = WEIR_REGISTER_CONTROL;
        tokens.slots = WEIR_CALL_QUEUE_SLOTS;
        WEIR_TRY(weir_builder_register(builder, stream->firings.at[stream->firings.count - 1].task,
                                       tokens, &done));
        WEIR_TRY(weir_builder_read(builder, pull, done));
    }
    return NULL;
}

static weir_error *add_pulls(weir_builder *builder) {
    frame_names names = {0};
    WEIR_TRY(weir_builder_name(builder, &names.pull, "pull"));
    WEIR_TRY(weir_builder_name(builder, &names.calls, "calls"));
    WEIR_TRY(weir_builder_name(builder, &names.done[WEIR_ON_RECEIVE], "received"));
    WEIR_TRY(weir_builder_name(builder, &names.done[WEIR_ON_COMPUTE], "computed"));
    WEIR_TRY(weir_builder_name(builder, &names.done[WEIR_ON_REDUCE], "reduced"));
    WEIR_TRY(weir_builder_name(builder, &names.done[WEIR_ON_SEND], "sent"));
    WEIR_EACH (const int32_t, rank, builder->ranks)
        WEIR_TRY(add_pull(builder, &names, *rank));
    return NULL;
}

static weir_error *build(weir_builder *builder) {
    const weir_job *job = builder->job;
    const weir_compile_params *params = builder->params;
    bool global = weir_job_is_global(job);
    int32_t rank_count = !global              ? params->own_rank + 1
                         : params->rank_count ? params->rank_count
                                              : weir_job_rank_count(job);
    WEIR_TRY(weir_job_check_runnable(job));
    WEIR_TRY(
        weir_plan_create(job, job->placements.at[WEIR_SELF].device, rank_count, &builder->plan));
    for (int32_t rank = global ? 0 : params->own_rank; rank < rank_count; rank++)
        WEIR_PUSH(&builder->scratch, builder->ranks, rank);
    WEIR_EACH (const weir_node, node, job->nodes)
        WEIR_TRY(weir_error_at(check_node(builder, node), node->source));

    WEIR_TRY(add_calls(builder));
    WEIR_TRY(lower_job(builder));
    if (job->micro_batches > 1) {
        WEIR_TRY(weir_plan_link(builder->plan));
        WEIR_TRY(weir_schedule_micro_batches(builder));
    }
    WEIR_TRY(add_pulls(builder));
    WEIR_TRY(weir_plan_link(builder->plan));
    if (job->micro_batches > 1) {
        weir_balance_rates(builder->plan);
        WEIR_TRY(weir_plan_link(builder->plan));
    }

    WEIR_TRY(weir_unless_cancelled(params->cancel));
    weir_id *may_replace = NULL;
    WEIR_ALLOC(&builder->scratch, may_replace, builder->register_notes.count);
    for (weir_id id = 0; id < builder->register_notes.count; id++)
        may_replace[id] = builder->register_notes.at[id].may_replace;
    return weir_plan_memory(builder->plan, may_replace);
}

weir_error *weir_compile(const weir_job *job, const weir_compile_params *params, weir_plan **out) {
    weir_builder builder = {.job = job, .params = params};
    weir_error *error = build(&builder);
    weir_arena_free(&builder.scratch);
    if (error)
        weir_plan_destroy(builder.plan);
    else
        *out = builder.plan;
    return error;
}

weir_error *weir_plan_set_slots(weir_plan *plan, const char *name, int32_t slots) {
    bool found = false, holds_data = false;
    WEIR_EACH (weir_register, reg, plan->registers)
        if (strcmp(reg->name, name) == 0) {
            if (weir_register_is_variable(reg))
                return weir_fail(WEIR_INVALID, "`%s` is a variable, which has no slots to set",
                                 name);
            reg->slots = slots;
            found = true;
            holds_data |= reg->kind == WEIR_REGISTER_DATA;
        }
    if (!found)
        return weir_fail(WEIR_INVALID, "the plan has no register named `%s`", name);
    WEIR_TRY(weir_plan_link(plan));
    return holds_data ? weir_plan_memory(plan, NULL) : NULL;
}
