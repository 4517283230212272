#include <math.h>
#include <string.h>

#include "core/ops/op.h"
#include "core/proto/convert.h"

static bool same_attr(const weir_attr *a, const weir_attr *b) {
    if (a->kind != b->kind)
        return false;
    switch (a->kind) {
    case WEIR_ATTR_INT: return a->integer == b->integer;
    case WEIR_ATTR_REAL: return a->real == b->real && !signbit(a->real) == !signbit(b->real);
    case WEIR_ATTR_TEXT: return weir_same_text(a->text, b->text);
    case WEIR_ATTR_INTS:
        return a->count == b->count &&
               (a->count == 0 || memcmp(a->ints, b->ints, (size_t)a->count * sizeof *a->ints) == 0);
    default: return false;
    }
}

static bool is_default(const weir_op *op, const weir_attr *attr) {
    for (int32_t i = 0; op && i < op->attr_count; i++)
        if (strcmp(op->attrs[i].fallback.name, attr->name) == 0)
            return !op->attrs[i].required && same_attr(&op->attrs[i].fallback, attr);
    return false;
}

static void encode_attr(const weir_attr *attr, Weir__Attr *out) {
    out->name = (char *)attr->name;
    switch (attr->kind) {
    case WEIR_ATTR_INT: WEIR_SET_FIELD(out, int_, attr->integer); break;
    case WEIR_ATTR_REAL: WEIR_SET_FIELD(out, real, attr->real); break;
    case WEIR_ATTR_TEXT: out->text = (char *)attr->text; break;
    case WEIR_ATTR_INTS:
        out->ints = (int64_t *)attr->ints;
        out->n_ints = (size_t)attr->count;
        break;
    case WEIR_ATTR_REALS:
        out->reals = (double *)attr->reals;
        out->n_reals = (size_t)attr->count;
        break;
    }
}

static weir_error *encode_attrs(weir_arena *arena, const weir_node *node, Weir__Node *out) {
    WEIR_ALLOC(arena, out->attr, node->attrs.count);
    for (int32_t i = 0; i < node->attrs.count; i++) {
        if (is_default(node->op, &node->attrs.at[i]))
            continue;
        WEIR_NEED(out->attr[out->n_attr] = weir_message_new(arena, &weir__attr__descriptor));
        encode_attr(&node->attrs.at[i], out->attr[out->n_attr++]);
    }
    return NULL;
}

weir_error *weir_encode_sbp(const weir_encoder *encoder, weir_sbp sbp, weir_id placement,
                            char **out) {
    if (weir_same_sbp(sbp, (weir_sbp){0}))
        return NULL;
    weir_label label = weir_sbp_label(sbp, encoder->job->placements.at[placement].mesh_ndim);
    WEIR_NEED(*out = weir_arena_strdup(encoder->arena, label.chars));
    return NULL;
}

// Whether the node's placement and SBP are worked out when it is added. A program's own op is
// opaque to any other reader, so all is stated for it.
static bool follows_inputs(const weir_node *node) {
    return node->op && !node->op->host_kernel && node->inputs.count > 0 &&
           (node->op->placing == WEIR_FOLLOWS_INPUTS || node->op->placing == WEIR_TAKES_PIECE);
}

static weir_error *encode_values(const weir_encoder *encoder, const weir_node *node,
                                 Weir__Node *out) {
    const weir_value *values = encoder->job->values.at;
    bool inferred = node->op && node->op->infer && !node->op->host_kernel;
    WEIR_ALLOC(encoder->arena, out->input, node->inputs.count);
    WEIR_EACH (const weir_id, input, node->inputs) {
        out->input[out->n_input++] = (char *)values[*input].name;
        inferred = inferred && weir_meta_known(&values[*input].meta);
    }
    WEIR_NEW_MESSAGES(encoder->arena, out, output, &weir__value__descriptor, node->outputs.count);
    for (int32_t i = 0; i < node->outputs.count; i++) {
        const weir_value *value = &values[node->outputs.at[i]];
        out->output[i]->name = (char *)value->name;
        if (!inferred || encoder->state_inferred)
            WEIR_ENCODE_META(out->output[i], &value->meta);
        if (!weir_same_sbp(value->sbp, values[node->outputs.at[0]].sbp))
            WEIR_NEED(out->output[i]->sbp = weir_arena_strdup(
                          encoder->arena,
                          weir_sbp_label(value->sbp,
                                         encoder->job->placements.at[node->placement].mesh_ndim)
                              .chars));
        if (value->micro != WEIR_BROADCAST)
            WEIR_NEED(out->output[i]->micro = weir_arena_strdup(
                          encoder->arena, weir_sbp_label(WEIR_SBP(value->micro), 1).chars));
    }
    return NULL;
}

