// Follows how the pieces that a job makes local go on lying, by the ops' own signatures.
#include "api/diff/comparison.h"

// As a spread: the pieces make up no one tensor.
#define LOST INT8_MIN

// Sets `out` to the outputs' spreads, or to NULL if the op cannot run on such pieces.
static weir_error *find_signature(weir_arena *arena, const weir_job *job, const weir_node *node,
                                  const weir_spread *spreads, const weir_spread **out) {
    weir_signatures list = {arena, node->inputs.count, node->outputs.count};
    weir_meta *metas = NULL;
    WEIR_ALLOC(arena, metas, node->inputs.count + node->outputs.count);
    for (int32_t i = 0; i < node->inputs.count + node->outputs.count; i++)
        metas[i] = job->values
                       .at[i < node->inputs.count ? node->inputs.at[i]
                                                  : node->outputs.at[i - node->inputs.count]]
                       .meta;
    WEIR_TRY(weir_signature_add_uniform(&list, WEIR_BROADCAST, WEIR_BROADCAST));
    if (node->op && node->op->signatures)
        WEIR_TRY(
            node->op->signatures(&(weir_op_args){metas, node->inputs.count, node->attrs, node->op},
                                 metas + node->inputs.count, &list));
    *out = NULL;
    WEIR_EACH (const weir_signature, row, list.rows) {
        bool fits = !*out;
        for (int32_t i = 0; i < node->inputs.count; i++)
            fits &= row->spreads[i] == spreads[node->inputs.at[i]];
        *out = fits ? row->spreads + node->inputs.count : *out;
    }
    return NULL;
}

static weir_error *follow_node(weir_arena *arena, const weir_job *job, const weir_node *node,
                               int32_t axis, weir_spread *spreads, weir_misfit *misfit) {
    weir_op_placing placing = node->op ? node->op->placing : WEIR_FOLLOWS_INPUTS;
    if (placing == WEIR_TAKES_PIECE) {
        spreads[node->outputs.at[0]] = node->input_sbps[0].along[axis];
        return NULL;
    }
    if (node->inputs.count == 0 || node->outputs.count == 0 ||
        !job->placements.at[job->values.at[node->inputs.at[0]].placement].self)
        return NULL;
    bool lost = false, partial = false;
    WEIR_EACH (const weir_id, input, node->inputs) {
        lost |= spreads[*input] == LOST;
        partial |= spreads[*input] == WEIR_PARTIAL;
    }
    const weir_spread *results = NULL;
    if (placing == WEIR_JOINS_LOCAL)
        results = spreads[node->inputs.at[0]] == job->values.at[node->outputs.at[0]].sbp.along[axis]
                      ? spreads + node->inputs.at[0]
                      : NULL;
    else if (!lost)
        WEIR_TRY(find_signature(arena, job, node, spreads, &results));
    if (!results && !lost)
        *misfit = partial ? WEIR_MISFITS_PARTIAL : WEIR_MISFITS;
    for (int32_t i = 0; i < node->outputs.count; i++)
        spreads[node->outputs.at[i]] = (weir_spread)(results ? results[i] : LOST);
    return NULL;
}

weir_error *weir_find_misfits(weir_arena *arena, const weir_job *job, weir_misfit **out) {
    WEIR_ALLOC(arena, *out, job->nodes.count);
    for (int32_t axis = 0; axis < WEIR_MAX_MESH_AXES; axis++) {
        weir_spread *spreads = NULL;
        WEIR_ALLOC(arena, spreads, job->values.count);
        for (weir_id id = 0; id < job->nodes.count; id++)
            WEIR_TRY(follow_node(arena, job, &job->nodes.at[id], axis, spreads, &(*out)[id]));
    }
    return NULL;
}
