#include "core/job/digest.h"

#include <string.h>

#include "core/base/hash.h"

static uint64_t hash_placement(const weir_placement *placement) {
    uint64_t hash = weir_hash_text(placement->self, placement->device);
    WEIR_EACH (const int32_t, rank, placement->ranks)
        hash = weir_hash_int(hash, *rank);
    for (int32_t axis = 0; axis < placement->mesh_ndim; axis++)
        hash = weir_hash_int(hash, -placement->mesh[axis]);
    return hash;
}

static uint64_t hash_real(uint64_t hash, double value) {
    int64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return weir_hash_int(hash, bits);
}

static uint64_t hash_attr(uint64_t hash, const weir_attr *attr) {
    hash = weir_hash_text(weir_hash_text(hash, attr->name), attr->text);
    hash = hash_real(weir_hash_int(hash, attr->integer), attr->real);
    for (int32_t i = 0; i < attr->count; i++)
        hash = attr->ints ? weir_hash_int(hash, attr->ints[i]) : hash_real(hash, attr->reals[i]);
    return hash;
}

static uint64_t hash_node(const weir_job *job, const weir_node *node, uint64_t hash) {
    hash = weir_hash_text(weir_hash_text(hash, node->name), node->type);
    WEIR_EACH (const weir_attr, attr, node->attrs)
        hash = hash_attr(hash, attr);
    for (int32_t i = 0; i < node->inputs.count; i++) {
        hash = weir_hash_text(hash, job->values.at[node->inputs.at[i]].name);
        hash = weir_hash_bytes(hash, &node->input_sbps[i], sizeof(weir_sbp));
    }
    WEIR_EACH (const weir_id, id, node->outputs) {
        const weir_value *value = &job->values.at[*id];
        hash = weir_hash_int(weir_hash_text(hash, value->name), value->meta.dtype);
        hash = weir_hash_int(weir_hash_bytes(hash, &value->sbp, sizeof value->sbp), value->micro);
        for (int32_t axis = 0; axis < value->meta.ndim; axis++)
            hash = weir_hash_int(hash, value->meta.dims[axis]);
    }
    return hash;
}

weir_error *weir_job_hash_nodes(weir_arena *arena, const weir_job *job, uint64_t **out) {
    uint64_t *placements = NULL;
    WEIR_ALLOC(arena, placements, job->placements.count);
    WEIR_ALLOC(arena, *out, job->nodes.count);
    for (weir_id id = 0; id < job->placements.count; id++)
        placements[id] = hash_placement(&job->placements.at[id]);
    for (weir_id id = 0; id < job->nodes.count; id++)
        (*out)[id] = hash_node(job, &job->nodes.at[id], placements[job->nodes.at[id].placement]);
    return NULL;
}

void weir_node_describe(weir_text *text, const weir_job *job, weir_id id) {
    const weir_node *node = &job->nodes.at[id];
    const weir_placement *placement = &job->placements.at[node->placement];
    const char *comma = "";
    weir_text_printf(text, "`%s` = %s(", node->name, node->type);
    WEIR_EACH (const weir_id, input, node->inputs) {
        weir_text_printf(text, "%s%s", comma, job->values.at[*input].name);
        comma = ", ";
    }
    WEIR_EACH (const weir_attr, attr, node->attrs) {
        weir_text_printf(text, "%s%s=", comma, attr->name);
        weir_attr_print(text, attr);
        comma = ", ";
    }
    weir_text_printf(text, ")");
    WEIR_EACH (const weir_id, output, node->outputs) {
        const weir_value *value = &job->values.at[*output];
        weir_text_printf(text, " %s", weir_meta_label(&value->meta).chars);
        if (!placement->self)
            weir_text_printf(text, " %s", weir_sbp_label(value->sbp, placement->mesh_ndim).chars);
    }
    weir_text_printf(text, " on %s", weir_placement_label(placement).chars);
}
