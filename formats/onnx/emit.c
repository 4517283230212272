#include "core/job/element.h"
#include "formats/onnx/converter.h"
#include "kernels/reference/reference.h"

const char *weir_onnx_node_name(const Onnx__Node *proto) {
    return proto->name[0] ? proto->name : NULL;
}

static const char *output_name(const weir_onnx_node *node) {
    return node->proto->output[node->output];
}

static weir_onnx_tensor **destination(weir_onnx_node *node, weir_onnx_tensor **out) {
    return out ? out : &node->results[node->output];
}

weir_error *weir_onnx_emit_constant(weir_onnx_node *node, const weir_meta *meta, void **data,
                                    weir_onnx_tensor **out) {
    weir_onnx_importer *im = node->im;
    WEIR_TRY(weir_meta_check(meta));
    if ((int64_t)weir_meta_bytes(meta) > WEIR_ONNX_MADE_BYTES - im->made_bytes)
        return weir_fail(WEIR_LIMIT,
                         "it needs a constant %s, and those made for a model are limited to %s",
                         weir_meta_label(meta).chars, weir_bytes_label(WEIR_ONNX_MADE_BYTES).chars);
    im->made_bytes += (int64_t)weir_meta_bytes(meta);
    WEIR_NEED(*data = weir_arena_alloc(im->kept, weir_meta_bytes(meta), 1));
    const char *name = output_name(node);
    if (out)
        WEIR_NEED(name = weir_arena_printf(im->scratch, "%s/constant_%d", name, node->constants++));
    return weir_onnx_constant(im, name, meta, *data, destination(node, out));
}

weir_error *weir_onnx_emit_number(weir_onnx_node *node, weir_dtype dtype, double value,
                                  weir_onnx_tensor **out) {
    void *data = NULL;
    WEIR_TRY(weir_onnx_emit_constant(node, &WEIR_SCALAR(dtype), &data, out));
    weir_store_real(dtype, data, 0, value);
    return NULL;
}

weir_error *weir_onnx_emit_range(weir_onnx_node *node, weir_meta meta, int64_t first, int64_t step,
                                 weir_onnx_tensor **out) {
    void *data = NULL;
    WEIR_TRY(weir_onnx_emit_constant(node, &meta, &data, out));
    for (int64_t i = 0, count = weir_meta_elements(&meta); i < count; i++)
        weir_store_int(meta.dtype, data, i,
                       (int64_t)((uint64_t)first + (uint64_t)i * (uint64_t)step));
    return NULL;
}

bool weir_onnx_is_known(const weir_onnx_tensor *tensor) {
    return tensor->storage && !tensor->refusal && !tensor->trainable &&
           weir_meta_elements(&tensor->meta) <= WEIR_ONNX_SMALL;
}

// A window's attributes, not its tensors, say how long it takes, and dropout varies with the step.
static bool can_fold(const weir_op *op, weir_onnx_operands operands, weir_attrs attrs) {
    bool known =
        op->outputs == 1 && !weir_attrs_find(attrs, "strides") && !weir_attrs_find(attrs, "seed");
    for (int32_t i = 0; i < operands.count; i++)
        known &= weir_onnx_is_known(operands.at[i]);
    return known;
}

// Shapes must be known when a job is built, so the arithmetic that exporters leave is done at once.
// Leaves `done` false if the result is too large.
static weir_error *fold(weir_onnx_node *node, const weir_op *op, weir_onnx_operands operands,
                        weir_attrs attrs, weir_onnx_tensor **out, bool *done) {
    weir_meta *metas = NULL, result;
    weir_view *inputs = NULL, output = {.header = &result};
    WEIR_ALLOC(node->im->scratch, metas, operands.count);
    WEIR_ALLOC(node->im->scratch, inputs, operands.count);
    for (int32_t i = 0; i < operands.count; i++) {
        const void *data = NULL;
        metas[i] = operands.at[i]->meta;
        WEIR_TRY(weir_onnx_load(node->im, operands.at[i], &data));
        inputs[i] = (weir_view){(void *)data, &metas[i]};
    }
    WEIR_TRY(weir_op_complete_attrs(node->im->scratch, op, attrs, &attrs));
    WEIR_TRY(op->infer(&(weir_op_args){metas, operands.count, attrs, op}, &result));
    WEIR_TRY(weir_meta_check(&result));
    if (weir_meta_elements(&result) > WEIR_ONNX_SMALL)
        return NULL;
    *done = true;
    WEIR_TRY(weir_onnx_emit_constant(node, &result, &output.data, out));
    return weir_reference_compute(
        &(weir_reference_task){op, attrs, inputs, &output, operands.count});
}

