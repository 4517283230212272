// Turns requests into probes, and what the probes took into verified tensors.
#include <inttypes.h>

#include "analysis/flow.h"
#include "analysis/replicas.h"
#include "api/rerun/evaluate.h"
#include "api/rerun/rerun.h"
#include "core/plan/operands.h"

// One rank's piece in one micro-batch.
typedef struct {
    int32_t place; // among its request's
    int32_t rank, micro_batch;
    weir_id task, reg;   // of the running plan; both WEIR_NONE for a variable
    weir_probe *output;  // of the task
    weir_probe **inputs; // set if the tensor was fused away
    const void *data;    // plain
    weir_fidelity fidelity;
} piece;

typedef struct {
    weir_pieces pieces;
    WEIR_VEC(piece) parts;
    weir_id reg;         // if a register is wanted
    const char *refusal; // why it cannot be had
} order;

typedef struct {
    weir_rerun *rerun;
    weir_rerun_graph *graph;
    int64_t step;
    weir_arena scratch;
    weir_flow recorded;
} fetch;

static weir_error *add_probe(fetch *self, const piece *part, int32_t operand, weir_probe **out) {
    const weir_plan *plan = &self->graph->plan;
    const weir_register *reg =
        &plan->registers.at[weir_task_operand(plan, &plan->tasks.at[part->task], operand)];
    void *data = weir_arena_alloc(&self->scratch, 1, weir_meta_bytes(&reg->meta));
    WEIR_NEED(data);
    return weir_rerun_probe(&self->scratch, self->graph, part->task,
                            (weir_probe){NULL, operand, part->micro_batch, false, data}, out);
}

// Probes the register, or without one the task's output of the value; or if it has none, all that
// is needed to work the value out.
static weir_error *probe_task(fetch *self, weir_id value, piece *part) {
    const weir_plan *plan = &self->graph->plan;
    const weir_task *task = &plan->tasks.at[part->task];
    int32_t inputs = weir_count_operands(plan, task->inputs);
    const weir_ids *results =
        part->reg == WEIR_NONE ? &plan->job->nodes.at[task->nodes.at[task->nodes.count - 1]].outputs
                               : NULL;
    for (weir_id reg, i = inputs; (reg = weir_task_operand(plan, task, i)) != WEIR_NONE; i++)
        if (results ? results->at[i - inputs] == value : reg == part->reg) {
            part->reg = reg;
            return add_probe(self, part, i, &part->output);
        }
    part->reg = weir_task_operand(plan, task, inputs);
    WEIR_ALLOC(&self->scratch, part->inputs, inputs);
    for (int32_t i = 0; i < inputs; i++)
        WEIR_TRY(add_probe(self, part, i, &part->inputs[i]));
    return add_probe(self, part, inputs, &part->output);
}

static weir_error *order_rank(fetch *self, const weir_value_request *request, int32_t rank,
                              int32_t index, weir_id task, order *out) {
    bool once = self->graph->job->values.at[request->value].micro == WEIR_BROADCAST;
    for (int32_t i = 0; i < out->pieces.micro_batches; i++) {
        piece part = {index * out->pieces.micro_batches + i, rank,
                      once                                ? WEIR_NONE
                      : request->micro_batch == WEIR_NONE ? i
                                                          : request->micro_batch,
                      task, out->reg};
        if (task != WEIR_NONE)
            WEIR_TRY(probe_task(self, request->value, &part));
        WEIR_PUSH(&self->scratch, out->parts, part);
    }
    return NULL;
}

static weir_id maker_on(const weir_rerun_graph *graph, weir_id value, int32_t rank) {
    const weir_ids *makers = &graph->makers[graph->job->values.at[value].producer];
    WEIR_EACH (const weir_id, task, *makers)
        if (graph->plan.tasks.at[*task].rank == rank)
            return *task;
    return WEIR_NONE;
}

static bool is_variable(const weir_job *job, weir_id value) {
    return job->nodes.at[job->values.at[value].producer].op->family == WEIR_FAMILY_VARIABLE;
}

