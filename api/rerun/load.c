// Opens the ranks of a re-execution, and loads graphs on them.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/rerun/rerun.h"
#include "core/job/copy.h"
#include "core/plan/check.h"
#include "kernels/devices.h"

#define MOST_THREADS 1024

weir_error *weir_rerun_open(weir_trace *trace, weir_rerun **out) {
    if (!weir_trace_has_values(trace))
        return weir_fail(WEIR_UNSUPPORTED,
                         "there are no recorded values here; run with --trace FILE --record "
                         "values, or with WEIR_TRACE and WEIR_RECORD=values");
    WEIR_NEED(*out = calloc(1, sizeof **out));
    (*out)->trace = trace;
    return NULL;
}

weir_error *weir_rerun_use_device(weir_rerun *rerun, const char *device) {
    weir_device *opened = NULL;
    WEIR_TRY(weir_device_open(device, &(weir_device_params){0}, &opened));
    rerun->device = opened->backend->name;
    opened->backend->close(opened);
    return NULL;
}

static weir_error *open_ranks(weir_rerun *rerun) {
    int32_t count = weir_trace_describe(rerun->trace)->rank_count;
    weir_comm **comms = NULL;
    WEIR_ALLOC(&rerun->arena, comms, count);
    WEIR_ALLOC(&rerun->arena, rerun->ranks, count);
    WEIR_TRY(weir_thread_comms(count, comms));
    rerun->rank_count = count;
    weir_context_params params = {.device = WEIR_DEFAULT_DEVICE, .stall_after = -1};
    weir_error *error = NULL;
    for (int32_t rank = 0; rank < count; rank++) {
        if (error)
            comms[rank]->close(comms[rank], true);
        else
            error = weir_context_open(&params, comms[rank], &rerun->ranks[rank].context);
    }
    return error;
}

// The probes put the recorded results in place.
static weir_error *do_nothing(const weir_op *op, const weir_host_call *call) {
    (void)op, (void)call;
    return NULL;
}

static weir_error *infer_nothing(const weir_op_args *args, weir_meta *outputs) {
    (void)outputs;
    return weir_fail(WEIR_INVALID, "a recorded %s has no shape rule", args->op->name);
}

static weir_error *copy_job(weir_rerun *rerun, weir_rerun_graph *graph) {
    WEIR_TRY(weir_job_copy(graph->recorded->job, &graph->job));
    WEIR_EACH (weir_node, node, graph->job->nodes) {
        if (node->op || node->refusal)
            continue;
        weir_op stand_in = {node->type,
                            "",
                            WEIR_FAMILY_MOVEMENT,
                            node->inputs.count,
                            node->inputs.count,
                            node->outputs.count,
                            .placing = node->inputs.count ? WEIR_FOLLOWS_INPUTS : WEIR_PLACED,
                            .infer = infer_nothing,
                            .host_kernel = do_nothing};
        WEIR_NEED(node->op = weir_arena_copy(&rerun->arena, &stand_in, 1, sizeof stand_in));
    }

    return NULL;
}

static weir_error *read_setup(weir_rerun *rerun, const weir_rerun_graph *graph, int32_t rank,
                              weir_kept_kind kind, weir_bytes *out) {
    return weir_trace_read_kept(rerun->trace, &rerun->arena, rank, graph->index,
                                &(weir_kept_event){.kind = kind}, out);
}