static weir_error *apply(weir_onnx_node *node, const char *op, weir_onnx_operands operands,
                         weir_attrs attrs, weir_onnx_tensor **out) {
    weir_onnx_importer *im = node->im;
    bool folded = false;
    if (can_fold(weir_op_find(op), operands, attrs))
        WEIR_TRY(fold(node, weir_op_find(op), operands, attrs, out, &folded));
    if (folded)
        return NULL;
    weir_id *values = NULL;
    WEIR_ALLOC(im->scratch, values, operands.count);
    for (int32_t i = 0; i < operands.count; i++)
        WEIR_TRY(weir_onnx_value(im, operands.at[i], node->origin, &values[i]));
    // A step before the last is named after the output. The job makes the name unique.
    const char *name = output_name(node);
    if (out)
        WEIR_NEED(name = weir_arena_printf(im->scratch, "%s/%s", name, op));
    weir_meta declared = out ? WEIR_UNKNOWN_META : weir_onnx_declared_meta(im, name);
    weir_node_request request = {
        .type = op,
        .name = out ? name : weir_onnx_node_name(node->proto),
        .scope = node->origin->scope,
        .source = node->origin->source,
        .inputs = values,
        .input_count = operands.count,
        .attrs = attrs,
        .output_names = out ? NULL : &name,
        .output_metas = &declared,
    };
    weir_job *job = im->model->job;
    weir_id id = WEIR_NONE;
    WEIR_TRY(weir_job_add(job, &request, &id));
    return weir_onnx_computed(im, name, job->nodes.at[id].outputs.at[0], destination(node, out));
}

weir_error *weir_onnx_emit(weir_onnx_node *node, const char *op, weir_onnx_operands operands,
                           weir_attrs attrs, weir_onnx_tensor **out) {
    weir_onnx_tensor *wide = NULL;
    if (out || !node->narrow)
        return apply(node, op, operands, attrs, out);
    WEIR_TRY(apply(node, op, operands, attrs, &wide));
    return apply(node, "cast", WEIR_OPERANDS(wide),
                 (weir_attrs)WEIR_ATTRS(WEIR_TEXT("dtype", weir_dtype_name(node->narrow))), NULL);
}

weir_error *weir_onnx_convert_plainly(weir_onnx_node *node) {
    return weir_onnx_emit(node, node->converter->op, node->inputs, WEIR_NO_ATTRS, NULL);
}

// The older exporter keeps one copy of equal weights and makes the others with Identity. Each
// becomes a variable of its own, which costs nothing at a step and lets training move them apart.
weir_error *weir_onnx_answer(weir_onnx_node *node, weir_onnx_tensor *tensor) {
    bool own_step = !tensor->storage && tensor->value >= node->first_value;
    if (!tensor->storage && !own_step)
        return weir_onnx_emit(node, "identity", WEIR_OPERANDS(tensor), WEIR_NO_ATTRS, NULL);
    weir_onnx_tensor *result = weir_arena_copy(node->im->scratch, tensor, 1, sizeof *tensor);
    WEIR_NEED(*destination(node, NULL) = result);
    result->name = output_name(node);
    if (own_step)
        return weir_job_rename_value(node->im->model->job, result->value, result->name);
    result->value = WEIR_NONE;
    return NULL;
}

static weir_error *emit_unless(bool needless, weir_onnx_node *node, const char *op,
                               weir_onnx_tensor *tensor, weir_attr attr, weir_onnx_tensor **out) {
    if (!needless || !out)
        return weir_onnx_emit(node, op, WEIR_OPERANDS(tensor), (weir_attrs){&attr, 1}, out);
    *out = tensor;
    return NULL;
}

