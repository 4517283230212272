// The losses of a model that was exported with one.
#include <string.h>

#include "formats/onnx/converter.h"

// Gives labels that are all valid, and each one's weight, which stays NULL if they all weigh 1.
static weir_error *weigh_labels(weir_onnx_node *node, weir_onnx_tensor **labels,
                                weir_onnx_tensor **weights) {
    weir_onnx_tensor *ignored = NULL, *zero = NULL;
    weir_dtype dtype = weir_onnx_meta(node, 0).dtype;
    *labels = node->inputs.at[1];
    if (weir_onnx_attr(node, "ignore_index")) {
        WEIR_TRY(weir_onnx_emit_by(node, "equal", *labels,
                                   (double)weir_onnx_int(node, "ignore_index", 0), &ignored));
        WEIR_TRY(weir_onnx_emit_number(node, (*labels)->meta.dtype, 0, &zero));
        WEIR_EMIT(node, labels, "where", ignored, zero, *labels);
    }
    if (weir_onnx_input(node, 2)) {
        node->inputs.at[2]->trainable = false;
        WEIR_TRY(weir_onnx_emit_gather(node, node->inputs.at[2], 0, *labels, weights));
    }
    if (!ignored)
        return NULL;
    if (!*weights)
        WEIR_TRY(weir_onnx_emit_number(node, dtype, 1, weights));
    WEIR_TRY(weir_onnx_emit_number(node, dtype, 0, &zero));
    WEIR_EMIT(node, weights, "where", ignored, zero, *weights);
    return NULL;
}

// `logs` is [N,C,...], and the labels are [N,...].
static weir_error *negative_log_likelihood(weir_onnx_node *node, weir_onnx_tensor *logs) {
    const char *reduction = weir_onnx_text(node, "reduction", "mean");
    bool mean = strcmp(reduction, "mean") == 0, sum = strcmp(reduction, "sum") == 0;
    weir_meta picked = logs->meta, each = weir_onnx_without_axis(picked, 1);
    if (!mean && !sum && strcmp(reduction, "none") != 0)
        return weir_fail(WEIR_INVALID, "there is no reduction `%s`", reduction);
    if (picked.ndim < 2 || !weir_same_shape(&each, &node->inputs.at[1]->meta))
        return weir_fail(WEIR_INVALID, "it needs scores [N,C,...] and labels [N,...]");
    weir_onnx_tensor *labels = NULL, *weights = NULL, *loss = NULL;
    picked.dims[1] = 1;
    WEIR_TRY(weigh_labels(node, &labels, &weights));
    WEIR_TRY(weir_onnx_emit_reshape(node, labels, &picked, &labels));
    WEIR_TRY(weir_onnx_emit(node, "gather_elements", WEIR_OPERANDS(logs, labels),
                            (weir_attrs)WEIR_ATTRS(WEIR_INT("axis", 1)), &loss));
    WEIR_TRY(weir_onnx_emit_reshape(node, loss, &each, &loss));
    WEIR_TRY(weir_onnx_emit_by(node, "mul", loss, -1, &loss));
    if (weights)
        WEIR_EMIT(node, &loss, "mul", loss, weights);
    if (mean || sum)
        WEIR_TRY(weir_onnx_emit_reduce(node, sum || weights ? "reduce_sum" : "reduce_mean", loss,
                                       ~0U, false, &loss));
    if (mean && weights) {
        WEIR_TRY(weir_onnx_emit_reduce(node, "reduce_sum", weights, ~0U, false, &weights));
        WEIR_EMIT(node, &loss, "div", loss, weights);
    }
    return weir_onnx_answer(node, loss);
}

static weir_error *convert_likelihood(weir_onnx_node *node) {
    return negative_log_likelihood(node, node->inputs.at[0]);
}

static weir_error *convert_cross_entropy(weir_onnx_node *node) {
    weir_onnx_tensor *logs = NULL;
    WEIR_EMIT_WITH(node, &logs, "log_softmax", node->inputs.at[0], WEIR_INT("axis", 1));
    WEIR_TRY(negative_log_likelihood(node, logs));
    return weir_onnx_wants(node, 1) ? weir_onnx_answer(node, logs) : NULL;
}

const weir_onnx_converter weir_onnx_loss_ops[] = {
    {"NegativeLogLikelihoodLoss", 12, 2, 3, "ignore_index:i reduction:s", convert_likelihood},
    {"SoftmaxCrossEntropyLoss", 12, 2, 3, "ignore_index:i reduction:s", convert_cross_entropy,
     .more_outputs = 1},
    {0},
};
