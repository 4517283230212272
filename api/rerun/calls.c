// Repeats the recorded calls that lead up to a step, in their order across graphs. One rank's calls
// give the order; the others catch up before each call that they share with it. Calls that update
// no variable are left out.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/rerun/rerun.h"
#include "core/plan/operands.h"

static weir_error *lacking(const weir_rerun_graph *graph, int32_t rank, const char *what) {
    return weir_fail(WEIR_BAD_FILE,
                     "the trace lacks part of `%s` on rank %d, which step %" PRId64
                     " of `%s` needs",
                     what, rank, graph->step, graph->job->name);
}

static weir_error *load(weir_rerun *rerun, const weir_rerun_graph *graph, int32_t rank,
                        weir_held *held, const char *name) {
    const weir_rerun_seat *seat = &graph->seats[rank];
    weir_kept_event kept = held->name;
    kept.call = seat->call.event.number;
    int64_t latest = -1;
    WEIR_TRY(weir_trace_find_kept(rerun->trace, rank, graph->index, &kept, &latest));
    kept.call = latest;
    if (kept.call < 0 || kept.call == held->loaded)
        return NULL;
    weir_arena arena = {0};
    weir_bytes bytes;
    weir_error *error =
        weir_trace_read_kept(rerun->trace, &arena, rank, graph->index, &kept, &bytes);
    bool whole = !error && bytes.size == weir_meta_bytes(&held->storage->header);
    if (whole)
        error = weir_storage_write(rerun->ranks[rank].context->rank, held->storage,
                                   seat->device->queue, bytes.data);
    weir_arena_free(&arena);
    WEIR_TRY(error);
    // A run that was killed while it wrote them had not yet used them.
    if (!whole &&
        (kept.call != seat->call.event.number ||
         graph->step < weir_trace_describe(rerun->trace)->graphs.at[graph->index].steps_completed))
        return lacking(graph, rank, name);
    held->loaded = whole ? kept.call : -1;
    held->changed = false;
    return NULL;
}

static weir_error *load_seat(weir_rerun *rerun, const weir_rerun_graph *graph, int32_t rank) {
    const weir_rerun_seat *seat = &graph->seats[rank];
    const weir_job *job = graph->job;
    for (int32_t i = 0; i < job->variables.count; i++)
        if (seat->variables[i])
            WEIR_TRY(load(rerun, graph, rank, seat->variables[i], job->variables.at[i].name));
    for (int32_t i = 0; i < job->inputs.count; i++)
        if (seat->inputs[i].storage)
            WEIR_TRY(load(rerun, graph, rank, &seat->inputs[i], job->inputs.at[i].name));
    return NULL;
}

static weir_error *insert_result(weir_rerun *rerun, weir_arena *arena, weir_rerun_graph *graph,
                                 weir_id id, int32_t operand, int32_t micro_batch) {
    const weir_task *task = &graph->plan.tasks.at[id];
    const weir_register *reg =
        &graph->plan.registers.at[weir_task_operand(&graph->plan, task, operand)];
    weir_kept_event kept = {0, graph->seats[task->rank].call.event.number, reg->value,
                            WEIR_KEPT_RESULT, micro_batch};
    weir_bytes bytes;
    weir_probe *probe = NULL;
    WEIR_TRY(weir_trace_read_kept(rerun->trace, arena, task->rank, graph->index, &kept, &bytes));
    if (bytes.size != weir_meta_bytes(&reg->meta))
        return graph->reached ? NULL : lacking(graph, task->rank, reg->name);
    return weir_rerun_probe(arena, graph, id,
                            (weir_probe){NULL, operand, micro_batch, true, (void *)bytes.data},
                            &probe);
}

static weir_error *insert_results(weir_rerun *rerun, weir_arena *arena, weir_rerun_graph *graph) {
    const weir_plan *plan = &graph->plan;
    WEIR_EACH (const weir_stream, stream, plan->streams)
        WEIR_EACH (const weir_firing, firing, stream->firings) {
            const weir_task *task = &plan->tasks.at[firing->task];
            if (task->kind != WEIR_TASK_COMPUTE ||
                !graph->job->nodes.at[task->nodes.at[0]].op->host_kernel ||
                graph->seats[task->rank].call.graph == WEIR_NONE)
                continue;
            int32_t inputs = weir_count_operands(plan, task->inputs);
            for (int32_t i = 0; i < weir_count_operands(plan, task->outputs); i++)
                WEIR_TRY(insert_result(rerun, arena, graph, firing->task, inputs + i,
                                       firing->micro_batch));
        }
    return NULL;
}

