#include "resnet.h"

#include <math.h>

enum {
    EXPANSION = 4,
};

typedef struct {
    model_weights *weights;
    weir_graph *graph;
    const resnet_config *config;
} network;

static weir_error *conv(const network *net, const char *name, int64_t channels, int32_t size,
                        int32_t stride, weir_tensor **x) {
    weir_tensor *w = NULL;
    WEIR_TRY(weir_scope_push(net->graph, name));
    WEIR_TRY(model_weight(net->weights, &w, "weight",
                          WEIR_META(WEIR_F32, channels, weir_tensor_meta(*x).dims[1], size, size),
                          .spread = sqrtf(6 / (float)(channels * size * size)),
                          .where = net->config->copies));
    WEIR_TRY(weir_conv2d(net->graph, *x, w, NULL,
                         &(weir_window){.stride = stride, .padding = size / 2}, x));
    return weir_scope_pop(net->graph);
}

static weir_error *norm(const network *net, const char *name, weir_tensor **x) {
    weir_meta each = WEIR_META(WEIR_F32, weir_tensor_meta(*x).dims[1]);
    const weir_distribution *copies = net->config->copies;
    weir_batch_norm_params params = {.training = net->config->training,
                                     .synchronized = net->config->synchronized};
    WEIR_TRY(weir_scope_push(net->graph, name));
    WEIR_TRY(
        model_weight(net->weights, &params.scale, "weight", each, .centre = 1, .where = copies));
    WEIR_TRY(model_weight(net->weights, &params.bias, "bias", each, .where = copies));
    WEIR_TRY(model_weight(net->weights, &params.mean, "running_mean", each, .frozen = true,
                          .where = copies));
    WEIR_TRY(model_weight(net->weights, &params.variance, "running_var", each, .centre = 1,
                          .frozen = true, .where = copies));
    WEIR_TRY(weir_batch_norm(net->graph, *x, &params, x));
    return weir_scope_pop(net->graph);
}

static weir_error *bottleneck(const network *net, int64_t width, int32_t stride, weir_tensor **x) {
    weir_graph *graph = net->graph;
    weir_tensor *shortcut = *x;
    WEIR_TRY(conv(net, "conv1", width, 1, 1, x));
    WEIR_TRY(norm(net, "bn1", x));
    WEIR_TRY(weir_relu(graph, *x, x));
    WEIR_TRY(conv(net, "conv2", width, 3, stride, x));
    WEIR_TRY(norm(net, "bn2", x));
    WEIR_TRY(weir_relu(graph, *x, x));
    WEIR_TRY(conv(net, "conv3", width * EXPANSION, 1, 1, x));
    WEIR_TRY(norm(net, "bn3", x));
    if (stride > 1 || weir_tensor_meta(shortcut).dims[1] != width * EXPANSION) {
        WEIR_TRY(weir_scope_push(graph, "downsample"));
        WEIR_TRY(conv(net, "0", width * EXPANSION, 1, stride, &shortcut));
        WEIR_TRY(norm(net, "1", &shortcut));
        WEIR_TRY(weir_scope_pop(graph));
    }
    WEIR_TRY(weir_add(graph, *x, shortcut, x));
    return weir_relu(graph, *x, x);
}

static weir_error *layer(const network *net, int32_t index, weir_tensor **x) {
    WEIR_TRY(model_push_numbered(net->graph, "layer", index + 1));
    for (int32_t block = 0; block < net->config->blocks[index]; block++) {
        WEIR_TRY(model_push_numbered(net->graph, "", block));
        WEIR_TRY(bottleneck(net, (int64_t)net->config->width << index,
                            index > 0 && block == 0 ? 2 : 1, x));
        WEIR_TRY(weir_scope_pop(net->graph));
    }
    return weir_scope_pop(net->graph);
}

static weir_error *classifier(const network *net, weir_tensor **x) {
    int64_t features = weir_tensor_meta(*x).dims[1], classes = net->config->classes;
    float spread = 1 / sqrtf((float)features);
    weir_tensor *w = NULL, *b = NULL;
    WEIR_TRY(weir_scope_push(net->graph, "fc"));
    WEIR_TRY(weir_reduce_mean(net->graph, *x, WEIR_LIST(2, 3), x));
    WEIR_TRY(model_weight(net->weights, &w, "weight", WEIR_META(WEIR_F32, classes, features),
                          .spread = spread, .where = net->config->copies));
    WEIR_TRY(model_weight(net->weights, &b, "bias", WEIR_META(WEIR_F32, classes), .spread = spread,
                          .where = net->config->copies));
    WEIR_TRY(weir_linear(net->graph, *x, w, b, x));
    return weir_scope_pop(net->graph);
}

weir_error *resnet_forward(model_weights *weights, const resnet_config *config, weir_tensor *images,
                           weir_tensor **logits) {
    network net = {weights, weights->graph, config};
    weir_tensor *x = images;
    WEIR_TRY(conv(&net, "conv1", config->width, 7, 2, &x));
    WEIR_TRY(norm(&net, "bn1", &x));
    WEIR_TRY(weir_relu(net.graph, x, &x));
    WEIR_TRY(
        weir_max_pool2d(net.graph, x, &(weir_window){.size = 3, .stride = 2, .padding = 1}, &x));
    for (int32_t index = 0; index < 4 && config->blocks[index] > 0; index++)
        WEIR_TRY(layer(&net, index, &x));
    WEIR_TRY(classifier(&net, &x));
    *logits = x;
    return NULL;
}