// A register that the plan converts into is read as it lies; any other holds a rank's own piece.
static weir_error *resolve_register(const fetch *self, weir_value_request *request, order *out) {
    const weir_plan *plan = self->graph->recorded;
    if (request->reg >= plan->registers.count)
        return weir_fail(WEIR_INVALID, "the plan has no register %d", request->reg);
    const weir_register *reg = &plan->registers.at[request->reg];
    if (!weir_register_is_operand(reg) || reg->value == WEIR_NONE)
        return weir_fail(WEIR_INVALID, "the register `%s` holds no tensor", reg->name);
    request->value = reg->value;
    request->rank = reg->rank;
    weir_id source = weir_measured_register(plan, request->reg),
            producer = plan->registers.at[source].producer.task;
    if (producer == WEIR_NONE || plan->tasks.at[producer].kind == WEIR_TASK_COMPUTE ||
        plan->tasks.at[producer].kind == WEIR_TASK_INPUT)
        return NULL;
    out->reg = source;
    if (self->graph->replanned)
        out->refusal = "the job was compiled again, and this register is only in the recorded plan";
    else if (plan->job->values.at[reg->value].micro != WEIR_BROADCAST &&
             request->micro_batch == WEIR_NONE)
        out->refusal = "this register holds one micro-batch at a time; choose one";
    return NULL;
}

static weir_error *check_request(const fetch *self, const weir_value_request *request) {
    const weir_job *job = self->graph->job;
    if (request->value < 0 || request->value >= job->values.count)
        return weir_fail(WEIR_INVALID, "`%s` has no tensor %d", job->name, request->value);
    if (request->rank < WEIR_NONE || request->rank >= self->rerun->rank_count)
        return weir_fail(WEIR_INVALID, "the run has %d rank%s, so there is no rank %d",
                         self->rerun->rank_count, weir_plural(self->rerun->rank_count),
                         request->rank);
    if (request->micro_batch < WEIR_NONE || request->micro_batch >= job->micro_batches)
        return weir_fail(WEIR_INVALID, "`%s` has no micro-batch %d: a step has %d", job->name,
                         request->micro_batch, job->micro_batches);
    return NULL;
}

static weir_error *place_order(fetch *self, weir_value_request request, order *out) {
    const weir_rerun_graph *graph = self->graph;
    out->reg = WEIR_NONE;
    if (request.reg >= 0)
        WEIR_TRY(resolve_register(self, &request, out));
    WEIR_TRY(check_request(self, &request));
    const weir_value *value = &graph->job->values.at[request.value];
    const weir_placement *placement = &graph->job->placements.at[value->placement];
    bool joins = value->micro != WEIR_BROADCAST && request.micro_batch == WEIR_NONE;
    out->pieces = (weir_pieces){request.value, WEIR_NONE, joins ? graph->job->micro_batches : 1};
    WEIR_ALLOC(&self->scratch, out->pieces.pieces,
               (size_t)weir_placement_size(placement) * (size_t)out->pieces.micro_batches);
    if (placement->self && graph->shared && request.rank == WEIR_NONE)
        out->refusal = "each rank has its own; choose a rank";
    if (out->refusal)
        return NULL;
    if (out->reg != WEIR_NONE)
        return order_rank(self, &request, request.rank, 0,
                          graph->plan.registers.at[out->reg].producer.task, out);
    for (int32_t rank = 0; rank < self->rerun->rank_count; rank++) {
        int32_t index =
            graph->seats[rank].runner ? weir_placement_index(placement, rank) : WEIR_NONE;
        if (index == WEIR_NONE ||
            (request.rank == WEIR_NONE ? weir_first_copy(placement, value->sbp, index) != index
                                       : request.rank != rank))
            continue;
        out->pieces.only = request.rank == WEIR_NONE ? WEIR_NONE : index;
        weir_id task = maker_on(graph, request.value, rank);
        if (task == WEIR_NONE && !is_variable(graph->job, request.value))
            out->refusal = "the plan does not compute it";
        else
            WEIR_TRY(order_rank(self, &request, rank, index, task, out));
    }
    if (out->parts.count == 0 && !out->refusal)
        WEIR_NEED(out->refusal = weir_arena_printf(&self->scratch, "rank %d holds no piece of it",
                                                   request.rank));
    return NULL;
}

static const weir_recorded_stats *find_by_value(weir_step_stats rows, const weir_plan *plan,
                                                weir_id value, const piece *part) {
    WEIR_EACH (const weir_recorded_stats, row, rows) {
        weir_task_kind kind = plan->tasks.at[row->task].kind;
        if (row->value == value && row->rank == part->rank &&
            (row->read || kind == WEIR_TASK_COMPUTE || kind == WEIR_TASK_INPUT) &&
            (part->micro_batch == WEIR_NONE || part->micro_batch == row->micro_batch))
            return row;
    }
    return NULL;
}

static weir_fidelity judge(const weir_recorded_stats *recorded, const weir_meta *meta,
                           weir_layout layout, const void *data) {
    return recorded && recorded->stats.checksum == weir_stats_of(meta, layout, data).checksum
               ? WEIR_VERIFIED
               : WEIR_APPROXIMATE;
}

