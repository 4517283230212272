#include "formats/onnx/converter.h"

static weir_error *convert_batch_norm(weir_onnx_node *node) {
    // Before opset 14, further outputs were what asked for training.
    bool training = weir_onnx_int(node, "training_mode", 0) != 0;
    for (size_t i = 1; i < node->proto->n_output; i++)
        training = training || node->proto->output[i][0];
    node->inputs.at[3]->trainable = node->inputs.at[4]->trainable = false; // running statistics
    if (training)
        return weir_fail(WEIR_UNSUPPORTED, "its training mode is not supported");
    if (weir_onnx_int(node, "spatial", 1) == 0)
        return weir_fail(WEIR_UNSUPPORTED, "statistics for each position are not supported");
    weir_attrs attrs = WEIR_ATTRS(WEIR_REAL("epsilon", weir_onnx_real(node, "epsilon", 1e-5)));
    return weir_onnx_emit(node, "batch_norm", node->inputs, attrs, NULL);
}

static weir_error *softmax(weir_onnx_node *node, weir_onnx_tensor *x, int64_t axis,
                           weir_onnx_tensor **out) {
    weir_attrs attrs = WEIR_ATTRS(WEIR_INT("axis", axis));
    return weir_onnx_emit(node, "softmax", WEIR_OPERANDS(x), attrs, out);
}

static weir_error *convert_softmax(weir_onnx_node *node) {
    return softmax(node, node->inputs.at[0], weir_onnx_int(node, "axis", -1), NULL);
}

// Before opset 13 it worked on all the axes from `axis` on, taken together.
static weir_error *convert_old_softmax(weir_onnx_node *node) {
    weir_onnx_tensor *x = node->inputs.at[0];
    int64_t axis = weir_onnx_int(node, "axis", 1);
    weir_meta meta;
    WEIR_TRY(weir_onnx_meta(node, 0, &meta));
    WEIR_TRY(weir_onnx_axis(&axis, meta.ndim));
    if (weir_meta_span(&meta, (int32_t)axis + 1, meta.ndim) == 1)
        return softmax(node, x, axis, NULL);
    weir_meta rows = WEIR_META(meta.dtype, weir_meta_span(&meta, 0, (int32_t)axis),
                               weir_meta_span(&meta, (int32_t)axis, meta.ndim));
    WEIR_TRY(weir_onnx_emit_reshape(node, x, &rows, &x));
    WEIR_TRY(softmax(node, x, -1, &x));
    return weir_onnx_emit_reshape(node, x, &meta, NULL);
}

const weir_onnx_converter weir_onnx_normalization_ops[] = {
    {"BatchNormalization", 7, 5, 5, "epsilon:f momentum:f spatial:i training_mode:i",
     convert_batch_norm},
    {"Softmax", 1, 1, 1, "axis:i", convert_old_softmax},
    {"Softmax", 13, 1, 1, "axis:i", convert_softmax},
    {0},
};
