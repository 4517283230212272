// Operators that cut a tensor into parts. PyTorch's newer exporter, unless it optimizes, splits
// into a sequence and takes its items one by one; each such item is read as a slice.
#include "core/job/element.h"
#include "formats/onnx/converter.h"

static weir_error *convert_split(weir_onnx_node *node) {
    weir_meta x = weir_onnx_meta(node, 0);
    int32_t axis = 0, parts = (int32_t)node->proto->n_output;
    WEIR_TRY(weir_onnx_axis_attr(node, 0, x.ndim, &axis));
    const Onnx__Attribute *attr = weir_onnx_attr(node, "split");
    weir_array sizes = {0};
    if (attr)
        sizes = (weir_array){"split", WEIR_META(WEIR_I64, (int64_t)attr->n_ints), attr->ints};
    else if (weir_onnx_input(node, 1))
        WEIR_TRY(weir_onnx_small(node, 1, "split", &sizes));
    bool given = sizes.name && weir_meta_elements(&sizes.meta) > 0;
    if ((given ? weir_meta_elements(&sizes.meta) : weir_onnx_int(node, "num_outputs", parts)) !=
        parts)
        return weir_fail(WEIR_INVALID, "its parts are not as many as its %d outputs", parts);
    int64_t extent = x.dims[axis], even = (extent + parts - 1) / parts, start = 0;
    for (int32_t i = 0; i < parts; i++) {
        int64_t size = given                   ? weir_load_int(sizes.meta.dtype, sizes.data, i)
                       : even < extent - start ? even
                                               : extent - start;
        if (size < 0 || size > extent - start || (i + 1 == parts && start + size != extent))
            return weir_fail(WEIR_INVALID, "its parts do not add up to axis %d", axis);
        if (weir_onnx_wants(node, i))
            WEIR_TRY(
                weir_onnx_emit_part(node, node->inputs.at[0], axis, start, start + size, NULL));
        start += size;
    }
    return NULL;
}

static weir_error *convert_to_sequence(weir_onnx_node *node) {
    weir_onnx_importer *im = node->im;
    const char *name = node->proto->output[0];
    if (weir_map_get(&im->item_reads, name) != weir_map_get(&im->read_counts, name))
        return weir_fail(WEIR_UNSUPPORTED, "a sequence can be read only by SequenceAt");
    if (weir_onnx_input(node, 1))
        WEIR_TRY(weir_onnx_small(node, 1, "split", &(weir_array){0}));
    WEIR_TRY(weir_onnx_constant(im, name, &WEIR_UNKNOWN_META, NULL, node->results));
    node->results[0]->refusal = "sequences are not supported";
    WEIR_NEED(node->results[0]->split = weir_arena_copy(im->scratch, node, 1, sizeof *node));
    return NULL;
}

// `split` lists the parts' sizes, or is the one size that they have as far as the axis goes.
static weir_error *find_item(const weir_onnx_node *split, int64_t extent, int64_t item,
                             int64_t *start, int64_t *end) {
    weir_array sizes = {.meta = WEIR_SCALAR(WEIR_I64), .data = &(int64_t){1}};
    if (weir_onnx_input(split, 1))
        WEIR_TRY(weir_onnx_small(split, 1, "split", &sizes));
    bool even = sizes.meta.ndim == 0;
    int64_t size = even ? weir_load_int(sizes.meta.dtype, sizes.data, 0) : 0;
    int64_t count = !even                    ? weir_meta_elements(&sizes.meta)
                    : size > 0 && extent > 0 ? (extent - 1) / size + 1
                                             : 0;
    if (item < -count || item >= count)
        return weir_fail(WEIR_INVALID, "its position is outside the sequence");
    item += item < 0 ? count : 0;
    *start = item * size;
    *end = size < extent - *start ? *start + size : extent;
    for (int64_t i = 0; !even && i <= item; i++) {
        *start += size;
        size = weir_load_int(sizes.meta.dtype, sizes.data, i);
        if (size < 0 || size > extent - *start)
            return weir_fail(WEIR_INVALID, "its sequence's parts do not fit their axis");
        *end = *start + size;
    }
    return NULL;
}

static weir_error *convert_item(weir_onnx_node *node) {
    const weir_onnx_node *split = node->inputs.at[0]->split;
    if (!split) {
        WEIR_TRY(weir_onnx_need_metas(node));
        return weir_fail(WEIR_INVALID, "its input is not a sequence");
    }
    weir_onnx_tensor *x = split->inputs.at[0];
    weir_onnx_list position;
    int32_t axis = 0;
    int64_t start = 0, end = 0;
    WEIR_TRY(weir_onnx_axis_attr(split, 0, x->meta.ndim, &axis));
    WEIR_TRY(weir_onnx_ints(node, "position", 1, &position));
    WEIR_TRY(find_item(split, x->meta.dims[axis], position.at[0], &start, &end));
    bool keeps_axis = weir_onnx_input(split, 1) || weir_onnx_int(split, "keepdims", 1);
    weir_meta shape = weir_onnx_without_axis(x->meta, axis);
    WEIR_TRY(weir_onnx_emit_part(node, x, axis, start, end, keeps_axis ? NULL : &x));
    return keeps_axis ? NULL : weir_onnx_emit_reshape(node, x, &shape, NULL);
}

const weir_onnx_converter weir_onnx_split_ops[] = {
    {"Split", 2, 1, 1, "axis:i split:I", convert_split, .more_outputs = INT32_MAX},
    {"Split", 13, 1, 2, "axis:i num_outputs:i", convert_split, .more_outputs = INT32_MAX},
    {"SplitToSequence", 11, 1, 2, "axis:i keepdims:i", convert_to_sequence},
    {"SequenceAt", 11, 2, 2, "", convert_item, .any_meta = true},
    {0},
};