// Its checksum is in this step if the program has written it, and else in the update before.
static weir_error *read_variable(fetch *self, weir_id value, piece *part) {
    const weir_rerun_graph *graph = self->graph;
    const weir_rerun_seat *seat = &graph->seats[part->rank];
    const weir_held *held =
        seat->variables[weir_ports_find(&graph->job->variables, graph->job->values.at[value].name)];
    part->fidelity = WEIR_MISSING;
    if (seat->call.graph == WEIR_NONE || held->loaded < 0)
        return NULL;
    void *data = weir_arena_alloc(&self->scratch, 1, weir_meta_bytes(&held->storage->header));
    WEIR_NEED(part->data = data);
    WEIR_TRY(weir_storage_read(self->rerun->ranks[part->rank].context->rank, held->storage,
                               seat->device->queue, data));
    const weir_recorded_stats *recorded =
        find_by_value(self->recorded.rows, graph->recorded, value, part);
    weir_id update = graph->job->values.at[value].replaced_by;
    if (!recorded && update != WEIR_NONE) {
        weir_step_stats before;
        WEIR_TRY(weir_trace_stats(self->rerun->trace, &self->scratch, graph->index, update,
                                  self->step - 1, &before));
        recorded = find_by_value(before, graph->recorded, update, part);
    }
    part->fidelity = recorded ? judge(recorded, &held->storage->header, WEIR_LAYOUT_PLAIN, data)
                     : !held->changed ? WEIR_VERIFIED
                     : graph->reason  ? WEIR_APPROXIMATE
                                      : WEIR_RECOMPUTED;
    return NULL;
}

static weir_error *plain_data(fetch *self, weir_id reg, const weir_probe *probe, const void **out) {
    const weir_register *source = &self->graph->plan.registers.at[reg];
    WEIR_NEED(*out = weir_in_layout(&self->scratch, &source->meta, source->layout,
                                    WEIR_LAYOUT_PLAIN, probe->data));
    return NULL;
}

// Runs the fused ops one by one, up to the one that makes the value.
static weir_error *recompute(fetch *self, weir_id value, piece *part) {
    const weir_rerun_graph *graph = self->graph;
    const weir_task *task = &graph->plan.tasks.at[part->task];
    if (!self->rerun->host)
        WEIR_TRY(weir_open_host_device(&self->rerun->host));
    weir_id chained = WEIR_NONE;
    for (int32_t stage = 0, operand = 0; stage < task->nodes.count && chained != value; stage++) {
        const weir_node *node = &graph->job->nodes.at[task->nodes.at[stage]];
        const void **data = NULL;
        weir_node_kernel kernel;
        WEIR_ALLOC(&self->scratch, data, node->inputs.count + node->outputs.count);
        for (int32_t i = 0; i < node->inputs.count; i++) {
            data[i] = part->data;
            if (node->inputs.at[i] == chained)
                continue;
            WEIR_TRY(plain_data(self, weir_task_operand(&graph->plan, task, operand),
                                part->inputs[operand], &data[i]));
            operand++;
        }
        WEIR_TRY(weir_node_kernel_init(&self->scratch, graph->job,
                                       (weir_ids){&task->nodes.at[stage], 1}, &kernel));
        weir_node_kernel_fit(&kernel, graph->job, part->rank);
        WEIR_TRY(weir_evaluate(&self->scratch, self->rerun->host, &kernel.spec,
                               graph->seats[part->rank].call.event.training_step,
                               part->micro_batch == WEIR_NONE ? 0 : part->micro_batch, data));
        part->data = data[node->inputs.count];
        chained = node->outputs.at[0];
    }
    return NULL;
}

static weir_error *collect(fetch *self, weir_id value, piece *part) {
    const weir_rerun_graph *graph = self->graph;
    const weir_register *reg = &graph->plan.registers.at[part->reg];
    part->fidelity = WEIR_MISSING;
    if (!part->output->done)
        return NULL;
    const weir_recorded_stats *recorded = NULL;
    if (graph->replanned)
        recorded = find_by_value(self->recorded.rows, graph->recorded, reg->value, part);
    else if (part->micro_batch != WEIR_NONE)
        recorded = weir_flow_find(&self->recorded, part->reg, part->micro_batch);
    else if (self->recorded.of_register[part->reg].count > 0)
        recorded = &self->recorded.rows.at[self->recorded.of_register[part->reg].at[0]];
    part->fidelity = judge(recorded, &reg->meta, reg->layout, part->output->data);
    if (!part->inputs)
        return plain_data(self, part->reg, part->output, &part->data);
    part->fidelity = part->fidelity == WEIR_VERIFIED ? WEIR_RECOMPUTED : part->fidelity;
    return recompute(self, value, part);
}

