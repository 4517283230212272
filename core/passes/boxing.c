// Boxing within a placement: one mesh axis at a time, each by a collective or a local slice within
// the groups of ranks along it. What that cannot do goes by slices.
#include "core/passes/builder.h"

static weir_holding *find_holding(const weir_builder *builder, weir_use use) {
    weir_holding *holding = builder->holdings[use.value];
    while (holding &&
           (holding->use.placement != use.placement || !weir_same_sbp(holding->use.sbp, use.sbp)))
        holding = holding->next;
    return holding;
}

// A group along a mesh axis holds one whole sub-tensor, unless an inner mesh axis cuts the same
// tensor axis again.
static bool can_step(const weir_meta *meta, const weir_placement *placement, weir_sbp sbp,
                     int32_t axis, weir_spread to) {
    for (int32_t inner = axis + 1; inner < placement->mesh_ndim; inner++)
        if (sbp.along[inner] > 0 && (sbp.along[inner] == sbp.along[axis] || sbp.along[inner] == to))
            return false;
    sbp.along[axis] = to;
    return weir_sbp_fits(meta, placement, sbp);
}

// Orders the mesh axes that must change, those that shrink the pieces first. Returns how many, or
// -1 if no order works.
static int32_t order_steps(const weir_meta *meta, const weir_placement *placement, weir_sbp from,
                           weir_sbp to, int32_t *axes) {
    int32_t count = 0;
    while (!weir_same_sbp(from, to)) {
        int32_t chosen = -1;
        for (int32_t axis = 0; axis < placement->mesh_ndim; axis++)
            if (from.along[axis] != to.along[axis] &&
                can_step(meta, placement, from, axis, to.along[axis]) &&
                (chosen < 0 || (to.along[axis] > 0 && to.along[chosen] <= 0)))
                chosen = axis;
        if (chosen < 0)
            return -1;
        axes[count++] = chosen;
        from.along[chosen] = to.along[chosen];
    }
    return count;
}

static weir_error *name_for(weir_builder *builder, weir_use use, bool moved, const char **name) {
    const weir_placement *placement = &builder->job->placements.at[use.placement];
    return weir_builder_name(builder, name, "%s to %s%s%s", builder->job->values.at[use.value].name,
                             weir_sbp_label(use.sbp, placement->mesh_ndim).chars,
                             moved ? " on " : "",
                             moved ? weir_placement_label(placement).chars : "");
}

weir_error *weir_boxed_name(weir_builder *builder, weir_use use, const char **name) {
    return name_for(builder, use, false, name);
}

typedef struct {
    weir_ids node;
    const char *name;
    int32_t axis;
    const weir_holding *from;
    weir_holding *to;
} step;

static weir_error *box_group(weir_builder *builder, const step *along, int32_t *coordinates) {
    weir_plan *plan = builder->plan;
    const weir_placement *placement = &builder->job->placements.at[along->to->use.placement];
    weir_spread from = along->from->use.sbp.along[along->axis];
    weir_spread to = along->to->use.sbp.along[along->axis];
    int32_t size = placement->mesh[along->axis];
    const char *type = size > 1 ? weir_collective_for(from, to) : NULL;
    const char *name = along->name;
    if (type && size < placement->ranks.count)
        WEIR_TRY(weir_builder_name(builder, &name, "%s, group of rank %d", name,
                                   placement->ranks.at[weir_mesh_index(placement, coordinates)]));
    if (type)
        WEIR_PUSH(&plan->arena, plan->meetings, (weir_meeting){name, type});
    for (int32_t position = 0; position < size; position++) {
        coordinates[along->axis] = position;
        int32_t index = weir_mesh_index(placement, coordinates), rank = placement->ranks.at[index];
        weir_task task = {along->name, type ? WEIR_TASK_COLLECTIVE : WEIR_TASK_SLICE, rank,
                          along->node, .meeting = plan->meetings.count - 1};
        // Of a broadcast tensor made partial, the first rank keeps the value and the rest are zero.
        bool reads = from != WEIR_BROADCAST || to != WEIR_PARTIAL || position == 0;
        weir_id source = along->from->registers[index], id = WEIR_NONE;
        if (type && builder->params->device && builder->params->device->backend->boxing)
            WEIR_TRY(weir_builder_export(builder, along->node.at[0], &source));
        else if (reads)
            WEIR_TRY(weir_builder_relayout(builder, along->node.at[0], WEIR_LAYOUT_PLAIN, &source));
        WEIR_TRY(weir_builder_task(builder, task, WEIR_ON_COMPUTE, &id));
        if (reads)
            WEIR_TRY(weir_builder_read(builder, id, source));
        WEIR_TRY(weir_builder_register(
            builder, id, weir_builder_piece(builder, along->name, along->to->use, rank),
            &along->to->registers[index]));
    }
    return NULL;
}

static weir_error *box_along(weir_builder *builder, step *along, weir_spread spread) {
    weir_use use = along->from->use;
    use.sbp.along[along->axis] = spread;
    along->to = find_holding(builder, use);
    if (along->to)
        return NULL;
    WEIR_TRY(weir_builder_hold(builder, use, &along->to));
    WEIR_TRY(name_for(builder, use, false, &along->name));
    const weir_placement *placement = &builder->job->placements.at[use.placement];
    for (int32_t index = 0; index < placement->ranks.count; index++) {
        int32_t coordinates[WEIR_MAX_MESH_AXES];
        weir_mesh_coordinates(placement, index, coordinates);
        if (coordinates[along->axis] == 0)
            WEIR_TRY(box_group(builder, along, coordinates));
    }
    return NULL;
}

// A collective reads its input's SBP from the register, so it cannot start from a holding that
// borrows the registers of another.
static bool owns_registers(const weir_builder *builder, const weir_holding *holding) {
    for (int32_t i = 0; i < weir_builder_ranks(builder, holding->use.placement).count; i++) {
        const weir_register *reg = &builder->plan->registers.at[holding->registers[i]];
        if (reg->placement != holding->use.placement || !weir_same_sbp(reg->sbp, holding->use.sbp))
            return false;
    }
    return true;
}

weir_error *weir_box(weir_builder *builder, weir_id node, weir_use wanted,
                     const weir_holding **out) {
    if (!weir_same_sbp(builder->holdings[wanted.value]->use.sbp, wanted.sbp))
        WEIR_TRY(weir_buckets_flush(builder, wanted.value));
    *out = find_holding(builder, wanted);
    if (*out)
        return NULL;
    step along = {.from = builder->holdings[wanted.value]};
    WEIR_TRY(weir_builder_nodes(builder, node, &along.node));
    bool moved = along.from->use.placement != wanted.placement;
    int32_t axes[WEIR_MAX_MESH_AXES];
    weir_meta meta = weir_micro_meta(builder->job, wanted.value);
    int32_t count = moved ? -1
                          : order_steps(&meta, &builder->job->placements.at[wanted.placement],
                                        along.from->use.sbp, wanted.sbp, axes);
    for (int32_t i = 0; i < count && owns_registers(builder, along.from); i++) {
        along.axis = axes[i];
        WEIR_TRY(box_along(builder, &along, wanted.sbp.along[along.axis]));
        along.from = along.to;
    }
    *out = find_holding(builder, wanted);
    if (*out)
        return NULL;
    WEIR_TRY(weir_builder_hold(builder, wanted, &along.to));
    WEIR_TRY(name_for(builder, wanted, moved, &along.name));
    *out = along.to;
    return weir_box_by_slices(builder, along.node, along.name, builder->holdings[wanted.value],
                              along.to);
}
