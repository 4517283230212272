#include <inttypes.h>
#include <string.h>

#include "formats/onnx/importer.h"

static const Onnx__TensorType *tensor_type(const Onnx__ValueInfo *info) {
    return info->type ? info->type->tensor : NULL;
}

// Some exporters write -1 for a dimension that is not fixed.
static bool is_fixed(const Onnx__Dim *dim) {
    return dim->has_extent && dim->extent >= 0;
}

// -1 if the dimension is neither fixed nor a symbol that has been.
static int64_t extent_of(const weir_onnx_importer *im, const Onnx__Dim *dim) {
    if (is_fixed(dim))
        return dim->extent;
    weir_id id = weir_map_get(&im->symbol_ids, dim->symbol);
    return id == WEIR_NONE ? -1 : im->symbol_extents.at[id];
}

// The first to fix a symbol wins.
static weir_error *fix_symbol(weir_onnx_importer *im, const Onnx__Dim *dim, int64_t extent) {
    if (!dim->symbol[0] || extent_of(im, dim) >= 0)
        return NULL;
    WEIR_TRY(weir_map_put(im->scratch, &im->symbol_ids, dim->symbol, im->symbol_extents.count));
    WEIR_PUSH(im->scratch, im->symbol_extents, extent);
    return NULL;
}

// Whether the extents are sound, whatever the dtype.
static weir_error *check_shape(weir_meta meta) {
    meta.dtype = WEIR_F64;
    return weir_meta_check(&meta);
}

weir_meta weir_onnx_declared_meta(const weir_onnx_importer *im, const char *name) {
    weir_meta meta = WEIR_UNKNOWN_META;
    weir_id id = weir_map_get(&im->declaration_ids, name);
    const Onnx__TensorType *type = id == WEIR_NONE ? NULL : tensor_type(im->declarations.at[id]);
    if (!type)
        return meta;
    weir_error_free(weir_onnx_dtype(type->element_type, &meta.dtype));
    if (!type->shape || type->shape->n_dim > WEIR_MAX_AXES)
        return meta;
    weir_meta shaped = {meta.dtype, (int32_t)type->shape->n_dim};
    for (int32_t axis = 0; axis < shaped.ndim; axis++)
        shaped.dims[axis] = extent_of(im, type->shape->dim[axis]);
    weir_error *error = check_shape(shaped);
    weir_error_free(error);
    return error ? meta : shaped;
}

static weir_error *declare(weir_onnx_importer *im, Onnx__ValueInfo *const *infos, size_t count) {
    for (size_t i = 0; i < count; i++) {
        WEIR_TRY(weir_map_put(im->scratch, &im->declaration_ids, infos[i]->name,
                              im->declarations.count));
        WEIR_PUSH(im->scratch, im->declarations, infos[i]);
    }
    return NULL;
}

// Older models list their initializers among the inputs.
static bool is_real_input(const weir_onnx_importer *im, const Onnx__ValueInfo *input) {
    const weir_onnx_tensor *tensor = weir_onnx_find(im, input->name);
    return !tensor || !tensor->storage;
}

static weir_error *no_such_input(const weir_onnx_importer *im, const char *name) {
    weir_text names = {0};
    for (size_t i = 0; i < im->graph->n_input; i++)
        if (is_real_input(im, im->graph->input[i]))
            weir_text_printf(&names, "%s`%s`", names.length ? ", " : "", im->graph->input[i]->name);
    weir_error *error = weir_fail(WEIR_INVALID, "there is no input `%s`; the model has %s", name,
                                  names.length ? names.chars : "none");
    weir_text_free(&names);
    return error;
}

// What the given shape says of an axis, or -1. With the wrong number of axes it still gives the
// batch, so that a call's difference from the model is the real one.
static int64_t given_extent(const weir_meta *given, const Onnx__Shape *shape, int32_t axis) {
    bool applies =
        given && (given->ndim == (int32_t)shape->n_dim || (axis == 0 && given->ndim > 0));
    return applies ? given->dims[axis] : -1;
}

