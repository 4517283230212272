// Boxing between any two placements and SBPs. Each receiving rank is sent the parts of the source
// pieces that overlap its own, and joins or adds them.
#include "core/passes/builder.h"

typedef struct {
    int32_t index; // of the source piece
    weir_region part;
} source_part;

typedef struct {
    weir_builder *builder;
    weir_ids node;
    const char *name;
    const weir_holding *from;
    weir_holding *to;
    const weir_meta *meta;
    const weir_placement *source, *target;

    // For the target piece in hand:
    int32_t index, rank;
    weir_region needed;
    WEIR_VEC(source_part) parts;
} slicing;

// Which of `parts` pieces of an extent holds the element.
static int32_t piece_holding(int64_t extent, int32_t parts, int64_t element) {
    int64_t each = extent / parts, longer = extent % parts, in_longer = longer * (each + 1);
    element = element < 0 ? 0 : element >= extent ? extent - 1 : element;
    return (int32_t)(element < in_longer ? element / (each + 1)
                                         : longer + (element - in_longer) / each);
}

// The source positions along a mesh axis that the target needs, given those along the outer ones.
static void positions_along(const slicing *work, int32_t axis, const int32_t *outer, int32_t *first,
                            int32_t *last) {
    weir_spread spread = work->from->use.sbp.along[axis];
    int32_t size = work->source->mesh[axis], split = weir_spread_axis(spread);
    *first = 0;
    *last = size - 1;
    if (spread == WEIR_BROADCAST) {
        // Any copy will do: the rank's own, or else one that spreads the sending about.
        int32_t own = weir_placement_index(work->source, work->rank), at[WEIR_MAX_MESH_AXES];
        weir_mesh_coordinates(work->source, own == WEIR_NONE ? 0 : own, at);
        *first = *last = own == WEIR_NONE ? work->index % size : at[axis];
    } else if (split >= 0) {
        weir_sbp outer_only = {0};
        for (int32_t i = 0; i < axis; i++)
            outer_only.along[i] = work->from->use.sbp.along[i];
        weir_region within =
            weir_piece(work->meta, work->source, outer_only, weir_mesh_index(work->source, outer));
        int64_t start = work->needed.start[split] - within.start[split];
        *first = piece_holding(within.meta.dims[split], size, start);
        *last =
            piece_holding(within.meta.dims[split], size, start + work->needed.meta.dims[split] - 1);
    }
}

static weir_error *find_parts(slicing *work, int32_t axis, int32_t *coordinates) {
    if (axis == work->source->mesh_ndim) {
        source_part found = {.index = weir_mesh_index(work->source, coordinates)};
        weir_region piece = weir_piece(work->meta, work->source, work->from->use.sbp, found.index);
        if (weir_region_intersect(&piece, &work->needed, &found.part))
            WEIR_PUSH(&work->builder->scratch, work->parts, found);
        return NULL;
    }
    int32_t first = 0, last = 0;
    positions_along(work, axis, coordinates, &first, &last);
    for (coordinates[axis] = first; coordinates[axis] <= last; coordinates[axis]++)
        WEIR_TRY(find_parts(work, axis + 1, coordinates));
    coordinates[axis] = 0;
    return NULL;
}

static weir_error *plain_source(const slicing *work, int32_t index, weir_id *reg) {
    *reg = work->from->registers[index];
    return weir_builder_relayout(work->builder, work->node.at[0], WEIR_LAYOUT_PLAIN, reg);
}

static weir_error *source_to_send(const slicing *work, int32_t index, weir_id *reg) {
    *reg = work->from->registers[index];
    return weir_builder_export(work->builder, work->node.at[0], reg);
}

static weir_error *add_member(const slicing *work, const char *name, weir_task_kind kind,
                              int32_t rank, weir_stream_role role, weir_id *task) {
    weir_id meeting = work->builder->plan->meetings.count - 1;
    return weir_builder_task(
        work->builder, (weir_task){name, kind, rank, work->node, .meeting = meeting}, role, task);
}

// `whole`: the part is all that the target needs, so it is received as the target's piece.
static weir_error *transfer(const slicing *work, const source_part *part, bool whole,
                            weir_id *out) {
    weir_builder *builder = work->builder;
    int32_t sender = work->source->ranks.at[part->index];
    weir_id source = WEIR_NONE, send = WEIR_NONE, receive = WEIR_NONE;
    WEIR_TRY(source_to_send(work, part->index, &source));
    const char *name = NULL;
    WEIR_TRY(weir_builder_name(builder, &name, "%s from %d to %d",
                               builder->job->values.at[work->to->use.value].name, sender,
                               work->rank));
    WEIR_PUSH(&builder->plan->arena, builder->plan->meetings,
              (weir_meeting){name, WEIR_TRANSFER, .part = part->part});
    WEIR_TRY(add_member(work, name, WEIR_TASK_SEND, sender, WEIR_ON_SEND, &send));
    WEIR_TRY(weir_builder_read(builder, send, source));
    WEIR_TRY(add_member(work, name, WEIR_TASK_RECEIVE, work->rank, WEIR_ON_RECEIVE, &receive));
    weir_register reg = weir_builder_piece(builder, whole ? work->name : name,
                                           whole ? work->to->use : work->from->use, work->rank);
    reg.meta = part->part.meta;
    return weir_builder_register(builder, receive, reg, out);
}