static const char *note_for(const fetch *self, weir_arena *arena, const piece *worst) {
    switch (worst->fidelity) {
    case WEIR_VERIFIED: return "verified against the recorded checksum";
    case WEIR_RECOMPUTED:
        return worst->inputs
                   ? "recomputed: it was fused away, and the result of its kernel is verified"
                   : "recomputed: this step recorded no checksum of it";
    case WEIR_APPROXIMATE:
        return weir_arena_printf(arena, "approximate: no recorded checksum matches; %s",
                                 self->graph->reason
                                     ? self->graph->reason
                                     : "the kernels here give other bits than the run's did");
    default:
        return weir_arena_printf(arena, "rank %d did not get that far in step %" PRId64,
                                 worst->rank, self->step);
    }
}

static weir_error *deliver(fetch *self, order *wanted, weir_arena *arena, weir_fetched *out) {
    *out = (weir_fetched){.fidelity = WEIR_MISSING};
    if (wanted->refusal) {
        WEIR_NEED(out->note = weir_arena_strdup(arena, wanted->refusal));
        return NULL;
    }
    const piece *worst = wanted->parts.at;
    WEIR_EACH (piece, part, wanted->parts) {
        if (part->task != WEIR_NONE)
            WEIR_TRY(collect(self, wanted->pieces.value, part));
        wanted->pieces.pieces[part->place] = part->data;
        worst = part->fidelity > worst->fidelity ? part : worst;
    }
    out->fidelity = worst->fidelity;
    WEIR_NEED(out->note = note_for(self, arena, worst));
    if (out->fidelity == WEIR_MISSING)
        return NULL;
    if (wanted->reg == WEIR_NONE)
        return weir_join_pieces(arena, self->graph->recorded->job, &wanted->pieces, &out->array);
    const weir_register *reg = &self->graph->recorded->registers.at[wanted->reg];
    out->array = (weir_array){reg->name, reg->meta,
                              weir_arena_copy(arena, worst->data, 1, weir_meta_bytes(&reg->meta))};
    WEIR_NEED(out->array.data);
    return NULL;
}

static weir_error *no_such_step(const fetch *self) {
    const weir_trace_graph *graph =
        &weir_trace_describe(self->rerun->trace)->graphs.at[self->graph->index];
    if (graph->steps_begun == 0)
        return weir_fail(WEIR_INVALID, "`%s` has not been called", graph->job->name);
    if (self->step >= graph->first_step && self->step < graph->steps_begun)
        return weir_fail(WEIR_INVALID,
                         "the trace no longer has the values of step %" PRId64 " of `%s`",
                         self->step, graph->job->name);
    return weir_fail(WEIR_INVALID,
                     "the trace has steps %" PRId64 " to %" PRId64 " of `%s`, and no step %" PRId64,
                     graph->first_step, graph->steps_begun - 1, graph->job->name, self->step);
}

static weir_error *fetch_all(fetch *self, weir_arena *arena, const weir_value_request *requests,
                             int32_t count, weir_fetched *out) {
    weir_rerun *rerun = self->rerun;
    bool called =
        self->step >= weir_trace_describe(rerun->trace)->graphs.at[self->graph->index].first_step;
    order *orders = NULL;
    if (called)
        WEIR_TRY(weir_rerun_reach(rerun, self->graph, self->step, &called));
    if (!called)
        return no_such_step(self);
    WEIR_TRY(weir_flow_load(rerun->trace, &self->scratch, self->graph->index, self->step,
                            &self->recorded));
    WEIR_ALLOC(&self->scratch, orders, count);
    for (int32_t i = 0; i < count; i++) {
        WEIR_TRY(place_order(self, requests[i], &orders[i]));
        WEIR_EACH (piece, part, orders[i].parts)
            if (part->task == WEIR_NONE)
                WEIR_TRY(read_variable(self, orders[i].pieces.value, part));
    }
    WEIR_TRY(weir_rerun_run(rerun, &self->scratch, self->graph));
    for (int32_t i = 0; i < count; i++)
        WEIR_TRY(deliver(self, &orders[i], arena, &out[i]));
    return NULL;
}

weir_error *weir_rerun_fetch(weir_rerun *rerun, weir_arena *arena, int32_t graph, int64_t step,
                             const weir_value_request *requests, int32_t count, weir_fetched *out) {
    fetch self = {rerun, .step = step};
    weir_error *error = weir_rerun_graph_of(rerun, graph, &self.graph);
    if (!error)
        error = fetch_all(&self, arena, requests, count, out);
    if (error)
        weir_rerun_reset(rerun);
    weir_arena_free(&self.scratch);
    return error;
}
