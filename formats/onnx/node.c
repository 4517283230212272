// Finds a node's converter and checks the node against it, or keeps the node as an opaque one.
#include <inttypes.h>
#include <string.h>

#include "formats/onnx/converter.h"

static const weir_onnx_converter *const families[] = {
    weir_onnx_constant_ops,  weir_onnx_elementwise_ops,   weir_onnx_matrix_ops,
    weir_onnx_movement_ops,  weir_onnx_normalization_ops, weir_onnx_reduction_ops,
    weir_onnx_shape_ops,     weir_onnx_window_ops,        weir_onnx_activation_ops,
    weir_onnx_attention_ops, weir_onnx_control_ops,       weir_onnx_einsum_ops,
    weir_onnx_indexing_ops,  weir_onnx_loss_ops,          weir_onnx_resize_ops,
    weir_onnx_split_ops,
};

static weir_error *find_converter(weir_onnx_node *node) {
    const weir_onnx_converter *too_new = NULL;
    bool pattern = node->proto->domain == weir_onnx_pattern_domain;
    for (int32_t i = 0; i < WEIR_LENGTH(families); i++)
        for (const weir_onnx_converter *row = families[i]; row->type; row++) {
            if (strcmp(row->type, node->proto->op_type) != 0)
                continue;
            if (row->since <= node->im->opset || pattern)
                node->converter = row;
            else if (!too_new)
                too_new = row;
        }
    if (!weir_onnx_is_standard_domain(node->proto->domain) || (!node->converter && !too_new))
        return weir_fail(WEIR_UNSUPPORTED, "the operator is not supported");
    if (!node->converter)
        return weir_fail(WEIR_UNSUPPORTED, "it is supported from opset %d, not in opset %" PRId64,
                         too_new->since, node->im->opset);
    return NULL;
}

static bool is_understood(const char *listed, const Onnx__Attribute *attr) {
    static const char letters[] = "?fistgFI"; // by Onnx__Attribute__Kind
    if ((size_t)attr->kind >= strlen(letters))
        return false;
    for (const char *colon = NULL; (colon = strchr(listed, ':')); listed = colon + 2) {
        listed += *listed == ' ';
        size_t length = (size_t)(colon - listed);
        if (strncmp(listed, attr->name, length) == 0 && attr->name[length] == '\0')
            return colon[1] == letters[attr->kind];
    }
    return false;
}

static weir_error *check_against_row(const weir_onnx_node *node) {
    const weir_onnx_converter *row = node->converter;
    const Onnx__Node *proto = node->proto;
    for (size_t i = 0; i < proto->n_attribute; i++)
        if (!is_understood(row->attrs, proto->attribute[i]))
            return weir_fail(WEIR_UNSUPPORTED, "its attribute `%s` is not supported",
                             proto->attribute[i]->name);
    if (node->inputs.count > row->max_inputs)
        return weir_fail(WEIR_INVALID, "it has %d inputs, but takes at most %d", node->inputs.count,
                         row->max_inputs);
    // An operator that takes any number of inputs has no optional ones.
    bool all = row->max_inputs == INT32_MAX && node->inputs.count > row->min_inputs;
    for (int32_t i = 0; i < (all ? node->inputs.count : row->min_inputs); i++)
        if (!weir_onnx_input(node, i))
            return weir_fail(WEIR_INVALID, "its input %d is missing", i);
    if (proto->n_output == 0 || !proto->output[0][0])
        return weir_fail(WEIR_INVALID, "its output is missing");
    for (size_t i = (size_t)row->more_outputs + 1; i < proto->n_output; i++)
        if (proto->output[i][0] &&
            weir_map_get(&node->im->read_counts, proto->output[i]) != WEIR_NONE)
            return weir_fail(WEIR_UNSUPPORTED, "its output %zu is not supported", i);
    return NULL;
}

static weir_error *convert(weir_onnx_node *node) {
    WEIR_TRY(find_converter(node));
    WEIR_TRY(check_against_row(node));
    if (!node->converter->any_meta)
        WEIR_TRY(weir_onnx_need_metas(node));
    weir_dtype dtype = node->converter->widens ? weir_onnx_meta(node, 0).dtype : WEIR_F32;
    if (dtype == WEIR_F16 || dtype == WEIR_BF16) {
        WEIR_TRY(weir_onnx_emit_cast(node, node->inputs.at[0], WEIR_F32, node->inputs.at));
        node->narrow = dtype;
    }
    return node->converter->convert(node);
}

// A converter may fail after it has made some of the outputs, whose names the opaque node needs.
static weir_error *free_names(const weir_onnx_node *node) {
    weir_job *job = node->im->model->job;
    for (size_t i = 0; i < node->proto->n_output; i++) {
        weir_id value = weir_job_find_value(job, node->proto->output[i]);
        if (value == WEIR_NONE)
            continue;
        const char *name =
            weir_arena_printf(node->im->scratch, "%s/unfinished_%d", node->proto->output[i], value);
        WEIR_NEED(name);
        WEIR_TRY(weir_job_rename_value(job, value, name));
    }
    return NULL;
}

static weir_error *resolve_inputs(weir_onnx_node *node) {
    const Onnx__Node *proto = node->proto;
    weir_onnx_tensor **inputs = NULL;
    WEIR_ALLOC(node->im->scratch, inputs, proto->n_input);
    node->inputs.at = inputs;
    for (size_t i = 0; i < proto->n_input; i++) {
        if (!proto->input[i][0])
            continue;
        inputs[i] = weir_onnx_find(node->im, proto->input[i]);
        if (!inputs[i])
            return weir_fail(WEIR_BAD_FILE, "nothing before it makes its input `%s`",
                             proto->input[i]);
        node->inputs.count = (int32_t)i + 1;
    }
    for (size_t i = 0; i < proto->n_output; i++)
        if (weir_onnx_find(node->im, proto->output[i]))
            return weir_fail(WEIR_BAD_FILE, "the tensor `%s` is defined twice", proto->output[i]);
    return NULL;
}

weir_error *weir_onnx_add_node(weir_onnx_importer *im, const Onnx__Node *proto,
                               const weir_onnx_origin *origin) {
    if (!proto->op_type[0])
        return weir_fail(WEIR_BAD_FILE, "it has no operator");
    weir_onnx_node node = {im, proto, .origin = origin,
                           .first_value = im->model->job->values.count};
    WEIR_ALLOC(im->scratch, node.results, proto->n_output);
    WEIR_TRY(resolve_inputs(&node));
    const char *refusal = NULL;
    WEIR_TRY(weir_onnx_excuse(im, convert(&node), &refusal));
    if (refusal) {
        WEIR_TRY(free_names(&node));
        return weir_onnx_add_opaque(&node, refusal);
    }
    for (size_t i = 0; i < proto->n_output; i++)
        if (node.results[i])
            WEIR_TRY(weir_onnx_define(im, node.results[i]));
    return NULL;
}
