// Operators whose results are known when the model is read.
#include <math.h>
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
        return weir_onnx_stored(node->im, name, attr->tensor, node->results);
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
                              node->results);
}

static weir_error *convert_constant_of_shape(weir_onnx_node *node) {
    weir_onnx_list extents;
    weir_meta shape;
    weir_onnx_tensor *value = NULL;
    WEIR_TRY(weir_onnx_ints(node, "shape", 0, &extents));
    WEIR_TRY(weir_onnx_list_as_shape(&extents, &shape));
    const Onnx__Attribute *attr = weir_onnx_attr(node, "value");
    if (attr && attr->tensor)
        WEIR_TRY(weir_onnx_stored(node->im, "value", attr->tensor, &value));
    else
        WEIR_TRY(weir_onnx_emit_number(node, WEIR_F32, 0, &value));
    if (value->refusal)
        return weir_fail(WEIR_UNSUPPORTED, "%s", value->refusal);
    if (weir_meta_elements(&value->meta) != 1)
        return weir_fail(WEIR_INVALID, "its value must be one number");
    WEIR_NEED(value->name =
                  weir_arena_printf(node->im->scratch, "%s/value", node->proto->output[0]));
    value->meta.ndim = 0;
    return weir_onnx_emit_expand(node, value, &shape, NULL);
}

static weir_error *convert_shape(weir_onnx_node *node) {
    weir_meta x = weir_onnx_meta(node, 0);
    int64_t start = weir_onnx_clamp_index(weir_onnx_int(node, "start", 0), x.ndim, 0, x.ndim);
    int64_t end = weir_onnx_clamp_index(weir_onnx_int(node, "end", x.ndim), x.ndim, start, x.ndim);
    weir_meta meta = WEIR_META(WEIR_I64, end - start);
    void *data = NULL;
    WEIR_TRY(weir_onnx_emit_constant(node, &meta, &data, NULL));
    memcpy(data, x.dims + start, weir_meta_bytes(&meta));
    return NULL;
}

static weir_error *convert_size(weir_onnx_node *node) {
    return weir_onnx_emit_range(node, WEIR_SCALAR(WEIR_I64),
                                weir_meta_elements(&node->inputs.at[0]->meta), 0, NULL);
}

static weir_error *convert_range(weir_onnx_node *node) {
    static const char *const roles[] = {"start", "limit", "delta"};
    double numbers[3] = {0};
    for (int32_t i = 0; i < 3; i++)
        WEIR_TRY(weir_onnx_scalar(node, roles[i], i, &numbers[i]));
    double start = numbers[0], delta = numbers[2], count = ceil((numbers[1] - start) / delta);
    // Within this bound a double holds every integer.
    if (!(fabs(start) < 0x1p52 && fabs(numbers[1]) < 0x1p52 && fabs(count) < 0x1p52))
        return weir_fail(WEIR_INVALID, "its start, limit or delta is out of range");
    weir_meta meta = WEIR_META(weir_onnx_meta(node, 0).dtype, count > 0 ? (int64_t)count : 0);
    void *data = NULL;
    WEIR_TRY(weir_onnx_emit_constant(node, &meta, &data, NULL));
    for (int64_t i = 0; i < meta.dims[0]; i++)
        weir_store_real(meta.dtype, data, i, start + (double)i * delta);
    return NULL;
}

const weir_onnx_converter weir_onnx_constant_ops[] = {
    {"Constant", 1, 0, 0, "value:t value_float:f value_floats:F value_int:i value_ints:I",
     convert_constant},
    {"ConstantOfShape", 9, 1, 1, "value:t", convert_constant_of_shape},
    {"Shape", 1, 1, 1, "start:i end:i", convert_shape},
    {"Size", 1, 1, 1, "", convert_size},
    {"Range", 11, 3, 3, "stash_type:i", convert_range},
    {0},
};