static weir_error *find_end_of_run(weir_rerun *rerun, weir_arena *arena, weir_rerun_graph *graph) {
    graph->reached = NULL;
    if (graph->step < weir_trace_describe(rerun->trace)->graphs.at[graph->index].steps_completed)
        return NULL;
    const weir_stream_progress *progress = weir_trace_progress(rerun->trace, graph->index);
    weir_machine *machine = NULL;
    WEIR_ALLOC(arena, machine, 1);
    WEIR_TRY(weir_machine_init(arena, graph->recorded, machine));
    for (weir_id id = 0; id < graph->recorded->streams.count; id++)
        weir_machine_set_stream(machine, id, progress[id].begun,
                                weir_settled_firings(&progress[id]));
    graph->reached = machine;
    return NULL;
}

static bool is_updated(const weir_job *job, int32_t variable) {
    return job->values.at[job->variables.at[variable].value].replaced_by != WEIR_NONE;
}

static weir_error *call_seat(const weir_rerun_graph *graph, const weir_rerun_seat *seat) {
    for (int32_t i = 0; i < graph->job->variables.count; i++)
        if (seat->variables[i] && is_updated(graph->job, i))
            seat->variables[i]->changed = true;
    WEIR_TRY(weir_runner_set_training_step(seat->runner, seat->call.event.training_step));
    return weir_runner_call(seat->runner, seat->ports, (weir_source){0}, -1);
}

// Even after an error, no stream reads the probes when this returns.
weir_error *weir_rerun_run(weir_rerun *rerun, weir_arena *arena, weir_rerun_graph *graph) {
    WEIR_TRY(find_end_of_run(rerun, arena, graph));
    WEIR_TRY(insert_results(rerun, arena, graph));
    weir_error *error = NULL;
    for (int32_t rank = 0; rank < rerun->rank_count && !error; rank++)
        error = graph->seats[rank].runner ? call_seat(graph, &graph->seats[rank]) : NULL;
    for (int32_t rank = 0; rank < rerun->rank_count && !error; rank++)
        error = graph->seats[rank].runner ? weir_context_wait(rerun->ranks[rank].context) : NULL;
    for (int32_t rank = 0; error && rank < rerun->rank_count; rank++)
        weir_rank_fail(rerun->ranks[rank].context->rank, weir_error_copy(error));
    for (int32_t rank = 0; error && rank < rerun->rank_count; rank++)
        if (graph->seats[rank].runner)
            weir_runner_unload(graph->seats[rank].runner);
    memset(graph->probes, 0, (size_t)graph->plan.tasks.count * sizeof(weir_probe *));
    if (!error)
        return NULL;
    weir_error *failure = weir_fail(WEIR_DEVICE, "repeating step %" PRId64 " of `%s` failed: %s",
                                    graph->step, graph->job->name, weir_error_message(error));
    weir_error_free(error);
    return failure;
}

static void restart(weir_rerun_rank *rank, int64_t next) {
    rank->next = next;
    WEIR_EACH (weir_held *, held, rank->variables)
        (*held)->loaded = (*held)->changed ? -1 : (*held)->loaded;
}

static weir_error *catch_up(weir_rerun *rerun, int32_t rank, int64_t end);

// Loads what the step starts from, on each rank that called it.
// NOLINTNEXTLINE(misc-no-recursion): only the lead's calls make others catch up
static weir_error *prepare(weir_rerun *rerun, weir_rerun_graph *graph, int64_t step) {
    graph->step = step;
    for (int32_t id = 0; id < rerun->rank_count; id++) {
        weir_rerun_seat *seat = &graph->seats[id];
        weir_rerun_rank *rank = &rerun->ranks[id];
        if (!seat->runner)
            continue;
        WEIR_TRY(weir_trace_call_of_step(rerun->trace, id, graph->index, step, &seat->call));
        if (seat->call.graph == WEIR_NONE)
            continue;
        if (graph->shared && id != rerun->lead) {
            if (rank->next < seat->call.event.origin)
                restart(rank, seat->call.event.origin);
            WEIR_TRY(catch_up(rerun, id, seat->call.event.number));
        }
        rank->next = seat->call.event.number + 1;
        WEIR_TRY(load_seat(rerun, graph, id));
    }
    return NULL;
}

