#include "gpt.h"

#include <math.h>
#include <stdlib.h>

// Uniform within this has GPT-2's standard deviation of 0.02.
#define SPREAD 0.0346F

typedef struct {
    model_weights *weights;
    weir_graph *graph;
    const gpt_config *config;
    int32_t stage;
    weir_tensor *mask; // this stage's
    gpt_place place;
} network;

static const weir_distribution *place_on(const gpt_config *config, int32_t stage,
                                         weir_spread over_data, weir_spread over_tensor,
                                         gpt_place *place) {
    int32_t size = config->data * config->tensor;
    if (size * config->stages == 1)
        return NULL;
    for (int32_t i = 0; i < size; i++)
        place->ranks[i] = stage * size + i;
    place->distribution = (weir_distribution){place->ranks, size, {config->data, config->tensor}};
    if (config->data > 1)
        place->distribution.sbp.along[0] = over_data;
    if (config->tensor > 1)
        place->distribution.sbp.along[1] = over_tensor;
    return &place->distribution;
}

const weir_distribution *gpt_batch_on(const gpt_config *config, int32_t stage, gpt_place *place) {
    return place_on(config, stage, WEIR_SPLIT(0), WEIR_BROADCAST, place);
}

// For a weight of the stage in hand. The result lasts until the next call.
static const weir_distribution *lying(network *net, weir_spread over_tensor) {
    return place_on(net->config, net->stage, WEIR_BROADCAST, over_tensor, &net->place);
}

static weir_error *to_stage(network *net, weir_tensor **x) {
    return weir_to_global(net->graph, *x, gpt_batch_on(net->config, net->stage, &net->place), x);
}

static weir_error *drop(const network *net, weir_tensor **x) {
    return net->config->dropout > 0
               ? weir_dropout(net->graph, *x, net->config->dropout, net->weights->seed, x)
               : NULL;
}

static weir_error *norm(network *net, const char *name, weir_tensor *x, weir_tensor **y) {
    weir_meta each = WEIR_META(WEIR_F32, net->config->width);
    weir_tensor *scale = NULL, *bias = NULL;
    WEIR_TRY(weir_scope_push(net->graph, name));
    WEIR_TRY(model_weight(net->weights, &scale, "weight", each, .centre = 1,
                          .where = lying(net, WEIR_BROADCAST)));
    WEIR_TRY(model_weight(net->weights, &bias, "bias", each, .where = lying(net, WEIR_BROADCAST)));
    WEIR_TRY(weir_layer_norm(net->graph, x, scale, bias, 0, y));
    return weir_scope_pop(net->graph);
}

// Each rank of a tensor group makes some of the outputs.
static weir_error *fan_out(network *net, const char *name, int64_t outputs, weir_tensor *x,
                           weir_tensor **y) {
    weir_tensor *w = NULL, *b = NULL;
    WEIR_TRY(weir_scope_push(net->graph, name));
    WEIR_TRY(model_weight(net->weights, &w, "weight",
                          WEIR_META(WEIR_F32, outputs, net->config->width), .spread = SPREAD,
                          .where = lying(net, WEIR_SPLIT(0))));
    WEIR_TRY(model_weight(net->weights, &b, "bias", WEIR_META(WEIR_F32, outputs),
                          .where = lying(net, WEIR_SPLIT(0))));
    WEIR_TRY(weir_linear(net->graph, x, w, b, y));
    return weir_scope_pop(net->graph);
}

// Each takes the inputs that it made, and an all-reduce adds up the results.
static weir_error *fan_in(network *net, weir_tensor **x) {
    int64_t width = net->config->width, inputs = weir_tensor_meta(*x).dims[2];
    weir_tensor *w = NULL, *b = NULL;
    WEIR_TRY(weir_scope_push(net->graph, "proj"));
    WEIR_TRY(model_weight(net->weights, &w, "weight", WEIR_META(WEIR_F32, width, inputs),
                          .spread = SPREAD / sqrtf(2 * (float)net->config->layers),
                          .where = lying(net, WEIR_SPLIT(1))));
    WEIR_TRY(model_weight(net->weights, &b, "bias", WEIR_META(WEIR_F32, width),
                          .where = lying(net, WEIR_BROADCAST)));
    WEIR_TRY(weir_linear(net->graph, *x, w, b, x));
    if (net->config->tensor > 1)
        WEIR_TRY(to_stage(net, x));
    WEIR_TRY(weir_scope_pop(net->graph));
    return drop(net, x);
}

// [N,heads,context,width/heads]
static weir_error *project_heads(network *net, const char *name, weir_tensor *x, weir_tensor **y) {
    const gpt_config *config = net->config;
    WEIR_TRY(fan_out(net, name, config->width, x, y));
    WEIR_TRY(weir_reshape(
        net->graph, *y,
        WEIR_LIST(-1, config->context, config->heads, config->width / config->heads), y));
    return weir_transpose(net->graph, *y, WEIR_LIST(0, 2, 1, 3), y);
}

