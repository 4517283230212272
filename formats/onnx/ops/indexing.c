// Operators that pick or place elements by their indices.
#include "formats/onnx/converter.h"

// One index is a slice, which has a tuned kernel and keeps the other axes' splits.
static weir_error *take_one(weir_onnx_node *node, int32_t axis) {
    weir_onnx_tensor *x = node->inputs.at[0];
    weir_meta shape = weir_onnx_without_axis(x->meta, axis);
    weir_onnx_list index;
    int64_t extent = x->meta.dims[axis];
    WEIR_TRY(weir_onnx_ints(node, "indices", 1, &index));
    if (index.at[0] < -extent || index.at[0] >= extent)
        return weir_fail(WEIR_INVALID, "its index is outside axis %d", axis);
    int64_t start = index.at[0] < 0 ? index.at[0] + extent : index.at[0];
    WEIR_TRY(weir_onnx_emit_part(node, x, axis, start, start + 1, &x));
    return weir_onnx_emit_reshape(node, x, &shape, NULL);
}

static weir_error *convert_gather(weir_onnx_node *node) {
    weir_onnx_tensor *x = node->inputs.at[0], *indices = node->inputs.at[1];
    int32_t axis = 0;
    WEIR_TRY(weir_onnx_axis_attr(node, 0, x->meta.ndim, &axis));
    if (indices->storage && indices->meta.ndim == 0 && !weir_onnx_is_known(x))
        return take_one(node, axis);
    if (x->trainable && x->meta.ndim == 2 && axis == 0 && !indices->storage)
        return weir_onnx_emit(node, "embedding", node->inputs, WEIR_NO_ATTRS, NULL);
    return weir_onnx_emit_gather(node, x, axis, indices, NULL);
}

static weir_error *convert_gather_elements(weir_onnx_node *node) {
    weir_attrs attrs = WEIR_ATTRS(WEIR_INT("axis", weir_onnx_int(node, "axis", 0)));
    return weir_onnx_emit(node, "gather_elements", node->inputs, attrs, NULL);
}

// Merges the axes of x that each tuple of indices names, and turns the tuples into places there.
// Looking each index up in a table of offsets counts negative ones from the end, and checks it.
static weir_error *merge_axes(weir_onnx_node *node, weir_onnx_tensor **rows,
                              weir_onnx_tensor **places) {
    weir_onnx_tensor *indices = node->inputs.at[1], *part = NULL, *offsets = NULL;
    weir_meta x = weir_onnx_meta(node, 0), merged = x;
    int32_t last = indices->meta.ndim - 1;
    if (last < 0 || indices->meta.dims[last] < 1 || indices->meta.dims[last] > x.ndim)
        return weir_fail(WEIR_INVALID, "its indices do not fit %s", weir_shape_label(&x).chars);
    int32_t count = (int32_t)indices->meta.dims[last];
    weir_meta tuples = weir_onnx_without_axis(indices->meta, last);
    for (int32_t axis = 0; axis < count; axis++) {
        WEIR_TRY(weir_onnx_emit_part(node, indices, last, axis, axis + 1, &part));
        WEIR_TRY(weir_onnx_emit_range(node, WEIR_META(WEIR_I64, x.dims[axis]), 0,
                                      weir_meta_span(&x, axis + 1, count), &offsets));
        WEIR_TRY(weir_onnx_emit_gather(node, offsets, 0, part, axis == 0 ? places : &part));
        if (axis > 0) {
            WEIR_EMIT(node, places, "add", *places, part);
            merged = weir_onnx_without_axis(merged, 0);
        }
    }
    merged.dims[0] = weir_meta_span(&x, 0, count);
    WEIR_TRY(weir_onnx_emit_reshape(node, *places, &tuples, places));
    return weir_onnx_emit_reshape(node, node->inputs.at[0], &merged, rows);
}

static weir_error *convert_gather_nd(weir_onnx_node *node) {
    weir_onnx_tensor *rows = NULL, *places = NULL;
    if (weir_onnx_int(node, "batch_dims", 0) != 0)
        return weir_fail(WEIR_UNSUPPORTED, "its attribute `batch_dims` is supported only as 0");
    WEIR_TRY(merge_axes(node, &rows, &places));
    return weir_onnx_emit_gather(node, rows, 0, places, NULL);
}

static weir_error *convert_scatter_nd(weir_onnx_node *node) {
    weir_onnx_tensor *rows = NULL, *places = NULL;
    if (!weir_same_text(weir_onnx_text(node, "reduction", "none"), "none"))
        return weir_fail(WEIR_UNSUPPORTED, "its attribute `reduction` is supported only as none");
    WEIR_TRY(merge_axes(node, &rows, &places));
    WEIR_EMIT(node, &rows, "scatter", rows, places, node->inputs.at[2]);
    WEIR_TRY(weir_onnx_emit_reshape(node, rows, &node->inputs.at[0]->meta, &rows));
    return weir_onnx_answer(node, rows);
}

static weir_error *convert_trilu(weir_onnx_node *node) {
    weir_onnx_tensor *x = node->inputs.at[0], *shift = weir_onnx_input(node, 1);
    weir_onnx_tensor *rows = NULL, *columns = NULL, *kept = NULL, *zero = NULL;
    int32_t ndim = x->meta.ndim;
    if (ndim < 2 || (shift && weir_meta_elements(&shift->meta) != 1))
        return weir_fail(WEIR_INVALID, "it needs a matrix, and at most one number");
    WEIR_TRY(
        weir_onnx_emit_range(node, WEIR_META(WEIR_I64, x->meta.dims[ndim - 2], 1), 0, 1, &rows));
    WEIR_TRY(
        weir_onnx_emit_range(node, WEIR_META(WEIR_I64, x->meta.dims[ndim - 1]), 0, 1, &columns));
    if (shift)
        WEIR_EMIT(node, &rows, "add", rows, shift);
    bool upper = weir_onnx_int(node, "upper", 1) != 0;
    WEIR_EMIT(node, &kept, "less_equal", upper ? rows : columns, upper ? columns : rows);
    WEIR_TRY(weir_onnx_emit_number(node, x->meta.dtype, 0, &zero));
    WEIR_EMIT(node, NULL, "where", kept, x, zero);
    return NULL;
}

const weir_onnx_converter weir_onnx_indexing_ops[] = {
    {"Gather", 1, 2, 2, "axis:i", convert_gather},
    {"GatherElements", 11, 2, 2, "axis:i", convert_gather_elements},
    {"GatherND", 11, 2, 2, "batch_dims:i", convert_gather_nd},
    {"ScatterND", 11, 3, 3, "reduction:s", convert_scatter_nd},
    {"Trilu", 14, 1, 2, "upper:i", convert_trilu},
    {0},
};
