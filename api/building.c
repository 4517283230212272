// Lazy interpretation: registering tensors, scopes, and applying ops.
#include <inttypes.h>
#include <string.h>

#include "api/handles.h"
#include "core/base/limits.h"
#include "core/ops/gradient.h"

weir_error *weir_graph_check_building(const weir_graph *graph) {
    if (!graph)
        return weir_fail(WEIR_INVALID, "the graph is NULL");
    if (!graph->building)
        return weir_fail(WEIR_INVALID, "the graph `%s` is complete, and nothing can be added to it",
                         graph->job->name);
    return NULL;
}

const char *weir_graph_scope(const weir_graph *graph) {
    if (graph->deriving)
        return graph->deriving->node.scope;
    return graph->scopes.count ? graph->scopes.at[graph->scopes.count - 1] : "";
}

static char *within_scope(weir_graph *graph, const char *name) {
    const char *scope = weir_graph_scope(graph);
    return weir_arena_printf(&graph->arena, "%s%s%s", scope, *scope ? "/" : "", name);
}

weir_error *weir_scope_push(weir_graph *graph, const char *name) {
    WEIR_TRY(weir_graph_check_building(graph));
    WEIR_REQUIRE(name && *name, "a name");
    if (graph->scopes.count >= WEIR_MAX_NESTING)
        return weir_fail(WEIR_LIMIT, "scopes nest past the limit of %d", WEIR_MAX_NESTING);
    const char *path = within_scope(graph, name);
    WEIR_NEED(path);
    WEIR_PUSH(&graph->arena, graph->scopes, path);
    return NULL;
}

weir_error *weir_scope_pop(weir_graph *graph) {
    WEIR_TRY(weir_graph_check_building(graph));
    WEIR_REQUIRE(graph->scopes.count > 0, "an open scope");
    graph->scopes.count--;
    return NULL;
}

weir_error *weir_graph_lazy(weir_graph *graph, weir_id id, weir_tensor **out) {
    const weir_value *value = &graph->job->values.at[id];
    WEIR_ALLOC(&graph->arena, *out, 1);
    **out = (weir_tensor){graph->context, value->meta, graph->job->placements.at[value->placement],
                          value->sbp,     graph,       id};
    return NULL;
}

// The first real tensor decides the graph's device.
static weir_error *admit(weir_graph *graph, const weir_tensor *tensor, const char *role) {
    if (!tensor || tensor->graph || tensor->context != graph->context)
        return weir_fail(WEIR_INVALID, "%s needs a real tensor of the graph's context", role);
    if (graph->device && graph->device != tensor->device)
        return weir_fail(WEIR_INVALID, "%s is on %s, but the graph `%s` is on %s", role,
                         tensor->placement.device, graph->job->name,
                         graph->device->device->backend->name);
    if (!graph->device)
        WEIR_TRY(weir_job_set_device(graph->own_job, tensor->placement.device));
    graph->device = tensor->device;
    return NULL;
}

static weir_error *add_source(weir_graph *graph, weir_node_request request, const char *name,
                              const weir_tensor *tensor, weir_id *value) {
    WEIR_TRY(admit(graph, tensor, weir_label_printf("the %s `%s`", request.type, name).chars));
    request.scope = weir_graph_scope(graph);
    request.output_names = &name;
    request.output_metas = &tensor->meta;
    request.sbp = tensor->sbp;
    WEIR_TRY(weir_job_add_placement(graph->own_job, &tensor->placement, &request.placement));
    WEIR_TRY(weir_job_add(graph->own_job, &request, NULL));
    *value = graph->job->values.count - 1;
    return NULL;
}

static weir_label serial_key(const weir_tensor *tensor) {
    return weir_label_printf("%" PRId64, tensor->serial);
}

static weir_error *add_variable(weir_graph *graph, weir_source source, const char *name,
                                const weir_tensor *tensor, bool trainable, weir_id *value) {
    // The room comes first, so that the list cannot fall behind the job's.
    graph->variables.count = graph->job->variables.count;
    WEIR_PUSH(&graph->arena, graph->variables, NULL);
    weir_node_request request = {"variable", .source = source,
                                 .attrs = WEIR_ATTRS(WEIR_INT("trainable", trainable))};
    WEIR_TRY(add_source(graph, request, name, tensor, value));
    graph->variables.at[graph->variables.count - 1] = weir_storage_retain(tensor->storage);
    const char *key = weir_arena_strdup(&graph->arena, serial_key(tensor).chars);
    WEIR_NEED(key);
    return weir_map_put(&graph->arena, &graph->captured, key, *value);
}