static weir_error *attention(network *net, weir_tensor **x) {
    const gpt_config *config = net->config;
    weir_graph *graph = net->graph;
    weir_tensor *q = NULL, *k = NULL, *v = NULL, *scores = NULL;
    WEIR_TRY(weir_scope_push(graph, "attn"));
    WEIR_TRY(project_heads(net, "q", *x, &q));
    WEIR_TRY(project_heads(net, "k", *x, &k));
    WEIR_TRY(project_heads(net, "v", *x, &v));
    WEIR_TRY(weir_matmul_nt(graph, q, k, &scores));
    WEIR_TRY(weir_scale(graph, scores, sqrt((double)config->heads / config->width), &scores));
    WEIR_TRY(weir_add(graph, scores, net->mask, &scores));
    WEIR_TRY(weir_softmax(graph, scores, &scores));
    WEIR_TRY(weir_matmul(graph, scores, v, x));
    WEIR_TRY(weir_transpose(graph, *x, WEIR_LIST(0, 2, 1, 3), x));
    WEIR_TRY(weir_reshape(graph, *x, WEIR_LIST(-1, config->context, config->width), x));
    WEIR_TRY(fan_in(net, x));
    return weir_scope_pop(graph);
}

static weir_error *feed_forward(network *net, weir_tensor **x) {
    WEIR_TRY(weir_scope_push(net->graph, "mlp"));
    WEIR_TRY(fan_out(net, "fc", 4 * (int64_t)net->config->width, *x, x));
    WEIR_TRY(weir_gelu(net->graph, *x, x));
    WEIR_TRY(fan_in(net, x));
    return weir_scope_pop(net->graph);
}

static weir_error *block(network *net, weir_tensor **x) {
    weir_tensor *branch = NULL;
    WEIR_TRY(norm(net, "ln1", *x, &branch));
    WEIR_TRY(attention(net, &branch));
    WEIR_TRY(weir_add(net->graph, *x, branch, x));
    WEIR_TRY(norm(net, "ln2", *x, &branch));
    WEIR_TRY(feed_forward(net, &branch));
    return weir_add(net->graph, *x, branch, x);
}

// Keeps each token from attending to later ones. It is a real tensor, and so becomes a constant.
static weir_error *make_mask(network *net) {
    int64_t length = net->config->context;
    weir_meta meta = WEIR_META(WEIR_F32, length, length);
    const weir_distribution *where = lying(net, WEIR_BROADCAST);
    float *values = malloc(weir_meta_bytes(&meta));
    if (!values)
        return weir_error_create(WEIR_NO_MEMORY, "there is no memory for the mask");
    for (int64_t i = 0; i < length * length; i++)
        values[i] = i % length > i / length ? -INFINITY : 0;
    weir_error *error =
        where ? weir_tensor_create_global(net->weights->context, meta, where, values, &net->mask)
              : weir_tensor_create(net->weights->context, meta, values, &net->mask);
    free(values);
    return error;
}

static weir_error *embed(network *net, weir_tensor *tokens, weir_tensor **table, weir_tensor **x) {
    const gpt_config *config = net->config;
    weir_tensor *positions = NULL;
    WEIR_TRY(weir_scope_push(net->graph, "embed"));
    WEIR_TRY(model_weight(net->weights, table, "tokens",
                          WEIR_META(WEIR_F32, config->vocabulary, config->width), .spread = SPREAD,
                          .where = lying(net, WEIR_BROADCAST)));
    WEIR_TRY(model_weight(net->weights, &positions, "positions",
                          WEIR_META(WEIR_F32, config->context, config->width), .spread = SPREAD,
                          .where = lying(net, WEIR_BROADCAST)));
    WEIR_TRY(weir_embedding(net->graph, *table, tokens, x));
    WEIR_TRY(weir_add(net->graph, *x, positions, x));
    WEIR_TRY(drop(net, x));
    return weir_scope_pop(net->graph);
}

static weir_error *check(const gpt_config *config) {
    if (config->data < 1 || config->tensor < 1 || config->data > GPT_MOST_RANKS / config->tensor)
        return weir_error_create(WEIR_INVALID, "a stage has from 1 to %d ranks", GPT_MOST_RANKS);
    if (config->stages < 1 || config->stages > config->layers)
        return weir_error_create(WEIR_INVALID, "%d layers cannot fill %d stages", config->layers,
                                 config->stages);
    if (config->heads < 1 || config->width % config->heads != 0 ||
        config->heads % config->tensor != 0)
        return weir_error_create(
            WEIR_INVALID,
            "the %d heads must divide the width of %d, and be shared equally among %d ranks",
            config->heads, config->width, config->tensor);
    return NULL;
}

weir_error *gpt_forward(model_weights *weights, const gpt_config *config, weir_tensor *tokens,
                        weir_tensor **logits) {
    network net = {weights, weights->graph, config};
    weir_tensor *table = NULL, *x = NULL;
    WEIR_TRY(check(config));
    WEIR_TRY(embed(&net, tokens, &table, &x));
    WEIR_TRY(make_mask(&net));
    for (int32_t layer = 0; layer < config->layers; layer++) {
        WEIR_TRY(model_push_numbered(net.graph, "block", layer));
        if (layer * config->stages / config->layers > net.stage) {
            net.stage++;
            WEIR_TRY(to_stage(&net, &x));
            WEIR_TRY(make_mask(&net));
        }
        WEIR_TRY(block(&net, &x));
        WEIR_TRY(weir_scope_pop(net.graph));
    }
    WEIR_TRY(weir_scope_push(net.graph, "head"));
    WEIR_TRY(norm(&net, "ln", x, &x));
    if (config->stages > 1)
        WEIR_TRY(weir_to_global(net.graph, table, lying(&net, WEIR_BROADCAST), &table));
    WEIR_TRY(weir_linear(net.graph, x, table, NULL, logits));
    return weir_scope_pop(net.graph);
}
