// Rebuilds a job through weir_job_add, so that a file is checked exactly as a program's calls are.
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "core/job/micro.h"
#include "core/ops/op.h"
#include "core/proto/convert.h"

weir_error *weir_resolve(const weir_map *ids, const char *what, const char *name, weir_id *out) {
    if (!name)
        return weir_fail(WEIR_BAD_FILE, "the %s is not named", what);
    *out = weir_map_get(ids, name);
    return *out == WEIR_NONE ? weir_fail(WEIR_BAD_FILE, "there is no %s `%s`", what, name) : NULL;
}

weir_error *weir_define(weir_arena *arena, weir_map *ids, const char *what, const char *name,
                        weir_id id) {
    if (!name || !name[0])
        return weir_fail(WEIR_BAD_FILE, "a %s needs a name", what);
    if (weir_map_get(ids, name) != WEIR_NONE)
        return weir_fail(WEIR_BAD_FILE, "there is already a %s `%s`", what, name);
    return weir_map_put(arena, ids, name, id);
}

weir_error *weir_decode_meta(const char *dtype, const int64_t *shape, size_t ndim,
                             bool shape_unknown, weir_meta *out) {
    if (!dtype)
        return weir_fail(WEIR_BAD_FILE, "a shape needs a dtype beside it");
    *out = (weir_meta){weir_dtype_from_name(dtype), shape_unknown ? -1 : (int32_t)ndim};
    if (strcmp(weir_dtype_name(out->dtype), dtype) != 0)
        return weir_fail(WEIR_BAD_FILE, "there is no dtype `%s`", dtype);
    if (ndim > WEIR_MAX_AXES)
        return weir_fail(WEIR_LIMIT, "a shape has %zu axes; the limit is %d", ndim, WEIR_MAX_AXES);
    if (shape_unknown && ndim > 0)
        return weir_fail(WEIR_BAD_FILE, "a shape is both given and unknown");
    for (size_t axis = 0; axis < ndim; axis++)
        out->dims[axis] = shape[axis];
    return NULL;
}

static weir_error *decode_placement(weir_decoder *decoder, const Weir__Placement *message) {
    if (message->n_mesh > WEIR_MAX_MESH_AXES)
        return weir_fail(WEIR_LIMIT, "a mesh has %zu axes; the limit is %d", message->n_mesh,
                         WEIR_MAX_MESH_AXES);
    weir_placement placement = {
        .device = message->device ? message->device : decoder->job->placements.at[WEIR_SELF].device,
        .ranks = {message->ranks, (int32_t)message->n_ranks},
        .mesh_ndim = message->n_mesh ? (int32_t)message->n_mesh : 1,
        .mesh = {(int32_t)message->n_ranks},
    };
    for (size_t axis = 0; axis < message->n_mesh; axis++)
        placement.mesh[axis] = message->mesh[axis];
    weir_id id = WEIR_NONE;
    WEIR_TRY(weir_job_add_placement(decoder->job, &placement, &id));
    return weir_define(decoder->scratch, &decoder->placement_ids, "placement", message->name, id);
}

static weir_attr_kind kind_of_empty_list(const weir_op *op, const char *name) {
    for (int32_t i = 0; op && i < op->attr_count; i++)
        if (op->attrs[i].fallback.kind == WEIR_ATTR_REALS &&
            strcmp(op->attrs[i].fallback.name, name) == 0)
            return WEIR_ATTR_REALS;
    return WEIR_ATTR_INTS;
}

static weir_error *decode_attr(const Weir__Attr *message, const weir_op *op, weir_attr *out) {
    if (!message->name)
        return weir_fail(WEIR_BAD_FILE, "an attribute needs a name");
    *out = (weir_attr){
        .name = message->name,
        .count = (int32_t)(message->n_ints + message->n_reals),
        .integer = message->int_,
        .real = message->real,
        .text = message->text,
        .ints = message->ints,
        .reals = message->reals,
    };
    const bool holds[] = {
        [WEIR_ATTR_INT] = message->has_int_,      [WEIR_ATTR_REAL] = message->has_real,
        [WEIR_ATTR_TEXT] = message->text != NULL, [WEIR_ATTR_INTS] = message->n_ints > 0,
        [WEIR_ATTR_REALS] = message->n_reals > 0,
    };
    for (int32_t kind = WEIR_ATTR_INT; kind < WEIR_LENGTH(holds); kind++) {
        if (holds[kind] && out->kind)
            return weir_fail(WEIR_BAD_FILE, "attribute `%s` has values of two kinds", out->name);
        out->kind = holds[kind] ? (weir_attr_kind)kind : out->kind;
    }
    if (!out->kind)
        out->kind = kind_of_empty_list(op, out->name);
    return NULL;
}