weir_error *weir_onnx_emit_reshape(weir_onnx_node *node, weir_onnx_tensor *tensor,
                                   const weir_meta *shape, weir_onnx_tensor **out) {
    return emit_unless(weir_same_shape(&tensor->meta, shape), node, "reshape", tensor,
                       (weir_attr)WEIR_INT_LIST("shape", shape->dims, shape->ndim), out);
}

weir_error *weir_onnx_emit_expand(weir_onnx_node *node, weir_onnx_tensor *tensor,
                                  const weir_meta *shape, weir_onnx_tensor **out) {
    return emit_unless(weir_same_shape(&tensor->meta, shape), node, "expand", tensor,
                       (weir_attr)WEIR_INT_LIST("shape", shape->dims, shape->ndim), out);
}

weir_error *weir_onnx_emit_transpose(weir_onnx_node *node, weir_onnx_tensor *tensor,
                                     const int64_t *perm, weir_onnx_tensor **out) {
    bool in_order = true;
    for (int32_t axis = 0; axis < tensor->meta.ndim; axis++)
        in_order &= perm[axis] == axis;
    return emit_unless(in_order, node, "transpose", tensor,
                       (weir_attr)WEIR_INT_LIST("perm", perm, tensor->meta.ndim), out);
}

weir_error *weir_onnx_emit_cast(weir_onnx_node *node, weir_onnx_tensor *tensor, weir_dtype dtype,
                                weir_onnx_tensor **out) {
    if (tensor->meta.dtype == dtype && !out)
        return weir_onnx_answer(node, tensor);
    return emit_unless(tensor->meta.dtype == dtype, node, "cast", tensor,
                       (weir_attr)WEIR_TEXT("dtype", weir_dtype_name(dtype)), out);
}

weir_error *weir_onnx_emit_by(weir_onnx_node *node, const char *op, weir_onnx_tensor *tensor,
                              double number, weir_onnx_tensor **out) {
    weir_onnx_tensor *constant = NULL;
    WEIR_TRY(weir_onnx_emit_number(node, tensor->meta.dtype, number, &constant));
    return weir_onnx_emit(node, op, WEIR_OPERANDS(tensor, constant), WEIR_NO_ATTRS, out);
}

weir_error *weir_onnx_emit_part(weir_onnx_node *node, weir_onnx_tensor *tensor, int32_t axis,
                                int64_t start, int64_t end, weir_onnx_tensor **out) {
    weir_meta ends = tensor->meta;
    int64_t starts[WEIR_MAX_AXES] = {0}, steps[WEIR_MAX_AXES] = {1, 1, 1, 1, 1, 1, 1, 1};
    starts[axis] = start;
    ends.dims[axis] = end;
    WEIR_EMIT_WITH(node, out, "slice", tensor, WEIR_INT_LIST("starts", starts, ends.ndim),
                   WEIR_INT_LIST("ends", ends.dims, ends.ndim),
                   WEIR_INT_LIST("steps", steps, ends.ndim));
    return NULL;
}

weir_error *weir_onnx_emit_gather(weir_onnx_node *node, weir_onnx_tensor *tensor, int32_t axis,
                                  weir_onnx_tensor *indices, weir_onnx_tensor **out) {
    return weir_onnx_emit(node, "gather", WEIR_OPERANDS(tensor, indices),
                          (weir_attrs)WEIR_ATTRS(WEIR_INT("axis", axis)), out);
}

weir_error *weir_onnx_emit_reduce(weir_onnx_node *node, const char *op, weir_onnx_tensor *tensor,
                                  unsigned axes, bool keep, weir_onnx_tensor **out) {
    weir_onnx_list list = {0};
    for (int32_t axis = 0; axis < tensor->meta.ndim; axis++)
        if (axes >> axis & 1)
            list.at[list.count++] = axis;
    WEIR_EMIT_WITH(node, out, op, tensor, WEIR_INT_LIST("axes", list.at, list.count),
                   WEIR_INT("keep_axes", keep));
    return NULL;
}