static bool is_own(const slicing *work, const source_part *part) {
    return work->source->ranks.at[part->index] == work->rank;
}

static weir_error *make_piece(slicing *work) {
    weir_builder *builder = work->builder;
    weir_id *result = &work->to->registers[work->index];
    work->needed = weir_piece(work->meta, work->target, work->to->use.sbp, work->index);
    work->parts.count = 0;
    if (weir_piece_holds_value(work->target, work->to->use.sbp, work->index))
        WEIR_TRY(find_parts(work, 0, (int32_t[WEIR_MAX_MESH_AXES]){0}));
    if (work->parts.count == 1) {
        const source_part *only = &work->parts.at[0];
        if (!is_own(work, only))
            return transfer(work, only, true, result);
        *result = work->from->registers[only->index];
        if (weir_same_meta(&builder->plan->registers.at[*result].meta, &work->needed.meta))
            return NULL;
    }
    weir_id *inputs = NULL, task = WEIR_NONE;
    WEIR_ALLOC(&builder->scratch, inputs, work->parts.count);
    for (int32_t i = 0; i < work->parts.count; i++)
        WEIR_TRY(is_own(work, &work->parts.at[i])
                     ? plain_source(work, work->parts.at[i].index, &inputs[i])
                     : transfer(work, &work->parts.at[i], false, &inputs[i]));
    WEIR_TRY(weir_builder_task(builder,
                               (weir_task){work->name, WEIR_TASK_SLICE, work->rank, work->node},
                               WEIR_ON_COMPUTE, &task));
    for (int32_t i = 0; i < work->parts.count; i++)
        WEIR_TRY(weir_builder_read(builder, task, inputs[i]));
    return weir_builder_register(
        builder, task, weir_builder_piece(builder, work->name, work->to->use, work->rank), result);
}

// One rank's whole tensor goes to several others.
static bool fits_broadcast(const slicing *work) {
    if (work->source->ranks.count != 1 || !weir_same_sbp(work->to->use.sbp, (weir_sbp){0}))
        return false;
    bool root_receives = weir_placement_index(work->target, work->source->ranks.at[0]) != WEIR_NONE;
    return work->target->ranks.count - root_receives > 1;
}

static weir_error *broadcast(const slicing *work) {
    weir_builder *builder = work->builder;
    int32_t root = work->source->ranks.at[0];
    weir_id source = WEIR_NONE, task = WEIR_NONE;
    WEIR_TRY(source_to_send(work, 0, &source));
    WEIR_PUSH(&builder->plan->arena, builder->plan->meetings,
              (weir_meeting){work->name, WEIR_BROADCAST_MEETING});
    WEIR_TRY(add_member(work, work->name, WEIR_TASK_COLLECTIVE, root, WEIR_ON_SEND, &task));
    WEIR_TRY(weir_builder_read(builder, task, source));
    for (int32_t index = 0; index < work->target->ranks.count; index++) {
        int32_t rank = work->target->ranks.at[index];
        work->to->registers[index] = work->from->registers[0];
        if (rank == root)
            continue;
        WEIR_TRY(add_member(work, work->name, WEIR_TASK_COLLECTIVE, rank, WEIR_ON_RECEIVE, &task));
        WEIR_TRY(weir_builder_register(builder, task,
                                       weir_builder_piece(builder, work->name, work->to->use, rank),
                                       &work->to->registers[index]));
    }
    return NULL;
}

weir_error *weir_box_by_slices(weir_builder *builder, weir_ids node, const char *name,
                               const weir_holding *from, weir_holding *to) {
    const weir_job *job = builder->job;
    weir_meta meta = weir_micro_meta(job, from->use.value);
    slicing work = {
        .builder = builder,
        .node = node,
        .name = name,
        .from = from,
        .to = to,
        .meta = &meta,
        .source = &job->placements.at[from->use.placement],
        .target = &job->placements.at[to->use.placement],
    };
    if (fits_broadcast(&work))
        return broadcast(&work);
    for (work.index = 0; work.index < work.target->ranks.count; work.index++) {
        work.rank = work.target->ranks.at[work.index];
        WEIR_TRY(make_piece(&work));
    }
    return NULL;
}
