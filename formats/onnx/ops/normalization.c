#include "core/ops/composite.h"
#include "formats/onnx/converter.h"

static double epsilon_of(const weir_onnx_node *node) {
    return weir_onnx_real(node, "epsilon", 1e-5);
}

// An exporter may store equal statistics once, and each norm needs its own to update.
static weir_error *running_statistic(weir_onnx_node *node, int32_t index, const char *role,
                                     weir_id *out) {
    weir_onnx_tensor own = *node->inputs.at[index], *tensor = node->inputs.at[index];
    if (weir_map_get(&node->im->read_counts, tensor->name) > 1) {
        WEIR_NEED(own.name =
                      weir_arena_printf(node->im->scratch, "%s/%s", node->proto->output[0], role));
        own.value = WEIR_NONE;
        tensor = &own;
    }
    return weir_onnx_value(node->im, tensor, node->origin, out);
}

// ONNX's momentum is the weight of the old statistics.
static weir_error *train_batch_norm(weir_onnx_node *node) {
    weir_onnx_importer *im = node->im;
    weir_batch_norm_parts parts = {.mean = WEIR_NONE,
                                   .variance = WEIR_NONE,
                                   .epsilon = epsilon_of(node),
                                   .momentum = 1 - weir_onnx_real(node, "momentum", 0.9)};
    WEIR_TRY(weir_onnx_need_metas(node));
    WEIR_TRY(weir_onnx_value(im, node->inputs.at[0], node->origin, &parts.x));
    WEIR_TRY(weir_onnx_value(im, node->inputs.at[1], node->origin, &parts.scale));
    WEIR_TRY(weir_onnx_value(im, node->inputs.at[2], node->origin, &parts.bias));
    if (node->inputs.at[3]->storage && node->inputs.at[4]->storage) {
        WEIR_TRY(running_statistic(node, 3, "running_mean", &parts.mean));
        WEIR_TRY(running_statistic(node, 4, "running_var", &parts.variance));
    }
    weir_site site = {im->model->job, weir_onnx_node_name(node->proto), node->origin->scope,
                      node->origin->source, node->proto->output[0]};
    weir_id y = WEIR_NONE;
    WEIR_TRY(weir_compose_batch_norm(&site, &parts, &y));
    return weir_onnx_computed(im, site.result_name, y, node->results);
}

static weir_error *convert_batch_norm(weir_onnx_node *node) {
    // Before opset 14, further outputs were what asked for training.
    bool training = weir_onnx_int(node, "training_mode", 0) != 0;
    for (size_t i = 1; i < node->proto->n_output; i++)
        training = training || node->proto->output[i][0];
    node->inputs.at[3]->trainable = node->inputs.at[4]->trainable = false; // running statistics
    if (weir_onnx_int(node, "spatial", 1) == 0)
        return weir_fail(WEIR_UNSUPPORTED, "statistics for each position are not supported");
    if (training)
        return train_batch_norm(node);
    weir_attrs attrs = WEIR_ATTRS(WEIR_REAL("epsilon", epsilon_of(node)));
    return weir_onnx_emit(node, "batch_norm", node->inputs, attrs, NULL);
}

// Over the axes from `axis` on. A scale or a bias that is NULL changes nothing.
static weir_error *layer_norm(weir_onnx_node *node, weir_onnx_tensor *x, int32_t axis,
                              weir_onnx_tensor *scale, weir_onnx_tensor *bias,
                              weir_onnx_tensor **out) {
    weir_onnx_tensor *vectors[] = {scale, bias};
    weir_meta row = x->meta;
    while (row.ndim > x->meta.ndim - axis)
        row = weir_onnx_without_axis(row, 0);
    for (int32_t i = 0; i < 2; i++) {
        if (!vectors[i])
            WEIR_TRY(weir_onnx_emit_number(node, row.dtype, i == 0, &vectors[i]));
        WEIR_TRY(weir_onnx_emit_expand(node, vectors[i], &row, &vectors[i]));
    }
    weir_attrs attrs = WEIR_ATTRS(WEIR_INT("axis", axis), WEIR_REAL("epsilon", epsilon_of(node)));
    return weir_onnx_emit(node, "layer_norm", WEIR_OPERANDS(x, vectors[0], vectors[1]), attrs, out);
}

