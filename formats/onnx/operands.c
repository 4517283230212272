#include <inttypes.h>
#include <string.h>

#include "core/job/element.h"
#include "formats/onnx/converter.h"

const Onnx__Attribute *weir_onnx_attr(const weir_onnx_node *node, const char *name) {
    for (size_t i = 0; i < node->proto->n_attribute; i++)
        if (strcmp(node->proto->attribute[i]->name, name) == 0)
            return node->proto->attribute[i];
    return NULL;
}

int64_t weir_onnx_int(const weir_onnx_node *node, const char *name, int64_t fallback) {
    const Onnx__Attribute *attr = weir_onnx_attr(node, name);
    return attr ? attr->integer : fallback;
}

double weir_onnx_real(const weir_onnx_node *node, const char *name, double fallback) {
    const Onnx__Attribute *attr = weir_onnx_attr(node, name);
    return attr ? attr->real : fallback;
}

const char *weir_onnx_text(const weir_onnx_node *node, const char *name, const char *fallback) {
    const Onnx__Attribute *attr = weir_onnx_attr(node, name);
    return attr ? attr->text : fallback;
}

weir_onnx_tensor *weir_onnx_input(const weir_onnx_node *node, int32_t index) {
    return index >= 0 && index < node->inputs.count ? node->inputs.at[index] : NULL;
}

bool weir_onnx_wants(weir_onnx_node *node, int32_t output) {
    const char *name = (size_t)output < node->proto->n_output ? node->proto->output[output] : "";
    if (!name[0] || weir_map_get(&node->im->read_counts, name) == WEIR_NONE)
        return false;
    node->output = output;
    return true;
}

weir_error *weir_onnx_need_metas(const weir_onnx_node *node) {
    for (int32_t i = 0; i < node->inputs.count; i++)
        if (node->inputs.at[i] && !weir_meta_known(&node->inputs.at[i]->meta))
            return weir_fail(WEIR_UNSUPPORTED, WEIR_REFUSED_UPSTREAM);
    return NULL;
}

weir_error *weir_onnx_small(const weir_onnx_node *node, int32_t index, const char *role,
                            weir_array *out) {
    const weir_onnx_tensor *tensor = node->inputs.at[index];
    if (!tensor->storage && !weir_meta_known(&tensor->meta))
        return weir_fail(WEIR_UNSUPPORTED, WEIR_REFUSED_UPSTREAM);
    if (!tensor->storage)
        return weir_fail(WEIR_UNSUPPORTED, "its input `%s` must be a constant", role);
    if (tensor->refusal)
        return weir_fail(WEIR_UNSUPPORTED, "its input `%s`: %s", role, tensor->refusal);
    if (weir_meta_elements(&tensor->meta) > WEIR_ONNX_SMALL)
        return weir_fail(WEIR_UNSUPPORTED, "its input `%s` has more than %d elements", role,
                         WEIR_ONNX_SMALL);
    *out = (weir_array){tensor->name, tensor->meta};
    return weir_onnx_load(node->im, tensor, &out->data);
}

weir_error *weir_onnx_ints(const weir_onnx_node *node, const char *name, int32_t index,
                           weir_onnx_list *out) {
    const Onnx__Attribute *attr = weir_onnx_attr(node, name);
    *out = (weir_onnx_list){.given = attr || weir_onnx_input(node, index)};
    weir_array array = {.meta = WEIR_META(WEIR_I64, 0)};
    if (attr)
        array = (weir_array){name, WEIR_META(WEIR_I64, (int64_t)attr->n_ints), attr->ints};
    else if (out->given)
        WEIR_TRY(weir_onnx_small(node, index, name, &array));
    if (array.meta.dtype != WEIR_I64 && array.meta.dtype != WEIR_I32)
        return weir_fail(WEIR_INVALID, "its `%s` must be integers", name);
    if (weir_meta_elements(&array.meta) > WEIR_LENGTH(out->at))
        return weir_fail(WEIR_LIMIT, "its `%s` is for more than %d axes, which is the limit", name,
                         WEIR_MAX_AXES);
    out->count = (int32_t)weir_meta_elements(&array.meta);
    for (int32_t i = 0; i < out->count; i++)
        out->at[i] = weir_load_int(array.meta.dtype, array.data, i);
    return NULL;
}

weir_error *weir_onnx_scalar(const weir_onnx_node *node, const char *name, int32_t index,
                             double *out) {
    *out = weir_onnx_real(node, name, *out);
    if (!weir_onnx_input(node, index))
        return NULL;
    weir_array array = {0};
    WEIR_TRY(weir_onnx_small(node, index, name, &array));
    if (weir_meta_elements(&array.meta) != 1)
        return weir_fail(WEIR_INVALID, "its `%s` must be one number", name);
    *out = weir_load_real(array.meta.dtype, array.data, 0);
    return NULL;
}

weir_error *weir_onnx_axis(int64_t *axis, int32_t ndim) {
    if (*axis < -ndim || *axis >= ndim)
        return weir_fail(WEIR_INVALID, "there is no axis %" PRId64 " among %d", *axis, ndim);
    *axis += *axis < 0 ? ndim : 0;
    return NULL;
}

weir_error *weir_onnx_axis_attr(const weir_onnx_node *node, int64_t fallback, int32_t ndim,
                                int32_t *out) {
    int64_t axis = weir_onnx_int(node, "axis", fallback);
    WEIR_TRY(weir_onnx_axis(&axis, ndim));
    *out = (int32_t)axis;
    return NULL;
}

weir_error *weir_onnx_axes(weir_onnx_list *axes, int32_t ndim, unsigned *mask) {
    *mask = 0;
    for (int32_t i = 0; i < axes->count; i++) {
        WEIR_TRY(weir_onnx_axis(&axes->at[i], ndim));
        if (*mask & 1U << axes->at[i])
            return weir_fail(WEIR_INVALID, "axis %" PRId64 " is given twice", axes->at[i]);
        *mask |= 1U << axes->at[i];
    }
    return NULL;
}

weir_error *weir_onnx_axes_or_first(const weir_onnx_node *node, int32_t index, int32_t count,
                                    int32_t ndim, weir_onnx_list *out) {
    WEIR_TRY(weir_onnx_ints(node, "axes", index, out));
    for (; !out->given && out->count < count; out->count++)
        out->at[out->count] = out->count;
    return weir_onnx_axes(out, ndim, &(unsigned){0});
}

weir_error *weir_onnx_list_as_shape(const weir_onnx_list *extents, weir_meta *out) {
    if (extents->count > WEIR_MAX_AXES)
        return weir_fail(WEIR_LIMIT, "its result has %d axes; the limit is %d", extents->count,
                         WEIR_MAX_AXES);
    *out = (weir_meta){.ndim = extents->count};
    memcpy(out->dims, extents->at, (size_t)extents->count * sizeof *out->dims);
    return NULL;
}

int64_t weir_onnx_clamp_index(int64_t index, int64_t extent, int64_t low, int64_t high) {
    index += index < 0 ? extent : 0;
    return index < low ? low : index > high ? high : index;
}

weir_meta weir_onnx_without_axis(weir_meta meta, int32_t axis) {
    for (meta.ndim--; axis < meta.ndim; axis++)
        meta.dims[axis] = meta.dims[axis + 1];
    return meta;
}
