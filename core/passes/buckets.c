// Gradients are summed over the ranks in buckets, on a stream of their own. A bucket closes when it
// is full, so its all-reduce runs while the backward pass goes on.
#include "core/passes/builder.h"

// By default a bucket holds this share of all the bytes, within these bounds.
#define BUCKETS_A_STEP 8
#define LEAST_BUCKET_BYTES ((int64_t)64 << 10)
#define MOST_BUCKET_BYTES ((int64_t)25 << 20)

// The values that one all-reduce can carry together.
typedef struct {
    weir_id placement;
    int32_t axis; // of the mesh
    weir_dtype dtype;
    weir_ids values;
    int64_t bytes;
} bucket;

typedef struct {
    int32_t axis;   // along which it is to be summed, plus one; or 0
    weir_id bucket; // that it waits in, plus one; or 0
} value_notes;

struct weir_buckets {
    value_notes *values;
    WEIR_VEC(bucket) open;
    int64_t limit;
    int32_t closed;
};

// The outermost mesh axis along which the reader needs a partial value whole, if all else that it
// needs is more of the same; otherwise -1.
static int32_t axis_to_sum(const weir_placement *placement, weir_sbp from, weir_sbp to) {
    int32_t found = -1;
    for (int32_t axis = placement->mesh_ndim - 1; axis >= 0; axis--) {
        if (from.along[axis] == to.along[axis])
            continue;
        if (from.along[axis] != WEIR_PARTIAL || to.along[axis] != WEIR_BROADCAST)
            return -1;
        found = placement->mesh[axis] > 1 ? axis : found;
    }
    return found;
}

static int64_t piece_bytes(const weir_job *job, weir_id id) {
    const weir_value *value = &job->values.at[id];
    weir_region piece = weir_value_piece(job, id, value->placement, value->sbp, 0);
    return (int64_t)weir_meta_bytes(&piece.meta);
}

weir_error *weir_buckets_open(weir_builder *builder) {
    const weir_job *job = builder->job;
    WEIR_ALLOC(&builder->scratch, builder->buckets, 1);
    struct weir_buckets *buckets = builder->buckets;
    WEIR_ALLOC(&builder->scratch, buckets->values, job->values.count);
    int64_t total = 0;
    WEIR_EACH (const weir_node, node, job->nodes)
        for (int32_t i = 0; i < node->inputs.count; i++) {
            weir_id id = node->inputs.at[i];
            const weir_value *value = &job->values.at[id];
            if ((node->pass != WEIR_PASS_UPDATE && node->op->updates == 0) ||
                node->placement != value->placement || buckets->values[id].axis)
                continue;
            buckets->values[id].axis = axis_to_sum(&job->placements.at[value->placement],
                                                   value->sbp, node->input_sbps[i]) +
                                       1;
            total += buckets->values[id].axis ? piece_bytes(job, id) : 0;
        }
    int64_t share = total / BUCKETS_A_STEP;
    buckets->limit = builder->params->bucket_bytes > 0 ? builder->params->bucket_bytes
                     : share < LEAST_BUCKET_BYTES      ? LEAST_BUCKET_BYTES
                     : share > MOST_BUCKET_BYTES       ? MOST_BUCKET_BYTES
                                                       : share;
    return NULL;
}

typedef struct {
    const bucket *full;
    const char *name;
    weir_ids node;
    weir_holding **sums;
    const char **sum_names;
} reduction;

static weir_error *add_member(weir_builder *builder, const reduction *work, int32_t index) {
    weir_plan *plan = builder->plan;
    const weir_ids *values = &work->full->values;
    int32_t rank = builder->job->placements.at[work->full->placement].ranks.at[index];
    weir_task task = {work->name, WEIR_TASK_COLLECTIVE, rank, work->node,
                      .meeting = plan->meetings.count - 1};
    weir_id id = WEIR_NONE;
    WEIR_TRY(weir_builder_task(builder, task, WEIR_ON_REDUCE, &id));
    WEIR_EACH (const weir_id, value, *values) {
        weir_id source = builder->holdings[*value]->registers[index];
        WEIR_TRY(weir_builder_export(builder, work->node.at[0], &source));
        WEIR_TRY(weir_builder_read(builder, id, source));
    }
    for (int32_t i = 0; i < values->count; i++)
        WEIR_TRY(weir_builder_register(
            builder, id, weir_builder_piece(builder, work->sum_names[i], work->sums[i]->use, rank),
            &work->sums[i]->registers[index]));
    return NULL;
}