// 1 / sqrt(the mean of x^2 + epsilon)
static weir_error *inverse_size(weir_onnx_node *node, weir_onnx_tensor *x, unsigned axes,
                                weir_onnx_tensor **out) {
    WEIR_EMIT(node, &x, "mul", x, x);
    WEIR_TRY(weir_onnx_emit_reduce(node, "reduce_mean", x, axes, true, &x));
    WEIR_TRY(weir_onnx_emit_by(node, "add", x, epsilon_of(node), &x));
    WEIR_EMIT_WITH(node, out, "power", x, WEIR_REAL("exponent", -0.5));
    return NULL;
}

// A norm's statistics are in the dtype that `stash_type` names.
static weir_error *stashed(weir_onnx_node *node, weir_onnx_tensor **out) {
    weir_dtype dtype = WEIR_F32;
    WEIR_TRY(weir_onnx_dtype(weir_onnx_int(node, "stash_type", 1), &dtype));
    return weir_onnx_emit_cast(node, node->inputs.at[0], dtype, out);
}

static weir_error *convert_layer_norm(weir_onnx_node *node) {
    weir_onnx_tensor *x = node->inputs.at[0], *mean = NULL;
    int32_t axis = 0;
    WEIR_TRY(weir_onnx_axis_attr(node, -1, x->meta.ndim, &axis));
    WEIR_TRY(layer_norm(node, x, axis, node->inputs.at[1], weir_onnx_input(node, 2), NULL));
    if (!weir_onnx_wants(node, 1) && !weir_onnx_wants(node, 2))
        return NULL;
    WEIR_TRY(stashed(node, &x));
    WEIR_TRY(weir_onnx_emit_reduce(node, "reduce_mean", x, ~0U << axis, true, &mean));
    if (weir_onnx_wants(node, 1))
        WEIR_TRY(weir_onnx_answer(node, mean));
    if (!weir_onnx_wants(node, 2))
        return NULL;
    WEIR_EMIT(node, &x, "sub", x, mean);
    return inverse_size(node, x, ~0U << axis, NULL);
}

static weir_error *convert_rms_norm(weir_onnx_node *node) {
    weir_onnx_tensor *x = NULL, *gain = NULL, *scale = node->inputs.at[1];
    int32_t axis = 0;
    WEIR_TRY(stashed(node, &x));
    WEIR_TRY(weir_onnx_axis_attr(node, -1, x->meta.ndim, &axis));
    WEIR_TRY(inverse_size(node, x, ~0U << axis, &gain));
    WEIR_EMIT(node, &x, "mul", x, gain);
    WEIR_TRY(weir_onnx_emit_cast(node, x, scale->meta.dtype, &x));
    WEIR_EMIT(node, NULL, "mul", x, scale);
    return NULL;
}

// An instance norm is a group norm with a group for each channel.
static weir_error *convert_group_norm(weir_onnx_node *node) {
    weir_onnx_tensor *x = node->inputs.at[0], *scale = NULL, *bias = NULL;
    weir_meta meta = x->meta;
    int64_t groups = weir_onnx_int(node, "num_groups", meta.dims[1]);
    if (meta.ndim < 2 || groups < 1 || meta.dims[1] % groups != 0)
        return weir_fail(WEIR_INVALID, "its groups do not divide the channels of %s",
                         weir_shape_label(&meta).chars);
    weir_meta channels = {0, meta.ndim - 1, {meta.dims[1], 1, 1, 1, 1, 1, 1}};
    WEIR_TRY(weir_onnx_emit_reshape(
        node, x, &WEIR_META(0, meta.dims[0], groups, weir_meta_span(&meta, 1, meta.ndim) / groups),
        &x));
    WEIR_TRY(layer_norm(node, x, 2, NULL, NULL, &x));
    WEIR_TRY(weir_onnx_emit_reshape(node, x, &meta, &x));
    WEIR_TRY(weir_onnx_emit_reshape(node, node->inputs.at[1], &channels, &scale));
    WEIR_TRY(weir_onnx_emit_reshape(node, node->inputs.at[2], &channels, &bias));
    WEIR_EMIT(node, &x, "mul", x, scale);
    WEIR_EMIT(node, NULL, "add", x, bias);
    return NULL;
}

