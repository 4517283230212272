// Gradients and optimizers for a graph that is being built.
#include <stdlib.h>

#include "api/handles.h"
#include "core/passes/backward.h"
#include "core/passes/optimizer.h"

static weir_error *find_tensor(const weir_graph *graph, const weir_tensor *tensor, const char *role,
                               weir_id *out) {
    *out = tensor ? weir_graph_find_value(graph, tensor) : WEIR_NONE;
    if (*out == WEIR_NONE)
        return weir_fail(WEIR_INVALID, "%s is not a tensor of the graph `%s`", role,
                         graph->job->name);
    return NULL;
}

// A pass that fails half way leaves a job that nobody meant, so the graph is closed.
static weir_error *spoil(weir_graph *graph, int32_t nodes_before, weir_error *error) {
    if (error && graph->job->nodes.count > nodes_before) {
        graph->building = false;
        graph->spoilt = true;
    }
    return error;
}

static weir_error *differentiate(weir_graph *graph, const weir_tensor *loss, bool again) {
    weir_id value = WEIR_NONE;
    WEIR_TRY(weir_graph_check_building(graph));
    WEIR_TRY(find_tensor(graph, loss, "the loss", &value));
    if (graph->deriving)
        return weir_fail(WEIR_INVALID, "a gradient rule cannot start a backward pass");
    if (graph->grads.count > 0 && again && value == graph->loss)
        return NULL;
    if (graph->grads.count > 0)
        return weir_fail(WEIR_INVALID, "the graph `%s` has a backward pass already, for `%s`",
                         graph->job->name, graph->job->values.at[graph->loss].name);
    graph->loss = value;
    int32_t before = graph->job->nodes.count;
    return spoil(graph, before,
                 weir_differentiate(&graph->arena, graph->own_job, value, graph, &graph->grads));
}

weir_error *weir_backward_at(weir_source source, weir_graph *graph, weir_tensor *loss) {
    return weir_error_at(differentiate(graph, loss, false), source);
}

static weir_error *find_gradient(weir_graph *graph, const weir_tensor *tensor, weir_tensor **out) {
    weir_id value = WEIR_NONE;
    WEIR_TRY(weir_graph_check_building(graph));
    WEIR_REQUIRE(out, "a place for its result");
    WEIR_TRY(find_tensor(graph, tensor, "what was given", &value));
    if (graph->grads.count == 0)
        return weir_fail(WEIR_INVALID, "the graph `%s` has no backward pass yet", graph->job->name);
    if (value >= graph->grads.count || graph->grads.at[value] == WEIR_NONE)
        return weir_fail(
            WEIR_INVALID,
            "`%s` has no gradient: it does not lie between the loss and a variable that trains",
            graph->job->values.at[value].name);
    return weir_graph_lazy(graph, graph->grads.at[value], out);
}

weir_error *weir_gradient_at(weir_source source, weir_graph *graph, weir_tensor *tensor,
                             weir_tensor **gradient) {
    return weir_error_at(find_gradient(graph, tensor, gradient), source);
}

static int compare_storages(const void *a, const void *b) {
    uintptr_t left = (uintptr_t) * (weir_storage *const *)a,
              right = (uintptr_t) * (weir_storage *const *)b;
    return (left > right) - (left < right);
}

// The job takes two variables for two tensors, so it cannot keep one's readers from the other's
// update.
static weir_error *check_apart(weir_graph *graph) {
    const weir_job *job = graph->job;
    WEIR_VEC(weir_storage *) sorted = {0};
    WEIR_ASSIGN(&graph->arena, sorted, graph->variables.at, job->variables.count);
    qsort(sorted.at, (size_t)sorted.count, sizeof(weir_storage *), compare_storages);
    for (int32_t i = 0; i < job->variables.count; i++) {
        weir_storage **own = &graph->variables.at[i];
        if (!*own || job->values.at[job->variables.at[i].value].replaced_by == WEIR_NONE)
            continue;
        weir_storage **found =
            bsearch(own, sorted.at, (size_t)sorted.count, sizeof(weir_storage *), compare_storages);
        if ((found > sorted.at && found[-1] == *own) ||
            (found + 1 < sorted.at + sorted.count && found[1] == *own))
            return weir_error_at(
                weir_fail(WEIR_INVALID,
                          "the variable `%s` is updated, but another has the same memory; to tie "
                          "weights, register the tensor once and use its lazy tensor twice",
                          job->variables.at[i].name),
                job->nodes.at[job->variables.at[i].node].source);
    }
    return NULL;
}

static weir_error *add_updates(weir_graph *graph, const weir_optimizer *optimizer,
                               weir_source source) {
    int32_t known = graph->job->variables.count;
    WEIR_TRY(weir_add_optimizer(graph->own_job, graph->grads, optimizer, source));
    return weir_graph_make_variables(graph, known, &(weir_arrays){0});
}

static weir_error *minimize(weir_graph *graph, const weir_tensor *loss,
                            const weir_optimizer *optimizer, weir_source source) {
    WEIR_REQUIRE(optimizer, "an optimizer");
    WEIR_TRY(weir_optimizer_check(optimizer));
    WEIR_TRY(differentiate(graph, loss, true));
    if (graph->minimizes)
        return weir_fail(WEIR_INVALID, "the graph `%s` has an optimizer already", graph->job->name);
    graph->minimizes = true;
    int32_t before = graph->job->nodes.count;
    return spoil(graph, before, add_updates(graph, optimizer, source));
}

weir_error *weir_minimize_at(weir_source source, weir_graph *graph, weir_tensor *loss,
                             const weir_optimizer *optimizer) {
    return weir_error_at(minimize(graph, loss, optimizer, source), source);
}

weir_error *weir_graph_finish_job(weir_graph *graph, const weir_graph_options *options) {
    if (graph->spoilt)
        return weir_fail(WEIR_INVALID, "the graph `%s` is incomplete, since training it failed",
                         graph->job->name);
    WEIR_TRY(check_apart(graph));
    weir_job *cut = NULL;
    WEIR_TRY(weir_job_cut_as_asked(graph->job, options, &cut));
    if (cut && graph->given_plan) {
        weir_job_destroy(cut);
        return weir_fail(WEIR_INVALID, "`%s` is compiled already, without micro-batches",
                         graph->job->name);
    }
    if (cut)
        graph->job = graph->cut_job = cut;
    return NULL;
}

int64_t weir_graph_step(const weir_graph *graph) {
    return !graph          ? -1
           : graph->runner ? weir_runner_training_step(graph->runner)
                           : graph->first_step;
}