// Falls back from the recorded device to the best one here.
static weir_error *open_device(weir_rerun *rerun, weir_rerun_graph *graph, int32_t rank) {
    weir_context *context = rerun->ranks[rank].context;
    weir_open_device **device = &graph->seats[rank].device;
    weir_bytes threads, choices;
    WEIR_TRY(read_setup(rerun, graph, rank, WEIR_KEPT_THREADS, &threads));
    WEIR_TRY(read_setup(rerun, graph, rank, WEIR_KEPT_CHOICES, &choices));
    int32_t count = 0;
    if (threads.size == sizeof count)
        memcpy(&count, threads.data, sizeof count);
    if (count > 0 && count <= MOST_THREADS)
        context->device_params.threads = count;
    const char *names[] = {rerun->device ? rerun->device : graph->recorded->device,
                           WEIR_DEFAULT_DEVICE, "reference"};
    weir_error *error = weir_context_device(context, names[0], device);
    for (int32_t i = 1; error && i < WEIR_LENGTH(names); i++) {
        weir_error_free(error);
        error = weir_context_device(context, names[i], device);
    }
    WEIR_TRY(error);
    const weir_backend *backend = (*device)->device->backend;
    if (!weir_same_text(backend->name, graph->recorded->device))
        WEIR_NEED(graph->reason =
                      weir_arena_printf(&rerun->arena, "it ran on %s and was repeated on %s",
                                        graph->recorded->device, backend->name));
    else if (backend->adopt_choices && choices.size > 0)
        return backend->adopt_choices((*device)->device, (const char *)choices.data);
    return NULL;
}

// False if the rank has no piece.
static bool piece_on(const weir_job *job, weir_id id, int32_t rank, weir_meta *out) {
    const weir_value *value = &job->values.at[id];
    const weir_placement *placement = &job->placements.at[value->placement];
    int32_t index = weir_placement_index(placement, rank);
    if (index != WEIR_NONE)
        *out = weir_piece(&value->meta, placement, value->sbp, index).meta;
    return index != WEIR_NONE;
}

static weir_error *make_storage(const weir_rerun_graph *graph, int32_t rank, weir_id value,
                                weir_storage **out) {
    weir_meta piece;
    return piece_on(graph->job, value, rank, &piece)
               ? weir_storage_create(graph->seats[rank].device->device, &piece, out)
               : NULL;
}

static weir_error *bind_variable(weir_rerun *rerun, weir_rerun_graph *graph, int32_t id,
                                 int32_t index, int64_t serial) {
    weir_rerun_rank *rank = &rerun->ranks[id];
    weir_device *device = graph->seats[id].device->device;
    weir_meta piece;
    if (!piece_on(graph->job, graph->job->variables.at[index].value, id, &piece))
        return NULL;
    const char *key = weir_arena_printf(&rerun->arena, "%" PRId64, serial);
    WEIR_NEED(key);
    weir_id known = serial ? weir_map_get(&rank->serials, key) : WEIR_NONE;
    weir_held *held = known == WEIR_NONE ? NULL : rank->variables.at[known];
    if (!held) {
        WEIR_ALLOC(&rerun->arena, held, 1);
        *held = (weir_held){.name = {.item = serial, .kind = WEIR_KEPT_VARIABLE}, .loaded = -1};
        WEIR_TRY(weir_map_put(&rerun->arena, &rank->serials, key, rank->variables.count));
        WEIR_PUSH(&rerun->arena, rank->variables, held);
        WEIR_TRY(weir_storage_create(device, &piece, &held->storage));
    }
    if (held->storage->device != device || !weir_same_meta(&held->storage->header, &piece))
        return weir_fail(WEIR_BAD_FILE,
                         "the trace is damaged: two unlike variables are one tensor");
    graph->seats[id].variables[index] = held;
    return NULL;
}

static weir_error *make_tensors(weir_rerun *rerun, weir_rerun_graph *graph, int32_t rank) {
    const weir_job *job = graph->job;
    weir_rerun_seat *seat = &graph->seats[rank];
    weir_bytes serials;
    WEIR_TRY(read_setup(rerun, graph, rank, WEIR_KEPT_BINDINGS, &serials));
    WEIR_ALLOC(&rerun->arena, seat->variables, job->variables.count);
    WEIR_ALLOC(&rerun->arena, seat->inputs, job->inputs.count);
    WEIR_ALLOC(&rerun->arena, seat->ports, job->inputs.count + job->outputs.count);
    for (int32_t i = 0; i < job->variables.count; i++) {
        int64_t serial = 0;
        if (serials.size == (size_t)job->variables.count * sizeof serial)
            memcpy(&serial, serials.data + (size_t)i * sizeof serial, sizeof serial);
        WEIR_TRY(bind_variable(rerun, graph, rank, i, serial));
    }
    for (int32_t i = 0; i < job->inputs.count; i++) {
        WEIR_TRY(make_storage(graph, rank, job->inputs.at[i].value, &seat->ports[i]));
        seat->inputs[i] = (weir_held){
            seat->ports[i], {.item = job->inputs.at[i].value, .kind = WEIR_KEPT_INPUT}, -1};
    }
    for (int32_t i = 0; i < job->outputs.count; i++)
        WEIR_TRY(make_storage(graph, rank, job->outputs.at[i].value,
                              &seat->ports[job->inputs.count + i]));
    return NULL;
}