// A plan depends on the signatures, so they are stored rather than chosen again by whatever release
// reads it.
static weir_error *encode_signature(const weir_encoder *encoder, const weir_node *node,
                                    Weir__Node *out) {
    if (!node->op || node->op->placing != WEIR_FOLLOWS_INPUTS || node->outputs.count == 0 ||
        encoder->job->placements.at[node->placement].self)
        return NULL;
    WEIR_ALLOC(encoder->arena, out->input_sbp, node->inputs.count);
    for (int32_t i = 0; i < node->inputs.count; i++) {
        out->input_sbp[out->n_input_sbp++] = "B";
        WEIR_TRY(
            weir_encode_sbp(encoder, node->input_sbps[i], node->placement, &out->input_sbp[i]));
    }
    return weir_encode_sbp(encoder, encoder->job->values.at[node->outputs.at[0]].sbp,
                           node->placement, &out->sbp);
}

static weir_error *encode_node(const weir_encoder *encoder, const weir_node *node,
                               Weir__Node *out) {
    out->name = (char *)node->name;
    out->type = (char *)node->type;
    out->refusal = (char *)node->refusal;
    weir_change_text(&out->pass, weir_pass_name(node->pass));
    out->scope = node->scope[0] ? (char *)node->scope : NULL;
    if (node->source.file)
        WEIR_NEED(out->source = weir_arena_printf(encoder->arena, "%s:%d", node->source.file,
                                                  node->source.line));
    if (!follows_inputs(node)) {
        weir_change_text(&out->placement, encoder->placement_names[node->placement]);
        if (node->outputs.count > 0)
            WEIR_TRY(weir_encode_sbp(encoder, encoder->job->values.at[node->outputs.at[0]].sbp,
                                     node->placement, &out->sbp));
    }
    WEIR_TRY(encode_signature(encoder, node, out));
    WEIR_TRY(encode_attrs(encoder->arena, node, out));
    return encode_values(encoder, node, out);
}

static weir_error *encode_placements(weir_encoder *encoder, Weir__Job *out) {
    weir_arena *arena = encoder->arena;
    const weir_job *job = encoder->job;
    WEIR_ALLOC(arena, encoder->placement_names, job->placements.count);
    WEIR_NEW_MESSAGES(arena, out, placement, &weir__placement__descriptor,
                      job->placements.count - 1);
    encoder->placement_names[WEIR_SELF] = "self";
    for (weir_id id = WEIR_SELF + 1; id < job->placements.count; id++) {
        const weir_placement *placement = &job->placements.at[id];
        Weir__Placement *message = out->placement[id - 1];
        WEIR_NEED(message->name = weir_arena_printf(arena, "p%d", id));
        encoder->placement_names[id] = message->name;
        if (!weir_same_text(placement->device, out->device))
            message->device = (char *)placement->device;
        message->ranks = placement->ranks.at;
        message->n_ranks = (size_t)placement->ranks.count;
        message->mesh = (int32_t *)placement->mesh;
        message->n_mesh = placement->mesh_ndim > 1 ? (size_t)placement->mesh_ndim : 0;
    }
    return NULL;
}

weir_error *weir_encode_job(weir_encoder *encoder, Weir__Job **out) {
    const weir_job *job = encoder->job;
    Weir__Job *message = weir_message_new(encoder->arena, &weir__job__descriptor);
    WEIR_NEED(message);
    message->name = (char *)job->name;
    message->device = (char *)job->placements.at[WEIR_SELF].device;
    if (job->micro_batches > 1) {
        WEIR_SET_FIELD(message, micro_batches, job->micro_batches);
        WEIR_SET_FIELD(message, batch_rows, job->batch_rows);
    }
    WEIR_TRY(encode_placements(encoder, message));
    WEIR_NEW_MESSAGES(encoder->arena, message, node, &weir__node__descriptor, job->nodes.count);
    for (weir_id id = 0; id < job->nodes.count; id++)
        WEIR_TRY(encode_node(encoder, &job->nodes.at[id], message->node[id]));
    *out = message;
    return NULL;
}
