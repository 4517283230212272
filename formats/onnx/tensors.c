#include "formats/onnx/importer.h"

weir_error *weir_onnx_excuse(weir_onnx_importer *im, weir_error *error, const char **refusal) {
    weir_code code = weir_error_code(error);
    // A model can be drawn without its data file.
    bool missing_data = code == WEIR_IO && im->params->skip_weights;
    if (code != WEIR_UNSUPPORTED && code != WEIR_INVALID && code != WEIR_LIMIT && !missing_data)
        return error;
    *refusal = weir_arena_strdup(im->scratch, weir_error_message(error));
    weir_error_free(error);
    WEIR_NEED(*refusal);
    return NULL;
}

weir_onnx_tensor *weir_onnx_find(const weir_onnx_importer *im, const char *name) {
    weir_id id = weir_map_get(&im->tensor_ids, name);
    return id == WEIR_NONE ? NULL : im->tensors.at[id];
}

weir_error *weir_onnx_define(weir_onnx_importer *im, weir_onnx_tensor *tensor) {
    if (!tensor->name[0])
        return weir_fail(WEIR_BAD_FILE, "a tensor has no name");
    if (weir_onnx_find(im, tensor->name))
        return weir_fail(WEIR_BAD_FILE, "the tensor `%s` is defined twice", tensor->name);
    WEIR_TRY(weir_map_put(im->scratch, &im->tensor_ids, tensor->name, im->tensors.count));
    WEIR_PUSH(im->scratch, im->tensors, tensor);
    return NULL;
}

weir_error *weir_onnx_computed(weir_onnx_importer *im, const char *name, weir_id value,
                               weir_onnx_tensor **out) {
    WEIR_ALLOC(im->scratch, *out, 1);
    **out = (weir_onnx_tensor){name, im->model->job->values.at[value].meta, value};
    return NULL;
}

static weir_error *new_constant(weir_onnx_importer *im, const char *name, const weir_meta *meta,
                                weir_onnx_storage storage, const char *refusal,
                                weir_onnx_tensor **out) {
    WEIR_ALLOC(im->scratch, *out, 1);
    **out = (weir_onnx_tensor){name, *meta, WEIR_NONE, .refusal = refusal};
    WEIR_NEED((*out)->storage = weir_arena_copy(im->scratch, &storage, 1, sizeof storage));
    return NULL;
}

weir_error *weir_onnx_constant(weir_onnx_importer *im, const char *name, const weir_meta *meta,
                               const void *data, weir_onnx_tensor **out) {
    return new_constant(im, name, meta, (weir_onnx_storage){.data = data}, NULL, out);
}

// On a refusal, `out` keeps what could be learnt.
static weir_error *stored_meta(const Onnx__Tensor *stored, weir_meta *out) {
    if (stored->n_dims > WEIR_MAX_AXES)
        return weir_fail(WEIR_LIMIT, "it has %zu axes; the limit is %d", stored->n_dims,
                         WEIR_MAX_AXES);
    weir_meta meta = {WEIR_F64, (int32_t)stored->n_dims}; // the widest dtype, for the check
    for (int32_t axis = 0; axis < meta.ndim; axis++)
        meta.dims[axis] = stored->dims[axis];
    WEIR_TRY(weir_meta_check(&meta));
    *out = meta;
    return weir_onnx_dtype(stored->element_type, &out->dtype);
}

weir_error *weir_onnx_stored(weir_onnx_importer *im, const char *name, const Onnx__Tensor *stored,
                             weir_onnx_tensor **out) {
    weir_meta meta = WEIR_UNKNOWN_META;
    const char *refusal = NULL;
    WEIR_TRY(weir_onnx_excuse(im, stored_meta(stored, &meta), &refusal));
    return new_constant(im, name, &meta, (weir_onnx_storage){.stored = stored}, refusal, out);
}

weir_error *weir_onnx_add_leaf(weir_onnx_importer *im, const char *type, weir_onnx_tensor *tensor,
                               const weir_onnx_origin *origin) {
    weir_job *job = im->model->job;
    weir_attr trainable = WEIR_INT("trainable", tensor->trainable);
    weir_node_request request = {
        .type = type,
        .refusal = tensor->refusal,
        .name = tensor->name,
        .scope = origin->scope,
        .source = origin->source,
        .attrs = {&trainable, tensor->storage ? 1 : 0},
        .output_count = 1,
        .output_names = &tensor->name,
        .output_metas = &tensor->meta,
    };
    weir_id node = WEIR_NONE;
    WEIR_TRY(weir_job_add(job, &request, &node));
    tensor->value = job->nodes.at[node].outputs.at[0];
    return NULL;
}

weir_error *weir_onnx_value(weir_onnx_importer *im, weir_onnx_tensor *tensor,
                            const weir_onnx_origin *reader, weir_id *out) {
    if (tensor->value == WEIR_NONE) {
        bool has_weight = !tensor->refusal && !im->params->skip_weights;
        weir_array weight = {.meta = tensor->meta};
        if (has_weight)
            WEIR_TRY(weir_onnx_load(im, tensor, &weight.data));
        WEIR_TRY(weir_onnx_add_leaf(im, "variable", tensor, reader));
        if (has_weight) {
            const char *name = im->model->job->values.at[tensor->value].name;
            WEIR_NEED(weight.name = weir_arena_strdup(im->kept, name));
            WEIR_PUSH(im->kept, im->model->weights, weight);
        }
    }
    *out = tensor->value;
    return NULL;
}