static weir_error *apply_given_shape(weir_onnx_importer *im, const weir_array *given) {
    for (size_t i = 0; i < im->graph->n_input; i++) {
        const Onnx__ValueInfo *input = im->graph->input[i];
        if (strcmp(input->name, given->name) != 0 || !is_real_input(im, input))
            continue;
        WEIR_TRY(weir_wrap(check_shape(given->meta), "input `%s`", given->name));
        const Onnx__Shape *shape = tensor_type(input) ? tensor_type(input)->shape : NULL;
        for (int32_t axis = 0; shape && axis < (int32_t)shape->n_dim; axis++)
            if (given_extent(&given->meta, shape, axis) >= 0)
                WEIR_TRY(fix_symbol(im, shape->dim[axis], given->meta.dims[axis]));
        return NULL;
    }
    return no_such_input(im, given->name);
}

static weir_error *choose_extent(weir_onnx_importer *im, const char *name, const Onnx__Shape *shape,
                                 const weir_meta *given, int32_t axis, int64_t *out) {
    const Onnx__Dim *dim = shape->dim[axis];
    *out = is_fixed(dim) ? -1 : given_extent(given, shape, axis);
    if (*out < 0)
        *out = extent_of(im, dim);
    if (*out >= 0)
        return NULL;
    *out = 1;
    WEIR_TRY(fix_symbol(im, dim, 1));
    if (dim->symbol[0])
        return weir_onnx_note(im, "the dimension `%s` of input `%s` is taken as 1", dim->symbol,
                              name);
    return weir_onnx_note(im, "axis %d of input `%s` is taken as 1", axis, name);
}

static weir_error *choose_shape(weir_onnx_importer *im, const char *name, const Onnx__Shape *shape,
                                weir_meta *out) {
    const weir_meta *given = NULL;
    WEIR_EACH (const weir_array, entry, im->params->shapes)
        if (!given && strcmp(entry->name, name) == 0)
            given = &entry->meta;
    if (!shape && !given)
        return weir_fail(WEIR_UNSUPPORTED, "the model has no shape for `%s`; give it one", name);
    if (!shape) {
        *out = *given;
        return NULL;
    }
    if (shape->n_dim > WEIR_MAX_AXES)
        return weir_fail(WEIR_LIMIT, "`%s` has %zu axes; the limit is %d", name, shape->n_dim,
                         WEIR_MAX_AXES);
    *out = (weir_meta){.ndim = (int32_t)shape->n_dim};
    for (int32_t axis = 0; axis < out->ndim; axis++)
        WEIR_TRY(choose_extent(im, name, shape, given, axis, &out->dims[axis]));
    if (given && !weir_same_shape(given, out))
        return weir_onnx_note(im, "the model makes input `%s` %s, not %s", name,
                              weir_shape_label(out).chars, weir_shape_label(given).chars);
    return NULL;
}

// On a refusal, `out` keeps what could be learnt.
static weir_error *input_meta(weir_onnx_importer *im, const Onnx__ValueInfo *input,
                              weir_meta *out) {
    const Onnx__TensorType *type = tensor_type(input);
    if (!type)
        return weir_fail(WEIR_UNSUPPORTED, "inputs other than dense tensors are not supported");
    weir_meta meta = {0};
    WEIR_TRY(choose_shape(im, input->name, type->shape, &meta));
    WEIR_TRY(check_shape(meta));
    *out = meta;
    return weir_onnx_dtype(type->element_type, &out->dtype);
}

weir_error *weir_onnx_add_inputs(weir_onnx_importer *im) {
    const Onnx__Graph *graph = im->graph;
    WEIR_TRY(declare(im, graph->value_info, graph->n_value_info));
    WEIR_TRY(declare(im, graph->output, graph->n_output));
    WEIR_EACH (const weir_array, given, im->params->shapes)
        WEIR_TRY(apply_given_shape(im, given));
    for (size_t i = 0; i < graph->n_input; i++) {
        if (!is_real_input(im, graph->input[i]))
            continue;
        weir_onnx_tensor *tensor = NULL;
        WEIR_ALLOC(im->scratch, tensor, 1);
        *tensor = (weir_onnx_tensor){graph->input[i]->name, WEIR_UNKNOWN_META, WEIR_NONE};
        WEIR_TRY(weir_onnx_define(im, tensor));
        WEIR_TRY(
            weir_onnx_excuse(im, input_meta(im, graph->input[i], &tensor->meta), &tensor->refusal));
        WEIR_TRY(weir_onnx_add_leaf(im, "input", tensor, &(weir_onnx_origin){0}));
    }
    return NULL;
}
