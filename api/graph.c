// A graph's life, and what it tells about itself.
#include <stdlib.h>
#include <string.h>

#include "api/handles.h"

weir_error *weir_graph_new(weir_context *context, const char *name, weir_graph **out) {
    for (const weir_graph *other = context->graphs; other; other = other->next)
        if (!other->destroyed && other->job && strcmp(other->job->name, name) == 0)
            return weir_fail(WEIR_INVALID, "there is already a graph named `%s`", name);
    weir_graph *graph = calloc(1, sizeof *graph);
    WEIR_NEED(graph);
    graph->context = context;
    graph->next = context->graphs;
    *out = context->graphs = graph;
    return NULL;
}

weir_error *weir_graph_create(weir_context *context, const char *name, weir_graph **out) {
    WEIR_REQUIRE(context && name && *name && out, "a context, a name and a place for its result");
    weir_graph *graph = NULL;
    WEIR_TRY(weir_graph_new(context, name, &graph));
    weir_error *error = weir_job_create(name, context->device_name, &graph->own_job);
    if (error) {
        weir_graph_free(graph);
        return error;
    }
    graph->job = graph->own_job;
    graph->building = true;
    *out = graph;
    return NULL;
}

weir_error *weir_graph_make_variables(weir_graph *graph, int32_t first,
                                      const weir_arrays *weights) {
    graph->variables.count = first;
    for (int32_t i = first; i < graph->job->variables.count; i++) {
        weir_tensor *tensor = NULL;
        WEIR_PUSH(&graph->arena, graph->variables, NULL);
        WEIR_TRY(weir_tensor_for_value(graph, graph->job->variables.at[i].value,
                                       i < weights->count ? weights->at[i].data : NULL, &tensor));
        graph->variables.at[i] = weir_storage_retain(tensor->storage);
        weir_tensor_release(tensor);
    }
    return NULL;
}

static void release_variables(weir_graph *graph) {
    WEIR_EACH (weir_storage *, variable, graph->variables)
        weir_storage_release(*variable);
    graph->variables.count = 0;
}

void weir_graph_free(weir_graph *graph) {
    weir_graph **link = &graph->context->graphs;
    while (*link != graph)
        link = &(*link)->next;
    *link = graph->next;
    weir_runner_destroy(graph->runner);
    release_variables(graph);
    weir_plan_destroy(graph->part.plan);
    weir_plan_destroy(graph->own_plan);
    weir_job_destroy(graph->part_job);
    weir_job_destroy(graph->cut_job);
    weir_job_destroy(graph->own_job);
    weir_model_close(graph->own_model);
    weir_arena_free(&graph->arena);
    free(graph);
}

void weir_graph_destroy(weir_graph *graph) {
    if (!graph)
        return;
    // A failure stays with the context, which reports it when it closes.
    if (graph->runner)
        weir_error_free(weir_rank_wait(graph->context->rank, weir_runner_last_call(graph->runner)));
    if (!graph->runner || !graph->shared) {
        weir_graph_free(graph);
        return;
    }
    // Other ranks may still be calling it, and the watchdog needs its plan to explain their wait.
    weir_runner_unload(graph->runner);
    release_variables(graph);
    graph->destroyed = true;
}

int32_t weir_graph_input_count(const weir_graph *graph) {
    return graph ? graph->job->inputs.count : 0;
}

int32_t weir_graph_output_count(const weir_graph *graph) {
    return graph ? graph->job->outputs.count : 0;
}

const char *weir_graph_input_name(const weir_graph *graph, int32_t index) {
    return index >= 0 && index < weir_graph_input_count(graph) ? graph->job->inputs.at[index].name
                                                               : NULL;
}

const char *weir_graph_output_name(const weir_graph *graph, int32_t index) {
    return index >= 0 && index < weir_graph_output_count(graph) ? graph->job->outputs.at[index].name
                                                                : NULL;
}

weir_error *weir_graph_make_input(weir_graph *graph, int32_t index, weir_tensor **out) {
    WEIR_REQUIRE(weir_graph_input_name(graph, index) && out,
                 "a graph, the index of one of its inputs and a place for its result");
    return weir_tensor_for_value(graph, graph->job->inputs.at[index].value, NULL, out);
}
