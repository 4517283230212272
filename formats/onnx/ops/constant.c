// Operators whose results are known when the model is read.
#include <inttypes.h>
#include <string.h>

#include "core/job/element.h"
#include "formats/onnx/converter.h"

static weir_error *convert_constant(weir_onnx_node *node) {
    if (node->proto->n_attribute != 1)
        return weir_fail(WEIR_INVALID, "it needs exactly one value");
    const Onnx__Attribute *attr = node->proto->attribute[0];
    const char *name = node->proto->output[0];
    weir_array value = {name, WEIR_SCALAR(WEIR_F32), &attr->real};
    switch (attr->kind) {
    case ONNX__ATTRIBUTE__KIND__TENSOR:
        if (!attr->tensor)
            return weir_fail(WEIR_INVALID, "its value is missing");
        return weir_onnx_stored(node->im, name, attr->tensor, &node->result);
    case ONNX__ATTRIBUTE__KIND__INT:
        value = (weir_array){name, WEIR_SCALAR(WEIR_I64), &attr->integer};
        break;
    case ONNX__ATTRIBUTE__KIND__INTS:
        value = (weir_array){name, WEIR_META(WEIR_I64, (int64_t)attr->n_ints), attr->ints};
        break;
    case ONNX__ATTRIBUTE__KIND__FLOATS:
        value = (weir_array){name, WEIR_META(WEIR_F32, (int64_t)attr->n_reals), attr->reals};
        break;
    default: break;
    }
    return weir_onnx_constant(node->im, name, &value.meta, value.data ? value.data : "",
                              &node->result);
}

static weir_error *convert_constant_of_shape(weir_onnx_node *node) {
    weir_onnx_list shape;
    weir_meta meta;
    WEIR_TRY(weir_onnx_ints(node, "shape", 0, &shape));
    WEIR_TRY(weir_onnx_list_as_shape(&shape, &meta));
    meta.dtype = WEIR_F32;
    const void *element = &(const float){0};
    const Onnx__Attribute *attr = weir_onnx_attr(node, "value");
    if (attr && attr->tensor) {
        weir_onnx_tensor *value = NULL;
        WEIR_TRY(weir_onnx_stored(node->im, "value", attr->tensor, &value));
        if (value->refusal)
            return weir_fail(WEIR_UNSUPPORTED, "%s", value->refusal);
        if (weir_meta_elements(&value->meta) != 1)
            return weir_fail(WEIR_INVALID, "its value must be one number");
        WEIR_TRY(weir_onnx_load(node->im, value, &element));
        meta.dtype = value->meta.dtype;
    }
    void *data = NULL;
    WEIR_TRY(weir_onnx_emit_constant(node, &meta, &data, NULL));
    weir_onnx_copy_strided(&meta, data, element, 0, (const int64_t[WEIR_MAX_AXES]){0});
    return NULL;
}

static weir_error *convert_shape(weir_onnx_node *node) {
    weir_meta x;
    WEIR_TRY(weir_onnx_meta(node, 0, &x));
    int64_t start = weir_onnx_clamp_index(weir_onnx_int(node, "start", 0), x.ndim, 0, x.ndim);
    int64_t end = weir_onnx_clamp_index(weir_onnx_int(node, "end", x.ndim), x.ndim, start, x.ndim);
    weir_meta meta = WEIR_META(WEIR_I64, end - start);
    void *data = NULL;
    WEIR_TRY(weir_onnx_emit_constant(node, &meta, &data, NULL));
    memcpy(data, x.dims + start, weir_meta_bytes(&meta));
    return NULL;
}

static weir_error *gathered_meta(const weir_meta *x, const weir_meta *indices, int32_t axis,
                                 weir_meta *out) {
    weir_onnx_list shape = {0};
    for (int32_t i = 0; i < x->ndim; i++)
        for (int32_t k = 0; k < (i == axis ? indices->ndim : 1); k++)
            shape.at[shape.count++] = i == axis ? indices->dims[k] : x->dims[i];
    WEIR_TRY(weir_onnx_list_as_shape(&shape, out));
    out->dtype = x->dtype;
    return NULL;
}

static weir_error *convert_gather(weir_onnx_node *node) {
    if (!weir_onnx_foldable(node->inputs))
        return weir_fail(WEIR_UNSUPPORTED, "it is supported only on shapes and small constants");
    weir_array x, indices;
    WEIR_TRY(weir_onnx_small(node, 0, "data", &x));
    WEIR_TRY(weir_onnx_small(node, 1, "indices", &indices));
    int64_t axis = weir_onnx_int(node, "axis", 0);
    WEIR_TRY(weir_onnx_axis(&axis, x.meta.ndim));
    weir_meta meta;
    void *data = NULL;
    WEIR_TRY(gathered_meta(&x.meta, &indices.meta, (int32_t)axis, &meta));
    WEIR_TRY(weir_onnx_emit_constant(node, &meta, &data, NULL));
    int64_t extent = x.meta.dims[axis], count = weir_meta_elements(&indices.meta);
    int64_t row_bytes = weir_meta_span(&x.meta, (int32_t)axis + 1, x.meta.ndim) *
                        (int64_t)weir_dtype_size(meta.dtype);
    for (int64_t row = 0; row * row_bytes < (int64_t)weir_meta_bytes(&meta); row++) {
        int64_t index = weir_load_int(indices.meta.dtype, indices.data, row % count);
        if (index < -extent || index >= extent)
            return weir_fail(WEIR_INVALID, "there is no index %" PRId64 " among %" PRId64, index,
                             extent);
        int64_t from = row / count * extent + (index < 0 ? index + extent : index);
        memcpy((char *)data + row * row_bytes, (const char *)x.data + from * row_bytes,
               (size_t)row_bytes);
    }
    return NULL;
}

const weir_onnx_converter weir_onnx_constant_ops[] = {
    {"Constant", 1, 0, 0, "value:t value_float:f value_floats:F value_int:i value_ints:I",
     convert_constant},
    {"ConstantOfShape", 9, 1, 1, "value:t", convert_constant_of_shape},
    {"Shape", 1, 1, 1, "start:i end:i", convert_shape},
    {"Gather", 1, 2, 2, "axis:i", convert_gather},
    {0},
};