static bool updates_variables(const weir_job *job) {
    for (int32_t i = 0; i < job->variables.count; i++)
        if (is_updated(job, i))
            return true;
    return false;
}

// NOLINTNEXTLINE(misc-no-recursion): as above
static weir_error *catch_up(weir_rerun *rerun, int32_t rank, int64_t end) {
    for (int64_t number = rerun->ranks[rank].next; number < end; number++) {
        weir_recorded_call call;
        weir_rerun_graph *graph = NULL;
        WEIR_TRY(weir_trace_call(rerun->trace, rank, number, &call));
        if (call.graph == WEIR_NONE)
            return weir_fail(WEIR_BAD_FILE,
                             "the trace no longer has call %" PRId64
                             " of rank %d, which lies between that step and its snapshot",
                             number, rank);
        if (!updates_variables(weir_trace_describe(rerun->trace)->graphs.at[call.graph].job))
            continue;
        WEIR_TRY(weir_rerun_graph_of(rerun, call.graph, &graph));
        if (graph->shared && rank != rerun->lead)
            continue;
        weir_arena arena = {0};
        WEIR_TRY(prepare(rerun, graph, call.event.step));
        weir_error *error = weir_rerun_run(rerun, &arena, graph);
        weir_arena_free(&arena);
        WEIR_TRY(error);
    }
    return NULL;
}

static weir_error *move_saved(weir_rank *rank, weir_queue *queue, weir_held *held, bool restores) {
    if (restores) {
        held->changed = held->saved_changed;
        return weir_storage_write(rank, held->storage, queue, held->saved);
    }
    held->saved_changed = held->changed;
    if (!held->saved)
        WEIR_NEED(held->saved = malloc(weir_meta_bytes(&held->storage->header) + 1));
    return weir_storage_read(rank, held->storage, queue, held->saved);
}

static weir_error *move_all_saved(weir_rerun *rerun, const weir_rerun_graph *graph, bool restores) {
    for (int32_t rank = 0; rank < rerun->rank_count; rank++) {
        const weir_rerun_seat *seat = &graph->seats[rank];
        for (int32_t i = 0; seat->runner && i < graph->job->variables.count; i++)
            if (seat->variables[i] && is_updated(graph->job, i))
                WEIR_TRY(move_saved(rerun->ranks[rank].context->rank, seat->device->queue,
                                    seat->variables[i], restores));
    }
    return NULL;
}

weir_error *weir_rerun_reach(weir_rerun *rerun, weir_rerun_graph *graph, int64_t step,
                             bool *called) {
    weir_recorded_call call = {WEIR_NONE};
    int32_t lead = -1;
    while (call.graph == WEIR_NONE && ++lead < rerun->rank_count)
        if (graph->seats[lead].runner)
            WEIR_TRY(weir_trace_call_of_step(rerun->trace, lead, graph->index, step, &call));
    *called = call.graph != WEIR_NONE;
    if (!*called)
        return NULL;
    int64_t next = rerun->ranks[lead].next;
    if (rerun->saved_graph == graph && rerun->saved_step == step && rerun->lead == lead) {
        WEIR_TRY(move_all_saved(rerun, graph, true));
    } else {
        // A step that was incomplete when it ran may have gone on since, in a live run.
        bool resumes = rerun->lead == lead && rerun->start <= call.event.origin &&
                       call.event.origin <= next && next <= call.event.number &&
                       rerun->saved_complete;
        for (int32_t rank = 0; !resumes && rank < rerun->rank_count; rank++)
            restart(&rerun->ranks[rank], rank == lead ? call.event.origin : 0);
        rerun->start = resumes ? rerun->start : call.event.origin;
        rerun->lead = lead;
        WEIR_TRY(catch_up(rerun, lead, call.event.number));
    }
    WEIR_TRY(prepare(rerun, graph, step));
    rerun->saved_graph = graph;
    rerun->saved_step = step;
    rerun->saved_complete =
        step < weir_trace_describe(rerun->trace)->graphs.at[graph->index].steps_completed;
    return move_all_saved(rerun, graph, false);
}