weir_id weir_graph_find_value(const weir_graph *graph, const weir_tensor *tensor) {
    if (tensor->graph)
        return tensor->graph == graph ? tensor->value : WEIR_NONE;
    return tensor->context == graph->context
               ? weir_map_get(&graph->captured, serial_key(tensor).chars)
               : WEIR_NONE;
}

weir_error *weir_graph_value(weir_graph *graph, weir_source source, const weir_tensor *tensor,
                             weir_id *value) {
    if (tensor->graph && tensor->graph != graph)
        return weir_fail(WEIR_INVALID, "`%s` is a lazy tensor of the graph `%s`, not of `%s`",
                         tensor->graph->job->values.at[tensor->value].name,
                         tensor->graph->job->name, graph->job->name);
    *value = weir_graph_find_value(graph, tensor);
    if (*value != WEIR_NONE)
        return NULL;
    const char *name = NULL;
    for (int32_t number = graph->job->variables.count;
         !name || weir_job_find_value(graph->job, name) != WEIR_NONE; number++)
        WEIR_NEED(name = within_scope(graph, weir_label_printf("constant_%d", number).chars));
    return add_variable(graph, source, name, tensor, false, value);
}

weir_error *weir_graph_add(weir_graph *graph, weir_node_request *request,
                           weir_tensor *const *inputs, weir_tensor **outputs,
                           int32_t output_count) {
    const weir_op *op = request->op = weir_op_set_find(&graph->context->ops, request->type);
    if (!op)
        return weir_fail(WEIR_INVALID, "there is no op \"%s\"", request->type);
    if (output_count != op->outputs || (output_count > 0 && !outputs))
        return weir_fail(WEIR_INVALID, "%s needs a place for its %d result%s", op->name,
                         op->outputs, weir_plural(op->outputs));
    weir_id *values = NULL;
    WEIR_ALLOC(&graph->arena, values, request->input_count);
    for (int32_t i = 0; i < request->input_count; i++) {
        if (!inputs[i])
            return weir_fail(WEIR_INVALID, "input %d of %s is NULL", i, op->name);
        WEIR_TRY(weir_graph_value(graph, request->source, inputs[i], &values[i]));
    }
    request->inputs = values;
    weir_id first = graph->job->values.count;
    if (graph->deriving) {
        weir_id *results = NULL;
        WEIR_ALLOC(&graph->arena, results, output_count);
        WEIR_TRY(weir_backward_add(graph->deriving, *request, results));
    } else {
        request->scope = weir_graph_scope(graph);
        if (request->name)
            WEIR_NEED(request->name = within_scope(graph, request->name));
        WEIR_TRY(weir_job_add(graph->own_job, request, NULL));
    }
    for (int32_t i = 0; i < output_count; i++)
        WEIR_TRY(weir_graph_lazy(graph, first + i, &outputs[i]));
    return NULL;
}

static weir_error *register_tensor(weir_source source, weir_graph *graph, const char *type,
                                   const char *name, const weir_tensor *tensor,
                                   weir_tensor **lazy) {
    WEIR_TRY(weir_graph_check_building(graph));
    if (!name || !lazy)
        return weir_fail(WEIR_INVALID, "the %s needs a name and a place for its lazy tensor", type);
    weir_id value = WEIR_NONE;
    WEIR_NEED(name = within_scope(graph, name));
    if (strcmp(type, "input") == 0)
        WEIR_TRY(
            add_source(graph, (weir_node_request){type, .source = source}, name, tensor, &value));
    else
        WEIR_TRY(add_variable(graph, source, name, tensor, strcmp(type, "variable") == 0, &value));
    return weir_graph_lazy(graph, value, lazy);
}

weir_error *weir_graph_input_at(weir_source source, weir_graph *graph, const char *name,
                                const weir_tensor *like, weir_tensor **lazy) {
    return weir_error_at(register_tensor(source, graph, "input", name, like, lazy), source);
}

weir_error *weir_graph_variable_at(weir_source source, weir_graph *graph, const char *name,
                                   weir_tensor *tensor, weir_tensor **lazy) {
    return weir_error_at(register_tensor(source, graph, "variable", name, tensor, lazy), source);
}

weir_error *weir_graph_buffer_at(weir_source source, weir_graph *graph, const char *name,
                                 weir_tensor *tensor, weir_tensor **lazy) {
    return weir_error_at(register_tensor(source, graph, "buffer", name, tensor, lazy), source);
}

weir_error *weir_graph_output_at(weir_source source, weir_graph *graph, const char *name,
                                 weir_tensor *tensor) {
    weir_node_request request = {"output", .source = source, .input_count = 1,
                                 .attrs = WEIR_ATTRS(WEIR_TEXT("name", name))};
    weir_error *error = weir_graph_check_building(graph);
    return weir_error_at(error ? error : weir_graph_add(graph, &request, &tensor, NULL, 0), source);
}
