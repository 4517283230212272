#include "weights.h"

#include <stdio.h>
#include <stdlib.h>

weir_error *model_begin_graph(model_weights *weights, const char *name) {
    weights->next = 0;
    return weir_graph_create(weights->context, name, &weights->graph);
}

static weir_error *make(model_weights *weights, const weight_spec *spec) {
    if (weights->count == MOST_WEIGHTS)
        return weir_error_create(WEIR_LIMIT, "a sample has at most %d weights", MOST_WEIGHTS);
    float *values = malloc(weir_meta_bytes(&spec->meta));
    if (!values)
        return weir_error_create(WEIR_NO_MEMORY, "there is no memory for `%s`", spec->name);
    unsigned seed = (weights->seed * MOST_WEIGHTS + (unsigned)weights->count) * 2654435761U;
    for (int64_t i = 0, count = weir_meta_elements(&spec->meta); i < count; i++)
        values[i] = spec->centre + spec->spread * ((float)rand_r(&seed) / (float)RAND_MAX * 2 - 1);
    weir_tensor **tensor = &weights->tensors[weights->count];
    weir_error *error =
        spec->where
            ? weir_tensor_create_global(weights->context, spec->meta, spec->where, values, tensor)
            : weir_tensor_create(weights->context, spec->meta, values, tensor);
    free(values);
    weights->count += !error;
    return error;
}

weir_error *model_weight_at(weir_source source, model_weights *weights, weight_spec spec,
                            weir_tensor **lazy) {
    if (weights->next == weights->count)
        WEIR_TRY(make(weights, &spec));
    weir_tensor *tensor = weights->tensors[weights->next++];
    return spec.frozen ? weir_graph_buffer_at(source, weights->graph, spec.name, tensor, lazy)
                       : weir_graph_variable_at(source, weights->graph, spec.name, tensor, lazy);
}

weir_error *model_push_numbered(weir_graph *graph, const char *prefix, int32_t number) {
    char name[64];
    snprintf(name, sizeof name, "%s%d", prefix, number);
    return weir_scope_push(graph, name);
}
