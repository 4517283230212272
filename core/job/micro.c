#include "core/job/micro.h"

#include <inttypes.h>

#include "core/base/limits.h"
#include "core/ops/op.h"

weir_meta weir_micro_meta(const weir_job *job, weir_id value) {
    weir_meta meta = job->values.at[value].meta;
    int32_t axis = weir_spread_axis(job->values.at[value].micro);
    if (axis >= 0)
        meta.dims[axis] /= job->micro_batches;
    return meta;
}

weir_region weir_value_piece(const weir_job *job, weir_id value, weir_id placement, weir_sbp sbp,
                             int32_t index) {
    weir_meta meta = weir_micro_meta(job, value);
    return weir_piece(&meta, &job->placements.at[placement], sbp, index);
}

weir_share weir_value_share(const weir_job *job, weir_id value, const weir_region *piece) {
    weir_share share = {job->values.at[value].meta};
    for (int32_t axis = 0; axis < piece->meta.ndim; axis++)
        share.start[axis] = piece->start[axis];
    int32_t axis = weir_spread_axis(job->values.at[value].micro);
    if (axis >= 0) {
        share.micro_batches = job->micro_batches;
        share.micro_axis = axis;
        share.micro_run = share.whole.dims[axis] / job->batch_rows;
    }
    return share;
}

weir_error *weir_micro_signatures(weir_arena *arena, const weir_job *job, const weir_node *node,
                                  weir_signatures *out) {
    *out = (weir_signatures){arena, node->inputs.count, node->outputs.count,
                             .over_micro_batches = true};
    const weir_op *op = node->op;
    if (node->inputs.count == 0 || node->outputs.count == 0 || op->updates > 0 ||
        node->pass == WEIR_PASS_UPDATE)
        return NULL;
    weir_meta *metas = NULL;
    WEIR_ALLOC(arena, metas, node->inputs.count + node->outputs.count);
    for (int32_t i = 0; i < node->inputs.count; i++)
        metas[i] = job->values.at[node->inputs.at[i]].meta;
    for (int32_t i = 0; i < node->outputs.count; i++)
        metas[node->inputs.count + i] = job->values.at[node->outputs.at[i]].meta;
    // A sum is accumulated where it is made, and then moves once.
    for (int32_t axis = 0; op->placing == WEIR_PLACED && axis < metas->ndim; axis++)
        WEIR_TRY(weir_signature_add_uniform(out, WEIR_SPLIT(axis), WEIR_SPLIT(axis)));
    if (op->placing != WEIR_FOLLOWS_INPUTS || !op->signatures)
        return NULL;
    return op->signatures(&(weir_op_args){metas, node->inputs.count, node->attrs, op},
                          metas + node->inputs.count, out);
}

// `whole_rows`: the piece must be made of whole rows of the batch, not merely divide evenly.
static weir_error *check_split(const weir_job *job, const weir_value *value, weir_id placement,
                               weir_sbp sbp, bool whole_rows) {
    int32_t axis = weir_spread_axis(value->micro);
    if (axis < 0)
        return NULL;
    if (axis >= value->meta.ndim || value->meta.dims[axis] == 0 ||
        value->meta.dims[axis] % job->batch_rows != 0)
        return weir_fail(WEIR_INVALID, "`%s`, %s, has no batch of %" PRId64 " along axis %d",
                         value->name, weir_shape_label(&value->meta).chars, job->batch_rows, axis);
    int64_t parts = weir_sbp_parts(&job->placements.at[placement], sbp, axis);
    int64_t shared = (whole_rows ? job->batch_rows : value->meta.dims[axis]) / job->micro_batches;
    if (shared % parts == 0)
        return NULL;
    return weir_fail(WEIR_INVALID,
                     "`%s` is split over %" PRId64 " ranks, so its batch of %" PRId64
                     " must be a multiple of %" PRId64,
                     value->name, parts, job->batch_rows, parts * job->micro_batches);
}

static bool follows(const weir_job *job, const weir_node *node, const weir_signature *row) {
    for (int32_t i = 0; i < node->inputs.count + node->outputs.count; i++) {
        bool input = i < node->inputs.count;
        weir_spread lies =
            job->values.at[input ? node->inputs.at[i] : node->outputs.at[i - node->inputs.count]]
                .micro;
        if (lies != row->spreads[i])
            return false;
    }
    return true;
}

static weir_error *check_node(weir_arena *arena, const weir_job *job, const weir_node *node) {
    bool repeats = false;
    bool converts = node->inputs.count == 1 && node->outputs.count == 1 &&
                    (job->values.at[node->inputs.at[0]].micro == WEIR_BROADCAST ||
                     job->values.at[node->outputs.at[0]].micro == WEIR_BROADCAST);
    for (int32_t i = 0; i < node->inputs.count; i++) {
        const weir_value *value = &job->values.at[node->inputs.at[i]];
        bool moved = node->op && node->op->placing == WEIR_PLACED;
        WEIR_TRY(check_split(job, value, moved ? node->placement : value->placement,
                             node->input_sbps[i], converts));
        repeats |= value->micro != WEIR_BROADCAST;
    }
    WEIR_EACH (const weir_id, id, node->outputs) {
        const weir_value *value = &job->values.at[*id];
        WEIR_TRY(check_split(job, value, value->placement, value->sbp, converts));
        repeats |= value->micro != WEIR_BROADCAST;
    }
    if (!node->op || !repeats)
        return NULL;
    weir_signatures list;
    WEIR_TRY(weir_micro_signatures(arena, job, node, &list));
    WEIR_EACH (const weir_signature, row, list.rows)
        if (follows(job, node, row))
            return NULL;
    return weir_fail(WEIR_INVALID, "`%s`, a %s, cannot take micro-batches so", node->name,
                     node->type);
}

weir_error *weir_check_micro_batch_count(int32_t count) {
    if (count >= 1 && count <= WEIR_MAX_MICRO_BATCHES)
        return NULL;
    return weir_fail(count < 1 ? WEIR_INVALID : WEIR_LIMIT,
                     "a step has from 1 to the limit of %d micro-batches, not %d",
                     WEIR_MAX_MICRO_BATCHES, count);
}

static weir_error *check_counts(const weir_job *job) {
    WEIR_TRY(weir_check_micro_batch_count(job->micro_batches));
    if (job->micro_batches > 1 &&
        (job->batch_rows < 1 || job->batch_rows % job->micro_batches != 0))
        return weir_fail(WEIR_INVALID, "a batch of %" PRId64 " does not make %d micro-batches",
                         job->batch_rows, job->micro_batches);
    WEIR_EACH (const weir_value, value, job->values)
        if (value->micro && (job->micro_batches == 1 || value->micro < WEIR_PARTIAL ||
                             !weir_meta_known(&value->meta)))
            return weir_fail(WEIR_INVALID, "`%s` cannot lie over micro-batches", value->name);
    return NULL;
}

weir_error *weir_job_check_micro(const weir_job *job) {
    weir_arena arena = {0};
    weir_error *error = check_counts(job);
    for (weir_id id = 0; !error && id < job->nodes.count; id++)
        error =
            weir_error_at(check_node(&arena, job, &job->nodes.at[id]), job->nodes.at[id].source);
    weir_arena_free(&arena);
    return error;
}
