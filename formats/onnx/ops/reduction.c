#include "formats/onnx/converter.h"

static bool keeps_axes(const weir_onnx_node *node) {
    return weir_onnx_int(node, "keepdims", 1) != 0;
}

// As a bit mask.
static weir_error *read_axes(const weir_onnx_node *node, unsigned *mask) {
    weir_onnx_list axes;
    WEIR_TRY(weir_onnx_ints(node, "axes", 1, &axes));
    WEIR_TRY(weir_onnx_axes(&axes, weir_onnx_meta(node, 0).ndim, mask));
    if (axes.count == 0 && !weir_onnx_int(node, "noop_with_empty_axes", 0))
        *mask = ~0U;
    return NULL;
}

static weir_error *reduce(weir_onnx_node *node, const char *op, weir_onnx_tensor *x,
                          weir_onnx_tensor **out) {
    unsigned axes = 0;
    WEIR_TRY(read_axes(node, &axes));
    return weir_onnx_emit_reduce(node, op, x, axes, keeps_axes(node), out);
}

static weir_error *convert_reduce(weir_onnx_node *node) {
    return reduce(node, node->converter->op, node->inputs.at[0], NULL);
}

static weir_error *convert_l1(weir_onnx_node *node) {
    weir_onnx_tensor *x = NULL;
    WEIR_EMIT(node, &x, "abs", node->inputs.at[0]);
    return reduce(node, "reduce_sum", x, NULL);
}

static weir_error *sum_squares(weir_onnx_node *node, weir_onnx_tensor **out) {
    weir_onnx_tensor *x = node->inputs.at[0];
    WEIR_EMIT(node, &x, "mul", x, x);
    return reduce(node, "reduce_sum", x, out);
}

static weir_error *convert_sum_square(weir_onnx_node *node) {
    return sum_squares(node, NULL);
}

static weir_error *convert_l2(weir_onnx_node *node) {
    weir_onnx_tensor *sum = NULL;
    WEIR_TRY(sum_squares(node, &sum));
    WEIR_EMIT(node, NULL, "sqrt", sum);
    return NULL;
}

static weir_error *convert_log_sum(weir_onnx_node *node) {
    weir_onnx_tensor *sum = NULL;
    WEIR_TRY(reduce(node, "reduce_sum", node->inputs.at[0], &sum));
    WEIR_EMIT(node, NULL, "log", sum);
    return NULL;
}

// The largest is taken out first so that exp cannot overflow, but not if it is infinite.
static weir_error *convert_log_sum_exp(weir_onnx_node *node) {
    weir_onnx_tensor *x = node->inputs.at[0], *largest = NULL;
    double bound = x->meta.dtype == WEIR_F64 ? 1e308 : 3e38;
    unsigned axes = 0;
    WEIR_TRY(read_axes(node, &axes));
    WEIR_TRY(weir_onnx_emit_reduce(node, "reduce_max", x, axes, true, &largest));
    WEIR_EMIT_WITH(node, &largest, "clip", largest, WEIR_REAL("min", -bound),
                   WEIR_REAL("max", bound));
    WEIR_EMIT(node, &x, "sub", x, largest);
    WEIR_EMIT(node, &x, "exp", x);
    WEIR_TRY(reduce(node, "reduce_sum", x, &x));
    WEIR_EMIT(node, &x, "log", x);
    WEIR_TRY(weir_onnx_emit_reshape(node, largest, &x->meta, &largest));
    WEIR_EMIT(node, NULL, "add", x, largest);
    return NULL;
}

static weir_error *convert_global_pool(weir_onnx_node *node) {
    return weir_onnx_emit_reduce(node, node->converter->op, node->inputs.at[0], ~3U, true, NULL);
}

static weir_error *convert_place(weir_onnx_node *node) {
    weir_onnx_tensor *x = node->inputs.at[0];
    int32_t axis = 0;
    WEIR_TRY(weir_onnx_axis_attr(node, 0, x->meta.ndim, &axis));
    WEIR_EMIT_WITH(node, keeps_axes(node) ? NULL : &x, node->converter->op, x,
                   WEIR_INT("axis", axis),
                   WEIR_INT("last", weir_onnx_int(node, "select_last_index", 0) != 0));
    weir_meta shape = weir_onnx_without_axis(x->meta, axis);
    return keeps_axes(node) ? NULL : weir_onnx_emit_reshape(node, x, &shape, NULL);
}

static weir_error *convert_cumsum(weir_onnx_node *node) {
    weir_onnx_list axis;
    WEIR_TRY(weir_onnx_ints(node, "axis", 1, &axis));
    if (axis.count != 1)
        return weir_fail(WEIR_INVALID, "its `axis` must be one number");
    WEIR_EMIT_WITH(node, NULL, "cumsum", node->inputs.at[0], WEIR_INT("axis", axis.at[0]),
                   WEIR_INT("exclusive", weir_onnx_int(node, "exclusive", 0) != 0),
                   WEIR_INT("reverse", weir_onnx_int(node, "reverse", 0) != 0));
    return NULL;
}

// The axes are an attribute at first, and an input from opset `moved`.
// clang-format off
#define REDUCE(type, moved, ...) \
    {(type), 1, 1, 1, "axes:I keepdims:i", __VA_ARGS__}, \
    {(type), (moved), 1, 2, "keepdims:i noop_with_empty_axes:i", __VA_ARGS__}
// clang-format on

const weir_onnx_converter weir_onnx_reduction_ops[] = {
    REDUCE("ReduceSum", 13, convert_reduce, "reduce_sum"),
    REDUCE("ReduceMean", 18, convert_reduce, "reduce_mean"),
    REDUCE("ReduceMax", 18, convert_reduce, "reduce_max"),
    REDUCE("ReduceMin", 18, convert_reduce, "reduce_min"),
    REDUCE("ReduceProd", 18, convert_reduce, "reduce_prod"),
    REDUCE("ReduceL1", 18, convert_l1),
    REDUCE("ReduceL2", 18, convert_l2, .widens = true),
    REDUCE("ReduceSumSquare", 18, convert_sum_square),
    REDUCE("ReduceLogSum", 18, convert_log_sum, .widens = true),
    REDUCE("ReduceLogSumExp", 18, convert_log_sum_exp, .widens = true),
    {"GlobalAveragePool", 1, 1, 1, "", convert_global_pool, "reduce_mean"},
    {"GlobalMaxPool", 1, 1, 1, "", convert_global_pool, "reduce_max"},
    {"ArgMax", 1, 1, 1, "axis:i keepdims:i select_last_index:i", convert_place, "arg_max"},
    {"ArgMin", 1, 1, 1, "axis:i keepdims:i select_last_index:i", convert_place, "arg_min"},
    {"CumSum", 11, 2, 2, "exclusive:i reverse:i", convert_cumsum},
    {0},
};
