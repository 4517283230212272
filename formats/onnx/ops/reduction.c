#include "formats/onnx/converter.h"

static weir_error *reduce(weir_onnx_node *node, const weir_onnx_list *axes) {
    if (axes->count == 0)
        return weir_onnx_pass_through(node);
    weir_attrs attrs = WEIR_ATTRS(WEIR_INT_LIST("axes", axes->at, axes->count),
                                  WEIR_INT("keep_axes", weir_onnx_int(node, "keepdims", 1) != 0));
    return weir_onnx_emit(node, node->converter->op, WEIR_OPERANDS(node->inputs.at[0]), attrs,
                          NULL);
}

static weir_error *reduce_from(weir_onnx_node *node, int32_t first_axis) {
    weir_meta x;
    WEIR_TRY(weir_onnx_meta(node, 0, &x));
    weir_onnx_list axes = {0};
    for (int32_t axis = first_axis; axis < x.ndim; axis++)
        axes.at[axes.count++] = axis;
    return reduce(node, &axes);
}

static weir_error *convert_reduce(weir_onnx_node *node) {
    weir_onnx_list axes;
    WEIR_TRY(weir_onnx_ints(node, "axes", 1, &axes));
    if (axes.count == 0 && !weir_onnx_int(node, "noop_with_empty_axes", 0))
        return reduce_from(node, 0);
    return reduce(node, &axes);
}

static weir_error *convert_global_pool(weir_onnx_node *node) {
    return reduce_from(node, 2);
}

const weir_onnx_converter weir_onnx_reduction_ops[] = {
    {"ReduceMean", 1, 1, 1, "axes:I keepdims:i", convert_reduce, "reduce_mean"},
    {"ReduceMean", 18, 1, 2, "keepdims:i noop_with_empty_axes:i", convert_reduce, "reduce_mean"},
    {"ReduceSum", 1, 1, 1, "axes:I keepdims:i", convert_reduce, "reduce_sum"},
    {"ReduceSum", 13, 1, 2, "keepdims:i noop_with_empty_axes:i", convert_reduce, "reduce_sum"},
    {"GlobalAveragePool", 1, 1, 1, "", convert_global_pool, "reduce_mean"},
    {0},
};
