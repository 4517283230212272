// A model's weights. The first graph that asks for them makes them; a later one, such as a graph
// for evaluation, asks in the same order and shares them.
#ifndef WEIR_SAMPLES_MODELS_WEIGHTS_H
#define WEIR_SAMPLES_MODELS_WEIGHTS_H

#include <weir/weir.h>

enum {
    MOST_WEIGHTS = 2048,
};

// Start from zeros, with a context and a seed.
typedef struct {
    weir_context *context;
    unsigned seed;
    weir_graph *graph; // that is being built
    weir_tensor *tensors[MOST_WEIGHTS];
    int32_t count, next;
} model_weights;

// Values are uniform within `spread` of `centre`, and the same in every layout.
typedef struct {
    const char *name;
    weir_meta meta;
    float centre, spread;
    bool frozen;                    // no optimizer changes it
    const weir_distribution *where; // NULL: local
} weight_spec;

weir_error *model_begin_graph(model_weights *weights, const char *name);

// Registers the next weight in the graph's current scope, at the caller's line.
weir_error *model_weight_at(weir_source source, model_weights *weights, weight_spec spec,
                            weir_tensor **lazy);
#define model_weight(weights, lazy, ...)                                                           \
    model_weight_at(WEIR_HERE, (weights), (weight_spec){__VA_ARGS__}, (lazy))

// Opens the scope PREFIX + NUMBER, such as "layer3".
weir_error *model_push_numbered(weir_graph *graph, const char *prefix, int32_t number);

#endif
