// The shorthands for normalizations, dropout and losses.
#include "api/handles.h"
#include "core/base/hash.h"
#include "core/ops/composite.h"

#define EPSILON 1e-5
#define MOMENTUM 0.1

weir_error *weir_layer_norm_at(weir_source source, weir_graph *graph, weir_tensor *x,
                               weir_tensor *scale, weir_tensor *bias, double epsilon,
                               weir_tensor **out) {
    weir_tensor *inputs[] = {x, scale, bias};
    weir_attr attrs[] = {WEIR_INT("axis", scale && scale->meta.ndim > 0 ? -scale->meta.ndim : -1),
                         WEIR_REAL("epsilon", epsilon != 0 ? epsilon : EPSILON)};
    return weir_apply_at(source, graph, &(weir_application){"layer_norm", inputs, 3, attrs, 2}, out,
                         1);
}

weir_error *weir_dropout_at(weir_source source, weir_graph *graph, weir_tensor *x, double rate,
                            uint64_t seed, weir_tensor **out) {
    weir_attr attr = WEIR_REAL("rate", rate);
    WEIR_TRY(weir_apply_at(source, graph, &(weir_application){"dropout", &x, 1, &attr, 1}, out, 1));
    // The name is settled only once the node is in the job, which owns its attributes.
    const weir_node *node = &graph->job->nodes.at[graph->job->nodes.count - 1];
    ((weir_attr *)weir_attrs_find(node->attrs, "seed"))->integer =
        (int64_t)weir_hash_text(seed, node->name);
    return NULL;
}

// Finds the values of a composite's inputs, and where it goes.
static weir_error *begin(weir_source source, weir_graph *graph, const char *what,
                         weir_tensor *const *inputs, int32_t count, weir_tensor **out,
                         weir_id *values, weir_site *site) {
    WEIR_TRY(weir_graph_check_building(graph));
    if (graph->deriving)
        return weir_fail(WEIR_UNSUPPORTED, "a gradient rule cannot add %s", what);
    if (!out)
        return weir_fail(WEIR_INVALID, "%s needs a place for its result", what);
    for (int32_t i = 0; i < count; i++) {
        if (!inputs[i])
            return weir_fail(WEIR_INVALID, "input %d of %s is NULL", i, what);
        WEIR_TRY(weir_graph_value(graph, source, inputs[i], &values[i]));
    }
    *site = (weir_site){graph->own_job, .scope = weir_graph_scope(graph), .source = source};
    return NULL;
}

typedef weir_error *loss_composer(const weir_site *site, weir_id x, weir_id target, weir_id *loss);

static weir_error *add_loss(weir_source source, weir_graph *graph, const char *what,
                            loss_composer *compose, weir_tensor *x, weir_tensor *target,
                            weir_tensor **out) {
    weir_id values[2] = {0}, loss = WEIR_NONE;
    weir_site site;
    WEIR_TRY(begin(source, graph, what, (weir_tensor *[]){x, target}, 2, out, values, &site));
    WEIR_TRY(compose(&site, values[0], values[1], &loss));
    return weir_graph_lazy(graph, loss, out);
}

weir_error *weir_cross_entropy_at(weir_source source, weir_graph *graph, weir_tensor *logits,
                                  weir_tensor *labels, weir_tensor **loss) {
    return weir_error_at(add_loss(source, graph, "a cross-entropy", weir_compose_cross_entropy,
                                  logits, labels, loss),
                         source);
}

weir_error *weir_mse_at(weir_source source, weir_graph *graph, weir_tensor *x, weir_tensor *target,
                        weir_tensor **loss) {
    return weir_error_at(
        add_loss(source, graph, "a mean squared error", weir_compose_mse, x, target, loss), source);
}

static weir_error *add_batch_norm(weir_source source, weir_graph *graph, weir_tensor *x,
                                  const weir_batch_norm_params *params, weir_tensor **out) {
    if (!params)
        return weir_fail(WEIR_INVALID, "a batch norm needs its parameters");
    weir_tensor *inputs[] = {x, params->scale, params->bias, params->mean, params->variance};
    weir_attr epsilon = WEIR_REAL("epsilon", params->epsilon != 0 ? params->epsilon : EPSILON);
    if (!params->training)
        return weir_apply_at(source, graph,
                             &(weir_application){"batch_norm", inputs, 5, &epsilon, 1}, out, 1);
    weir_id values[] = {0, 0, 0, WEIR_NONE, WEIR_NONE}, y = WEIR_NONE;
    weir_site site;
    WEIR_TRY(begin(source, graph, "a batch norm in training", inputs,
                   params->mean || params->variance ? 5 : 3, out, values, &site));
    weir_batch_norm_parts parts = {values[0],
                                   values[1],
                                   values[2],
                                   values[3],
                                   values[4],
                                   epsilon.real,
                                   params->momentum != 0 ? params->momentum : MOMENTUM,
                                   params->synchronized};
    WEIR_TRY(weir_compose_batch_norm(&site, &parts, &y));
    return weir_graph_lazy(graph, y, out);
}

weir_error *weir_batch_norm_at(weir_source source, weir_graph *graph, weir_tensor *x,
                               const weir_batch_norm_params *params, weir_tensor **out) {
    return weir_error_at(add_batch_norm(source, graph, x, params, out), source);
}