static weir_error *decode_source(weir_arena *arena, const char *text, weir_source *out) {
    const char *colon = text ? strrchr(text, ':') : NULL;
    *out = (weir_source){text, 0};
    if (!colon)
        return NULL;
    char *end = NULL;
    long line = strtol(colon + 1, &end, 10);
    if (end == colon + 1 || *end != '\0' || line < INT_MIN || line > INT_MAX)
        return NULL;
    out->line = (int)line;
    WEIR_NEED(out->file = weir_arena_printf(arena, "%.*s", (int)(colon - text), text));
    return NULL;
}

static weir_error *decode_operands(weir_decoder *decoder, const Weir__Node *message,
                                   weir_node_request *request) {
    weir_id *inputs = NULL;
    WEIR_ALLOC(decoder->scratch, inputs, message->n_input);
    for (size_t i = 0; i < message->n_input; i++)
        WEIR_TRY(
            weir_resolve(&decoder->job->value_ids, "earlier value", message->input[i], &inputs[i]));
    weir_attr *attrs = NULL;
    WEIR_ALLOC(decoder->scratch, attrs, message->n_attr);
    for (size_t i = 0; i < message->n_attr; i++)
        WEIR_TRY(decode_attr(message->attr[i], request->op, &attrs[i]));
    request->inputs = inputs;
    request->input_count = (int32_t)message->n_input;
    request->attrs = (weir_attrs){attrs, (int32_t)message->n_attr};
    return NULL;
}

static weir_error *decode_outputs(weir_decoder *decoder, const Weir__Node *message,
                                  weir_node_request *request) {
    const weir_op *op = request->op;
    if (message->n_output == 0)
        return NULL;
    const char **names = NULL;
    weir_meta *metas = NULL;
    WEIR_ALLOC(decoder->scratch, names, message->n_output);
    WEIR_ALLOC(decoder->scratch, metas, message->n_output);
    for (size_t i = 0; i < message->n_output; i++) {
        names[i] = message->output[i]->name;
        metas[i] = WEIR_UNKNOWN_META;
        if (WEIR_STATES_META(message->output[i]))
            WEIR_TRY(WEIR_DECODE_META(message->output[i], &metas[i]));
        else if (op && op->max_inputs == 0 && !op->infer)
            return weir_fail(WEIR_BAD_FILE, "its output needs a dtype and a shape");
    }
    request->output_count = (int32_t)message->n_output;
    request->output_names = names;
    request->output_metas = metas;
    return NULL;
}

static weir_error *decode_signature(weir_arena *arena, const Weir__Node *message,
                                    weir_node_request *request) {
    if (message->n_input_sbp == 0)
        return NULL;
    if (message->n_input_sbp != message->n_input)
        return weir_fail(WEIR_BAD_FILE, "it needs one input_sbp for each input, or none");
    weir_sbp *sbps = NULL;
    WEIR_ALLOC(arena, sbps, message->n_input);
    for (size_t i = 0; i < message->n_input; i++)
        WEIR_TRY(weir_sbp_parse(message->input_sbp[i], &sbps[i]));
    request->input_sbps = sbps;
    return NULL;
}

static weir_error *decode_spreads(weir_arena *arena, const Weir__Node *message,
                                  weir_node_request *request) {
    weir_sbp *sbps = NULL;
    weir_spread *micros = NULL;
    if (message->n_output == 0)
        return NULL;
    WEIR_ALLOC(arena, sbps, message->n_output);
    WEIR_ALLOC(arena, micros, message->n_output);
    for (size_t i = 0; i < message->n_output; i++) {
        const Weir__Value *value = message->output[i];
        weir_sbp micro = {0};
        sbps[i] = request->sbp;
        if (value->sbp)
            WEIR_TRY(weir_sbp_parse(value->sbp, &sbps[i]));
        if (value->micro)
            WEIR_TRY(weir_sbp_parse(value->micro, &micro));
        micros[i] = micro.along[0];
    }
    request->output_sbps = sbps;
    request->output_micros = micros;
    return NULL;
}