static weir_error *load_seat(weir_rerun *rerun, weir_rerun_graph *graph, weir_plan_index *index,
                             int32_t rank) {
    weir_rerun_seat *seat = &graph->seats[rank];
    weir_storage **variables = NULL;
    WEIR_ALLOC(&rerun->arena, variables, graph->job->variables.count);
    for (int32_t i = 0; i < graph->job->variables.count; i++)
        variables[i] = seat->variables[i] ? seat->variables[i]->storage : NULL;
    WEIR_TRY(weir_plan_part(index, rank, &seat->part));
    weir_runner_params params = {(weir_graph_key)graph->index + 1,
                                 &seat->part,
                                 &graph->plan,
                                 graph->shared,
                                 seat->device->device,
                                 variables,
                                 .tap = &graph->tap,
                                 .one_by_one = true};
    return weir_runner_load(rerun->ranks[rank].context->rank, &params, &seat->runner);
}

static void unload_seats(const weir_rerun *rerun, weir_rerun_graph *graph) {
    for (int32_t rank = 0; graph->seats && rank < rerun->rank_count; rank++) {
        weir_runner_destroy(graph->seats[rank].runner);
        weir_plan_destroy(graph->seats[rank].part.plan);
        graph->seats[rank].runner = NULL;
        graph->seats[rank].part = (weir_part){0};
    }
}

static weir_error *load_seats(weir_rerun *rerun, weir_rerun_graph *graph, const weir_plan *plan) {
    weir_plan_index *index = NULL;
    graph->plan = *plan;
    graph->plan.job = graph->job;
    WEIR_TRY(weir_plan_index_create(&rerun->arena, &graph->plan, &index));
    int32_t channels = rerun->ranks[0].context->rank->channels_used;
    weir_error *error = NULL;
    for (int32_t rank = 0; rank < rerun->rank_count && !error; rank++)
        error = graph->seats[rank].device ? load_seat(rerun, graph, index, rank) : NULL;
    if (error)
        unload_seats(rerun, graph);
    for (int32_t rank = 0; error && rank < rerun->rank_count; rank++)
        rerun->ranks[rank].context->rank->channels_used = channels;
    return error;
}

// The recorded plan gives the recorded bits, but another machine may lack its kernels, and one that
// deadlocks would do so again.
static weir_error *try_recorded_plan(weir_rerun *rerun, weir_rerun_graph *graph) {
    weir_findings findings = {0};
    WEIR_TRY(weir_plan_check(&rerun->arena, graph->recorded, &findings));
    if (findings.count > 0) {
        graph->reason = "its plan fails the check, so its job was compiled again";
        return NULL;
    }
    weir_error *error = load_seats(rerun, graph, graph->recorded);
    if (weir_error_code(error) != WEIR_UNSUPPORTED && !weir_error_finding(error))
        return error;
    weir_error_free(error);
    graph->reason = "its plan cannot run on this machine, so its job was compiled again";
    return NULL;
}

static weir_error *list_makers(weir_arena *arena, const weir_plan *plan, weir_ids **out) {
    WEIR_ALLOC(arena, *out, plan->job->nodes.count);
    for (weir_id id = 0; id < plan->tasks.count; id++)
        if (plan->tasks.at[id].kind == WEIR_TASK_COMPUTE ||
            plan->tasks.at[id].kind == WEIR_TASK_INPUT)
            WEIR_EACH (const weir_id, node, plan->tasks.at[id].nodes)
                WEIR_PUSH(arena, (*out)[*node], id);
    return NULL;
}

