// Keeps a node that cannot run, with its edges, attributes and declared shapes, so that it draws.
#include "formats/onnx/converter.h"

typedef struct {
    const weir_onnx_node *node;
    weir_ids values;
    weir_map captured; // by name
} input_list;

static weir_error *add_input(input_list *list, weir_onnx_tensor *tensor) {
    weir_id value = WEIR_NONE;
    WEIR_TRY(weir_onnx_value(list->node->im, tensor, list->node->origin, &value));
    WEIR_PUSH(list->node->im->scratch, list->values, value);
    return NULL;
}

static weir_error *capture(input_list *list, const char *name) {
    weir_onnx_tensor *tensor = weir_onnx_find(list->node->im, name);
    if (!tensor || weir_map_get(&list->captured, name) != WEIR_NONE)
        return NULL;
    WEIR_TRY(weir_map_put(list->node->im->scratch, &list->captured, name, 0));
    return add_input(list, tensor);
}

// The body of a branch or a loop reads the outer graph's tensors without listing them.
static weir_error *add_captures(input_list *list, const Onnx__Node *owner) {
    for (size_t a = 0; a < owner->n_attribute; a++) {
        const Onnx__Graph *body = owner->attribute[a]->graph;
        for (size_t n = 0; body && n < body->n_node; n++) {
            for (size_t i = 0; i < body->node[n]->n_input; i++)
                WEIR_TRY(capture(list, body->node[n]->input[i]));
            WEIR_TRY(add_captures(list, body->node[n]));
        }
        for (size_t i = 0; body && i < body->n_output; i++)
            WEIR_TRY(capture(list, body->output[i]->name));
    }
    return NULL;
}

// Leaves the kind at 0 for a tensor, a graph and the like.
static weir_error *convert_attr(weir_arena *arena, const Onnx__Attribute *attr, weir_attr *out) {
    double *reals = NULL;
    switch (attr->kind) {
    case ONNX__ATTRIBUTE__KIND__INT: *out = (weir_attr)WEIR_INT(attr->name, attr->integer); break;
    case ONNX__ATTRIBUTE__KIND__FLOAT: *out = (weir_attr)WEIR_REAL(attr->name, attr->real); break;
    case ONNX__ATTRIBUTE__KIND__STRING: *out = (weir_attr)WEIR_TEXT(attr->name, attr->text); break;
    case ONNX__ATTRIBUTE__KIND__INTS:
        *out = (weir_attr)WEIR_INT_LIST(attr->name, attr->ints, (int32_t)attr->n_ints);
        break;
    case ONNX__ATTRIBUTE__KIND__FLOATS:
        WEIR_ALLOC(arena, reals, attr->n_reals);
        for (size_t i = 0; i < attr->n_reals; i++)
            reals[i] = attr->reals[i];
        *out = (weir_attr){attr->name, WEIR_ATTR_REALS, (int32_t)attr->n_reals, .reals = reals};
        break;
    default: break;
    }
    return NULL;
}

static weir_error *convert_attrs(weir_arena *arena, const Onnx__Node *proto, weir_attrs *out) {
    WEIR_VEC(weir_attr) attrs = {0};
    for (size_t i = 0; i < proto->n_attribute; i++) {
        weir_attr attr = {0};
        WEIR_TRY(convert_attr(arena, proto->attribute[i], &attr));
        if (attr.kind && attr.name[0])
            WEIR_PUSH(arena, attrs, attr);
    }
    *out = (weir_attrs){attrs.at, attrs.count};
    return NULL;
}

static weir_error *declare_outputs(const weir_onnx_node *node, weir_node_request *request) {
    const char **names = NULL;
    weir_meta *metas = NULL;
    WEIR_ALLOC(node->im->scratch, names, node->proto->n_output);
    WEIR_ALLOC(node->im->scratch, metas, node->proto->n_output);
    for (size_t i = 0; i < node->proto->n_output; i++) {
        const char *name = node->proto->output[i];
        if (!name[0])
            continue;
        names[request->output_count] = name;
        metas[request->output_count++] = weir_onnx_declared_meta(node->im, name);
    }
    request->output_names = names;
    request->output_metas = metas;
    return NULL;
}

weir_error *weir_onnx_add_opaque(const weir_onnx_node *node, const char *refusal) {
    weir_onnx_importer *im = node->im;
    const Onnx__Node *proto = node->proto;
    input_list inputs = {node};
    for (int32_t i = 0; i < node->inputs.count; i++)
        if (node->inputs.at[i])
            WEIR_TRY(add_input(&inputs, node->inputs.at[i]));
    WEIR_TRY(add_captures(&inputs, proto));
    weir_node_request request = {
        .type = proto->op_type,
        .refusal = refusal,
        .name = weir_onnx_node_name(proto),
        .scope = node->origin->scope,
        .source = node->origin->source,
        .inputs = inputs.values.at,
        .input_count = inputs.values.count,
    };
    if (!weir_onnx_is_standard_domain(proto->domain))
        WEIR_NEED(request.type =
                      weir_arena_printf(im->scratch, "%s.%s", proto->domain, proto->op_type));
    WEIR_TRY(convert_attrs(im->scratch, proto, &request.attrs));
    WEIR_TRY(declare_outputs(node, &request));
    weir_id id = WEIR_NONE;
    WEIR_TRY(weir_error_as(weir_job_add(im->model->job, &request, &id), WEIR_BAD_FILE));
    for (int32_t i = 0; i < request.output_count; i++) {
        weir_onnx_tensor *tensor = NULL;
        weir_id value = im->model->job->nodes.at[id].outputs.at[i];
        WEIR_TRY(weir_onnx_computed(im, request.output_names[i], value, &tensor));
        WEIR_TRY(weir_onnx_define(im, tensor));
    }
    return NULL;
}
