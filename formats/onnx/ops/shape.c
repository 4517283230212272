// Operators that keep the elements in order and change only the shape.
#include <inttypes.h>

#include "formats/onnx/converter.h"

static weir_error *reshape_to(weir_onnx_node *node, const weir_onnx_list *extents) {
    weir_meta shape;
    WEIR_TRY(weir_onnx_list_as_shape(extents, &shape));
    return weir_onnx_emit_reshape(node, node->inputs.at[0], &shape, NULL);
}

static weir_error *convert_reshape(weir_onnx_node *node) {
    weir_onnx_list extents;
    WEIR_TRY(weir_onnx_ints(node, "shape", 1, &extents));
    bool zero_copies = weir_onnx_int(node, "allowzero", 0) == 0;
    for (int32_t axis = 0; zero_copies && axis < extents.count; axis++) {
        if (extents.at[axis] != 0)
            continue;
        WEIR_TRY(weir_onnx_need_metas(node));
        weir_meta x = weir_onnx_meta(node, 0);
        if (axis >= x.ndim)
            return weir_fail(WEIR_INVALID, "its shape copies axis %d, which its input lacks", axis);
        extents.at[axis] = x.dims[axis];
    }
    return reshape_to(node, &extents);
}

static weir_error *convert_flatten(weir_onnx_node *node) {
    weir_meta x = weir_onnx_meta(node, 0);
    int64_t axis = weir_onnx_int(node, "axis", 1);
    if (axis != x.ndim)
        WEIR_TRY(weir_onnx_axis(&axis, x.ndim));
    weir_onnx_list extents = {
        {weir_meta_span(&x, 0, (int32_t)axis), weir_meta_span(&x, (int32_t)axis, x.ndim)}, 2};
    return reshape_to(node, &extents);
}

static weir_error *convert_squeeze(weir_onnx_node *node) {
    weir_meta x = weir_onnx_meta(node, 0);
    weir_onnx_list axes, extents = {0};
    unsigned chosen = 0;
    WEIR_TRY(weir_onnx_ints(node, "axes", 1, &axes));
    WEIR_TRY(weir_onnx_axes(&axes, x.ndim, &chosen));
    for (int32_t axis = 0; axis < x.ndim; axis++) {
        bool dropped = axes.count > 0 ? (chosen >> axis & 1) != 0 : x.dims[axis] == 1;
        if (!dropped)
            extents.at[extents.count++] = x.dims[axis];
        else if (x.dims[axis] != 1)
            return weir_fail(WEIR_INVALID, "axis %d has the extent %" PRId64 ", not 1", axis,
                             x.dims[axis]);
    }
    return reshape_to(node, &extents);
}

static weir_error *convert_unsqueeze(weir_onnx_node *node) {
    weir_meta x = weir_onnx_meta(node, 0), shape;
    weir_onnx_list axes;
    unsigned added = 0;
    WEIR_TRY(weir_onnx_ints(node, "axes", 1, &axes));
    WEIR_TRY(weir_onnx_list_as_shape(&(weir_onnx_list){.count = x.ndim + axes.count}, &shape));
    WEIR_TRY(weir_onnx_axes(&axes, shape.ndim, &added));
    for (int32_t axis = 0, from = 0; axis < shape.ndim; axis++)
        shape.dims[axis] = added >> axis & 1 ? 1 : x.dims[from++];
    return weir_onnx_emit_reshape(node, node->inputs.at[0], &shape, NULL);
}

const weir_onnx_converter weir_onnx_shape_ops[] = {
    {"Reshape", 5, 2, 2, "allowzero:i", convert_reshape, .any_meta = true},
    {"Flatten", 1, 1, 1, "axis:i", convert_flatten},
    {"Squeeze", 1, 1, 1, "axes:I", convert_squeeze},
    {"Squeeze", 13, 1, 2, "", convert_squeeze},
    {"Unsqueeze", 1, 1, 1, "axes:I", convert_unsqueeze},
    {"Unsqueeze", 13, 2, 2, "", convert_unsqueeze},
    {0},
};
