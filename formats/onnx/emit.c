#include "formats/onnx/converter.h"

const char *weir_onnx_node_name(const Onnx__Node *proto) {
    return proto->name[0] ? proto->name : NULL;
}

// A step before the last is named after the node's output. The job makes the name unique.
static const char *step_name(const weir_onnx_node *node, const char *step) {
    return weir_arena_printf(node->im->scratch, "%s/%s", node->proto->output[0], step);
}

weir_error *weir_onnx_emit_constant(weir_onnx_node *node, const weir_meta *meta, void **data,
                                    weir_onnx_tensor **out) {
    weir_onnx_importer *im = node->im;
    WEIR_TRY(weir_meta_check(meta));
    if (weir_meta_elements(meta) > WEIR_ONNX_SMALL)
        return weir_fail(WEIR_UNSUPPORTED, "its result has more than %d elements", WEIR_ONNX_SMALL);
    WEIR_NEED(*data = weir_arena_alloc(im->kept, weir_meta_bytes(meta), 1));
    const char *name = node->proto->output[0];
    if (out)
        WEIR_NEED(name = weir_arena_printf(im->scratch, "%s/constant_%d", name, node->constants++));
    return weir_onnx_constant(im, name, meta, *data, out ? out : &node->result);
}

weir_error *weir_onnx_emit(weir_onnx_node *node, const char *op, weir_onnx_operands operands,
                           weir_attrs attrs, weir_onnx_tensor **out) {
    weir_onnx_importer *im = node->im;
    bool folded = false;
    if (weir_onnx_foldable(operands))
        WEIR_TRY(weir_onnx_fold(node, op, operands, attrs, out, &folded));
    if (folded)
        return NULL;
    weir_id *values = NULL;
    WEIR_ALLOC(im->scratch, values, operands.count);
    for (int32_t i = 0; i < operands.count; i++)
        WEIR_TRY(weir_onnx_value(im, operands.at[i], node->origin, &values[i]));
    const char *name = out ? step_name(node, op) : node->proto->output[0];
    WEIR_NEED(name);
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
    return weir_onnx_computed(im, name, job->nodes.at[id].outputs.at[0], out ? out : &node->result);
}

weir_error *weir_onnx_emit_reshape(weir_onnx_node *node, weir_onnx_tensor *tensor,
                                   const weir_meta *shape, weir_onnx_tensor **out) {
    weir_attrs attrs = WEIR_ATTRS(WEIR_INT_LIST("shape", shape->dims, shape->ndim));
    return weir_onnx_emit(node, "reshape", WEIR_OPERANDS(tensor), attrs, out);
}

// The older exporter keeps one copy of equal weights and makes the others with Identity. Each
// becomes a variable of its own, which costs nothing at a step and lets training move them apart.
weir_error *weir_onnx_pass_through(weir_onnx_node *node) {
    weir_onnx_tensor *input = node->inputs.at[0];
    if (!input->storage)
        return weir_onnx_emit(node, "identity", WEIR_OPERANDS(input), WEIR_NO_ATTRS, NULL);
    WEIR_NEED(node->result = weir_arena_copy(node->im->scratch, input, 1, sizeof *input));
    node->result->name = node->proto->output[0];
    node->result->value = WEIR_NONE;
    return NULL;
}
