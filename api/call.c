// Compares a call's tensors with those that the graph was compiled for, before anything is queued.
#include <inttypes.h>
#include <string.h>

#include "api/drift.h"
#include "api/handles.h"

static weir_tensor_form form_of_value(const weir_job *job, weir_id id) {
    const weir_value *value = &job->values.at[id];
    return (weir_tensor_form){&value->meta, &job->placements.at[value->placement], value->sbp};
}

static weir_tensor_form form_of_tensor(const weir_tensor *tensor) {
    return (weir_tensor_form){&tensor->meta, &tensor->placement, tensor->sbp};
}

static weir_error *check_real(const weir_graph *graph, const weir_tensor *tensor, const char *role,
                              const char *name) {
    if (tensor && !tensor->graph && tensor->context == graph->context)
        return NULL;
    return weir_fail(WEIR_INVALID, "the %s `%s` of `%s` needs a real tensor of its context, not %s",
                     role, name, graph->job->name,
                     !tensor         ? "NULL"
                     : tensor->graph ? "a lazy one"
                                     : "one of another");
}

static weir_error *reject(weir_graph *graph, weir_source call, const weir_port *port,
                          const weir_tensor *given) {
    weir_arena arena = {0};
    weir_finding finding;
    int64_t step = weir_runner_steps(graph->runner);
    weir_label where = weir_placement_label(&given->placement);
    weir_label sbp = weir_sbp_label(given->sbp, given->placement.mesh_ndim);
    weir_meta_event seen = {
        port->value, 0,         step, given->storage ? given->storage->header : given->meta,
        where.chars, sbp.chars, true};
    weir_error *error =
        weir_drift_finding(&arena, call, graph->job, port, graph->context->rank->id, step,
                           form_of_value(graph->job, port->value), form_of_tensor(given), &finding);
    if (!error)
        error = weir_runner_reject(graph->runner, &finding, &seen);
    weir_arena_free(&arena);
    return error;
}

static weir_error *take_input(weir_graph *graph, weir_source call, int32_t index,
                              const weir_tensor *given) {
    const weir_port *port = &graph->job->inputs.at[index];
    weir_tensor_form expected = form_of_value(graph->job, port->value);
    graph->ports[index] = NULL;
    if (!given && weir_placement_index(expected.placement, graph->context->rank->id) == WEIR_NONE)
        return NULL;
    WEIR_TRY(check_real(graph, given, "input", port->name));
    if (!weir_same_form(expected, form_of_tensor(given)))
        return reject(graph, call, port, given);
    graph->ports[index] = given->storage;
    return NULL;
}

static weir_error *check_output(const weir_graph *graph, int32_t index, const weir_tensor *given) {
    const weir_port *port = &graph->job->outputs.at[index];
    weir_tensor_form expected = form_of_value(graph->job, port->value);
    WEIR_TRY(check_real(graph, given, "output", port->name));
    if (!weir_same_form(expected, form_of_tensor(given)))
        return weir_fail(WEIR_INVALID,
                         "the output `%s` of `%s` is %s, but the tensor given for it is %s",
                         port->name, graph->job->name, weir_form_label(expected).chars,
                         weir_form_label(form_of_tensor(given)).chars);
    WEIR_EACH (weir_storage *const, variable, graph->variables)
        if (*variable && *variable == given->storage)
            return weir_fail(WEIR_INVALID,
                             "the output `%s` cannot be written into a variable of `%s`",
                             port->name, graph->job->name);
    return NULL;
}

static weir_error *check_counts(const weir_graph *graph, int32_t inputs, int32_t outputs) {
    const weir_job *job = graph->job;
    if (!graph->runner)
        return weir_fail(WEIR_INVALID, "the graph `%s` has not been compiled", job->name);
    if (inputs == job->inputs.count && outputs == job->outputs.count)
        return NULL;
    return weir_fail(WEIR_INVALID,
                     "the graph `%s` has %d input%s and %d output%s, but was given %d and %d",
                     job->name, job->inputs.count, weir_plural(job->inputs.count),
                     job->outputs.count, weir_plural(job->outputs.count), inputs, outputs);
}

weir_error *weir_graph_call_at(weir_source source, weir_graph *graph, int64_t step,
                               weir_tensor *const *inputs, int32_t input_count,
                               weir_tensor **outputs, int32_t output_count) {
    WEIR_REQUIRE(graph && step >= WEIR_UNNUMBERED, "a graph, and a step from 0 up");
    WEIR_TRY(check_counts(graph, inputs ? input_count : 0, outputs ? output_count : 0));
    const weir_job *job = graph->job;
    for (int32_t i = 0; inputs && i < job->inputs.count; i++)
        WEIR_TRY(take_input(graph, source, i, inputs[i]));
    for (int32_t i = 0; outputs && i < job->outputs.count; i++) {
        if (outputs[i])
            WEIR_TRY(check_output(graph, i, outputs[i]));
        else
            WEIR_TRY(weir_tensor_for_value(graph, job->outputs.at[i].value, NULL, &outputs[i]));
        graph->ports[job->inputs.count + i] = outputs[i]->storage;
    }
    return weir_runner_call(graph->runner, graph->ports, source, step);
}