static weir_error *load_graph(weir_rerun *rerun, weir_rerun_graph *graph) {
    int32_t seats = 0, last = 0;
    WEIR_TRY(copy_job(rerun, graph));
    WEIR_ALLOC(&rerun->arena, graph->seats, rerun->rank_count);
    WEIR_EACH (const weir_task, task, graph->recorded->tasks) {
        if (task->rank >= rerun->rank_count)
            return weir_fail(WEIR_BAD_FILE,
                             "the trace is damaged: a plan has more ranks than the run");
        if (graph->seats[task->rank].device)
            continue;
        WEIR_TRY(open_device(rerun, graph, last = task->rank));
        WEIR_TRY(make_tensors(rerun, graph, task->rank));
        seats++;
    }
    if (seats != 1 && seats != rerun->rank_count)
        return weir_fail(WEIR_BAD_FILE, "the trace is damaged: a plan lacks some ranks");
    graph->shared = seats > 1;
    if (!graph->reason)
        WEIR_TRY(try_recorded_plan(rerun, graph));
    if (graph->reason) {
        weir_device *device = graph->seats[last].device->device;
        WEIR_TRY(weir_job_set_device(graph->job, device->backend->name));
        WEIR_TRY(weir_plan_job(graph->job, device, rerun->rank_count, last,
                               &(weir_graph_options){0}, (weir_slot_overrides){0},
                               &graph->replanned));
        WEIR_TRY(load_seats(rerun, graph, graph->replanned));
    }
    WEIR_ALLOC(&rerun->arena, graph->probes, graph->plan.tasks.count);
    WEIR_TRY(list_makers(&rerun->arena, graph->recorded, &graph->recorded_makers));
    return list_makers(&rerun->arena, &graph->plan, &graph->makers);
}

weir_error *weir_rerun_graph_of(weir_rerun *rerun, int32_t index, weir_rerun_graph **out) {
    const weir_plan *plan = NULL;
    WEIR_TRY(weir_trace_plan(rerun->trace, index, &plan));
    if (!rerun->ranks)
        WEIR_TRY(open_ranks(rerun));
    while (rerun->graphs.count <= index)
        WEIR_PUSH(&rerun->arena, rerun->graphs, NULL);
    if ((*out = rerun->graphs.at[index]))
        return NULL;
    WEIR_ALLOC(&rerun->arena, *out, 1);
    **out = (weir_rerun_graph){weir_rerun_tap, index, plan};
    rerun->graphs.at[index] = *out;
    return weir_wrap(load_graph(rerun, *out), "cannot repeat `%s`", plan->job->name);
}

static void free_graph(const weir_rerun *rerun, weir_rerun_graph *graph) {
    unload_seats(rerun, graph);
    for (int32_t rank = 0; graph->seats && rank < rerun->rank_count; rank++)
        for (int32_t i = 0;
             graph->seats[rank].ports && i < graph->job->inputs.count + graph->job->outputs.count;
             i++)
            weir_storage_release(graph->seats[rank].ports[i]);
    weir_plan_destroy(graph->replanned);
    weir_job_destroy(graph->job);
}

void weir_rerun_reset(weir_rerun *rerun) {
    weir_rerun_rank *end = rerun->ranks;
    while (end && end < rerun->ranks + rerun->rank_count && end->context)
        weir_rank_stop_monitor(end++->context->rank);
    WEIR_EACH (weir_rerun_graph *, graph, rerun->graphs)
        if (*graph)
            free_graph(rerun, *graph);
    for (weir_rerun_rank *rank = rerun->ranks; rank != end; rank++) {
        WEIR_EACH (weir_held *, held, rank->variables) {
            weir_storage_release((*held)->storage);
            free((*held)->saved);
        }
        weir_context_discard(rank->context);
    }
    if (rerun->host)
        rerun->host->backend->close(rerun->host);
    weir_arena_free(&rerun->arena);
    *rerun = (weir_rerun){.trace = rerun->trace, .device = rerun->device};
}

void weir_rerun_close(weir_rerun *rerun) {
    if (rerun)
        weir_rerun_reset(rerun);
    free(rerun);
}