// The mean square of neighbouring channels is a pooling along them.
static weir_error *convert_lrn(weir_onnx_node *node) {
    weir_onnx_tensor *x = node->inputs.at[0], *y = NULL;
    int64_t size = weir_onnx_int(node, "size", 0);
    if (x->meta.ndim < 2 || size < 1)
        return weir_fail(WEIR_INVALID, "it needs a size, and an input [N,C,...]");
    WEIR_EMIT(node, &y, "mul", x, x);
    WEIR_TRY(weir_onnx_emit_reshape(node, y,
                                    &WEIR_META(0, x->meta.dims[0], 1, x->meta.dims[1],
                                               weir_meta_span(&x->meta, 2, x->meta.ndim)),
                                    &y));
    WEIR_EMIT_WITH(node, &y, "avg_pool2d", y, WEIR_INTS("kernel", size, 1),
                   WEIR_INTS("strides", 1, 1), WEIR_INTS("pads", (size - 1) / 2, 0, size / 2, 0),
                   WEIR_INT("count_pads", 1));
    WEIR_TRY(weir_onnx_emit_reshape(node, y, &x->meta, &y));
    WEIR_TRY(weir_onnx_emit_by(node, "mul", y, weir_onnx_real(node, "alpha", 1e-4), &y));
    WEIR_TRY(weir_onnx_emit_by(node, "add", y, weir_onnx_real(node, "bias", 1), &y));
    WEIR_EMIT_WITH(node, &y, "power", y,
                   WEIR_REAL("exponent", -weir_onnx_real(node, "beta", 0.75)));
    WEIR_EMIT(node, NULL, "mul", x, y);
    return NULL;
}

static weir_error *softmax(weir_onnx_node *node, weir_onnx_tensor *x, int64_t axis,
                           weir_onnx_tensor **out) {
    WEIR_EMIT_WITH(node, out, node->converter->op, x, WEIR_INT("axis", axis));
    return NULL;
}

static weir_error *convert_softmax(weir_onnx_node *node) {
    return softmax(node, node->inputs.at[0], weir_onnx_int(node, "axis", -1), NULL);
}

// Before opset 13 it worked on all the axes from `axis` on, taken together.
static weir_error *convert_old_softmax(weir_onnx_node *node) {
    weir_onnx_tensor *x = node->inputs.at[0];
    weir_meta meta = x->meta;
    int32_t axis = 0;
    WEIR_TRY(weir_onnx_axis_attr(node, 1, meta.ndim, &axis));
    if (weir_meta_span(&meta, axis + 1, meta.ndim) == 1)
        return softmax(node, x, axis, NULL);
    weir_meta rows = WEIR_META(meta.dtype, weir_meta_span(&meta, 0, axis),
                               weir_meta_span(&meta, axis, meta.ndim));
    WEIR_TRY(weir_onnx_emit_reshape(node, x, &rows, &x));
    WEIR_TRY(softmax(node, x, -1, &x));
    return weir_onnx_emit_reshape(node, x, &meta, NULL);
}

const weir_onnx_converter weir_onnx_normalization_ops[] = {
    {"BatchNormalization", 7, 5, 5, "epsilon:f momentum:f spatial:i training_mode:i",
     convert_batch_norm, .any_meta = true},
    {"LayerNormalization", 17, 2, 3, "axis:i epsilon:f stash_type:i", convert_layer_norm,
     .more_outputs = 2},
    {"RMSNormalization", 23, 2, 2, "axis:i epsilon:f stash_type:i", convert_rms_norm},
    {"InstanceNormalization", 6, 3, 3, "epsilon:f", convert_group_norm},
    {"GroupNormalization", 21, 3, 3, "epsilon:f num_groups:i stash_type:i", convert_group_norm},
    {"LRN", 1, 1, 1, "alpha:f beta:f bias:f size:i", convert_lrn, .widens = true},
    {"Softmax", 1, 1, 1, "axis:i", convert_old_softmax, "softmax"},
    {"Softmax", 13, 1, 1, "axis:i", convert_softmax, "softmax", .any_meta = true},
    {"LogSoftmax", 1, 1, 1, "axis:i", convert_old_softmax, "log_softmax"},
    {"LogSoftmax", 13, 1, 1, "axis:i", convert_softmax, "log_softmax", .any_meta = true},
    {0},
};
