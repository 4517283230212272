// From a built graph to a loaded one: rank 0 compiles and checks, and each rank gets its own part.
#include <stdlib.h>
#include <string.h>

#include "api/fit.h"
#include "api/handles.h"
#include "core/base/hash.h"
#include "core/proto/part.h"

typedef struct {
    weir_arena arena;
    weir_graph *graph;
    weir_graph_options options;
    weir_graph_key key;
    const weir_plan *whole;
    weir_plan_index *index;
} compilation;

// What a rank tells the one that compiles.
typedef struct {
    weir_memory_limit memory;
    int64_t calls;
} circumstances;

static circumstances own_circumstances(const compilation *work) {
    const weir_graph *graph = work->graph;
    circumstances own = {{weir_memory_limit_for(&work->options, graph->device->device)},
                         work->options.calls};
    for (const weir_graph *other = graph->context->graphs; other; other = other->next)
        if (other->runner && !other->destroyed && other->device == graph->device)
            own.memory.taken += other->part.plan->memory_bytes[graph->context->rank->id];
    return own;
}

// `offers` has each rank's circumstances; it is NULL for a graph that is this rank's alone.
static weir_error *check(compilation *work, const weir_bytes *offers, weir_findings *findings) {
    const weir_plan *plan = work->whole;
    weir_memory_limit *limits = NULL;
    int64_t *calls = NULL;
    WEIR_ALLOC(&work->arena, limits, plan->rank_count);
    WEIR_ALLOC(&work->arena, calls, plan->rank_count);
    for (int32_t rank = 0; offers && rank < plan->rank_count; rank++) {
        circumstances theirs;
        memcpy(&theirs, offers[rank].data, sizeof theirs);
        limits[rank] = theirs.memory;
        calls[rank] = theirs.calls;
    }
    if (!offers)
        limits[plan->rank_count - 1] = own_circumstances(work).memory;
    bool pooled = work->options.memory_limit == 0 &&
                  !work->graph->context->rank->comm->own_process &&
                  work->graph->device->device->backend->host_memory;
    WEIR_TRY(weir_plan_check(&work->arena, plan, findings));
    WEIR_TRY(weir_plan_check_memory(&work->arena, plan, limits, pooled, findings));
    return weir_check_call_counts(&work->arena, plan, calls, findings);
}

static weir_error *record(const compilation *work) {
    weir_sink *sink = work->graph->context->rank->sink;
    return sink ? sink->add_graph(sink, work->key, work->graph->job, work->whole) : NULL;
}

static weir_error *plan_and_check(compilation *work, const weir_bytes *offers) {
    weir_graph *graph = work->graph;
    weir_rank *rank = graph->context->rank;
    weir_error *error = NULL;
    if (!graph->given_plan)
        error = weir_plan_job(graph->job, graph->device->device, rank->count, rank->id,
                              &work->options, graph->slots, &graph->own_plan);
    work->whole = graph->given_plan ? graph->given_plan : graph->own_plan;
    WEIR_TRY(weir_first_error(error, record(work)));
    weir_findings findings = {0};
    if (!work->options.no_check)
        WEIR_TRY(check(work, offers, &findings));
    if (findings.count > 0)
        return weir_fail_finding(&findings.at[0]);
    WEIR_TRY(weir_plan_index_create(&work->arena, work->whole, &work->index));
    return weir_plan_part(work->index, rank->id, &graph->part);
}

static weir_error *send_part(weir_rank *rank, const compilation *work, int32_t to) {
    weir_arena arena = {0};
    weir_part part = {0};
    weir_bytes bytes = {0};
    weir_error *error = weir_plan_part(work->index, to, &part);
    if (!error)
        error = weir_part_encode(&arena, &part, &bytes);
    if (!error)
        error = weir_rank_answer(rank, to, bytes);
    weir_plan_destroy(part.plan);
    weir_arena_free(&arena);
    return error;
}

static weir_error *compile_for_all(weir_rank *rank, const weir_bytes *offers, void *data) {
    WEIR_TRY(plan_and_check(data, offers));
    for (int32_t to = 1; to < rank->count; to++)
        WEIR_TRY(send_part(rank, data, to));
    return weir_rank_answer(rank, 0, (weir_bytes){0});
}

static weir_error *receive_part(compilation *work, const char *purpose) {
    weir_graph *graph = work->graph;
    weir_rank *rank = graph->context->rank;
    weir_letter *letter = NULL;
    WEIR_TRY(weir_agree_on_job(rank, graph->job, &work->options));
    circumstances own = own_circumstances(work);
    WEIR_TRY(weir_rank_confer(rank, purpose, (weir_bytes){(const uint8_t *)&own, sizeof own},
                              compile_for_all, work, &letter));
    weir_error *error =
        rank->id == 0 ? NULL
                      : weir_part_decode((weir_bytes){letter->bytes, letter->size},
                                         &graph->context->ops, &graph->part_job, &graph->part);
    free(letter);
    return error;
}

static weir_graph_key next_key(const weir_graph *graph) {
    weir_context *context = graph->context;
    uint64_t key = graph->shared ? weir_hash_int(0, context->shared_graphs_made++)
                                 : weir_hash_int((uint64_t)context->rank->id + 1,
                                                 context->local_graphs_made++);
    return key | 1;
}

static weir_error *compile(compilation *work) {
    weir_graph *graph = work->graph;
    weir_context *context = graph->context;
    weir_label purpose = weir_label_printf("compiling `%s`", graph->job->name);
    work->key = next_key(graph);
    if (!graph->device)
        WEIR_TRY(weir_context_device(context, context->device_name, &graph->device));
    WEIR_ALLOC(&graph->arena, graph->ports, graph->job->inputs.count + graph->job->outputs.count);
    // Loading waits for the whole device, which must not be waiting for another rank meanwhile.
    if (graph->device->device->backend->boxing)
        WEIR_TRY(weir_rank_wait(context->rank, context->rank->calls_made));
    WEIR_TRY(weir_graph_finish_job(graph, &work->options));
    WEIR_TRY(graph->shared ? receive_part(work, purpose.chars) : plan_and_check(work, NULL));
    weir_runner_params params = {work->key,           &graph->part,          work->whole,
                                 graph->shared,       graph->device->device, graph->variables.at,
                                 &context->recording, context->tap};
    WEIR_TRY(weir_runner_load(context->rank, &params, &graph->runner));
    WEIR_TRY(weir_runner_set_training_step(graph->runner, graph->first_step));
    // No rank starts step 0, or refuses it, before all have loaded.
    return graph->shared
               ? weir_rank_confer(context->rank, purpose.chars, (weir_bytes){0}, NULL, NULL, NULL)
               : NULL;
}

weir_error *weir_graph_compile(weir_graph *graph, const weir_graph_options *options) {
    WEIR_REQUIRE(graph, "a graph");
    if (graph->ports)
        return weir_fail(WEIR_INVALID, "the graph `%s` has %s already", graph->job->name,
                         graph->runner ? "been compiled" : "failed to compile");
    weir_rank *rank = graph->context->rank;
    WEIR_TRY(weir_rank_status(rank));
    compilation work = {.graph = graph, .options = options ? *options : (weir_graph_options){0}};
    graph->building = false;
    graph->shared = rank->count > 1 && (graph->given_plan || weir_job_is_global(graph->job));
    weir_error *error = compile(&work);
    weir_arena_free(&work.arena);
    if (graph->shared)
        return weir_rank_fail_with(rank, error);
    if (weir_error_finding(error))
        weir_rank_report(rank, weir_error_finding(error));
    return error;
}