static weir_error *reduce_group(weir_builder *builder, const reduction *work,
                                int32_t *coordinates) {
    const weir_placement *placement = &builder->job->placements.at[work->full->placement];
    int32_t axis = work->full->axis;
    const char *name = work->name;
    if (placement->mesh[axis] < placement->ranks.count)
        WEIR_TRY(weir_builder_name(builder, &name, "%s, group of rank %d", name,
                                   placement->ranks.at[weir_mesh_index(placement, coordinates)]));
    WEIR_PUSH(&builder->plan->arena, builder->plan->meetings,
              (weir_meeting){name, WEIR_ALL_REDUCE});
    for (; coordinates[axis] < placement->mesh[axis]; coordinates[axis]++)
        WEIR_TRY(add_member(builder, work, weir_mesh_index(placement, coordinates)));
    return NULL;
}

static weir_error *close_bucket(weir_builder *builder, bucket *full) {
    const weir_job *job = builder->job;
    reduction work = {full};
    WEIR_ALLOC(&builder->scratch, work.sums, full->values.count);
    WEIR_ALLOC(&builder->scratch, work.sum_names, full->values.count);
    for (int32_t i = 0; i < full->values.count; i++) {
        weir_use use = builder->holdings[full->values.at[i]]->use;
        use.sbp.along[full->axis] = WEIR_BROADCAST;
        WEIR_TRY(weir_builder_hold(builder, use, &work.sums[i]));
        WEIR_TRY(weir_boxed_name(builder, use, &work.sum_names[i]));
        builder->buckets->values[use.value].bucket = 0;
    }
    work.name = work.sum_names[0];
    if (full->values.count > 1)
        WEIR_TRY(weir_builder_name(
            builder, &work.name, "bucket %d: %s and %d more", builder->buckets->closed,
            job->values.at[full->values.at[0]].name, full->values.count - 1));
    builder->buckets->closed++;
    WEIR_TRY(weir_builder_nodes(builder, job->values.at[full->values.at[0]].producer, &work.node));
    const weir_placement *placement = &job->placements.at[full->placement];
    for (int32_t index = 0; index < placement->ranks.count; index++) {
        int32_t coordinates[WEIR_MAX_MESH_AXES];
        weir_mesh_coordinates(placement, index, coordinates);
        if (coordinates[full->axis] == 0)
            WEIR_TRY(reduce_group(builder, &work, coordinates));
    }
    full->values.count = 0;
    full->bytes = 0;
    return NULL;
}

weir_error *weir_buckets_offer(weir_builder *builder, weir_id id) {
    struct weir_buckets *buckets = builder->buckets;
    const weir_value *value = &builder->job->values.at[id];
    bucket wanted = {value->placement, buckets->values[id].axis - 1, value->meta.dtype};
    if (wanted.axis < 0)
        return NULL;
    // Any copy is made now, or the reduction would wait for the kernels that come in between.
    for (int32_t index = 0; index < weir_builder_ranks(builder, value->placement).count; index++) {
        weir_id source = builder->holdings[id]->registers[index];
        WEIR_TRY(weir_builder_export(builder, value->producer, &source));
    }
    weir_id index = 0;
    while (index < buckets->open.count && (buckets->open.at[index].placement != wanted.placement ||
                                           buckets->open.at[index].axis != wanted.axis ||
                                           buckets->open.at[index].dtype != wanted.dtype))
        index++;
    if (index == buckets->open.count)
        WEIR_PUSH(&builder->scratch, buckets->open, wanted);
    bucket *own = &buckets->open.at[index];
    WEIR_PUSH(&builder->scratch, own->values, id);
    buckets->values[id].bucket = index + 1;
    own->bytes += piece_bytes(builder->job, id);
    return own->bytes >= buckets->limit ? close_bucket(builder, own) : NULL;
}

weir_error *weir_buckets_flush(weir_builder *builder, weir_id value) {
    weir_id index = builder->buckets->values[value].bucket - 1;
    return index == WEIR_NONE ? NULL : close_bucket(builder, &builder->buckets->open.at[index]);
}