static weir_error *decode_pass(const char *name, weir_pass *out) {
    for (*out = 0; *out < WEIR_PASS_COUNT; ++*out)
        if (strcmp(name, weir_pass_name(*out)) == 0)
            return NULL;
    return weir_fail(WEIR_BAD_FILE, "there is no pass `%s`", name);
}

static weir_error *check_stated_metas(const weir_job *job, const weir_node *node,
                                      const Weir__Node *message, const weir_meta *stated) {
    for (size_t i = 0; i < message->n_output; i++) {
        const weir_value *value = &job->values.at[node->outputs.at[i]];
        if (weir_meta_known(&stated[i]) && !weir_same_meta(&stated[i], &value->meta))
            return weir_fail(WEIR_BAD_FILE, "`%s` is stated to be %s, but %s makes it %s",
                             value->name, weir_meta_label(&stated[i]).chars, node->type,
                             weir_meta_label(&value->meta).chars);
    }
    return NULL;
}

static weir_error *decode_request(weir_decoder *decoder, const Weir__Node *message,
                                  weir_node_request *out) {
    if (!message->type)
        return weir_fail(WEIR_BAD_FILE, "a node needs a type");
    if (message->name && weir_job_find_node(decoder->job, message->name) != WEIR_NONE)
        return weir_fail(WEIR_BAD_FILE, "an earlier node has the same name");
    *out = (weir_node_request){
        .type = message->type,
        .op = message->refusal ? NULL : weir_op_set_find(decoder->ops, message->type),
        .refusal = message->refusal,
        .name = message->name,
        .scope = message->scope,
    };
    WEIR_TRY(decode_source(decoder->scratch, message->source, &out->source));
    WEIR_TRY(decode_operands(decoder, message, out));
    WEIR_TRY(decode_outputs(decoder, message, out));
    WEIR_TRY(
        weir_resolve(&decoder->placement_ids, "placement", message->placement, &out->placement));
    if (message->sbp)
        WEIR_TRY(weir_sbp_parse(message->sbp, &out->sbp));
    WEIR_TRY(decode_spreads(decoder->scratch, message, out));
    return decode_pass(message->pass, &out->pass);
}

static weir_error *decode_node(weir_decoder *decoder, const Weir__Node *message) {
    weir_job *job = decoder->job;
    weir_node_request request = {0};
    weir_error *error = decode_request(decoder, message, &request);
    if (error)
        return message->name ? weir_wrap(error, "node `%s`", message->name) : error;
    WEIR_TRY(decode_signature(decoder->scratch, message, &request));
    weir_id id = WEIR_NONE;
    WEIR_TRY(weir_job_add(job, &request, &id));
    if (!request.output_metas)
        return NULL;
    return check_stated_metas(job, &job->nodes.at[id], message, request.output_metas);
}

weir_error *weir_decode_job(weir_decoder *decoder, const Weir__Job *message) {
    WEIR_TRY(weir_message_blame(weir_job_create(message->name, message->device, &decoder->job),
                                &decoder->lines, &message->base));
    WEIR_TRY(weir_map_put(decoder->scratch, &decoder->placement_ids, "self", WEIR_SELF));
    for (size_t i = 0; i < message->n_placement; i++)
        WEIR_TRY(weir_message_blame(decode_placement(decoder, message->placement[i]),
                                    &decoder->lines, &message->placement[i]->base));
    for (size_t i = 0; i < message->n_node; i++)
        WEIR_TRY(weir_message_blame(decode_node(decoder, message->node[i]), &decoder->lines,
                                    &message->node[i]->base));
    decoder->job->micro_batches = message->micro_batches;
    decoder->job->batch_rows = message->batch_rows;
    return weir_message_blame(weir_job_check_micro(decoder->job), &decoder->lines, &message->base);
}
