#include "core/passes/builder.h"

#include "core/base/limits.h"

weir_ids weir_builder_ranks(const weir_builder *builder, weir_id placement) {
    const weir_placement *record = &builder->job->placements.at[placement];
    return record->self ? builder->ranks : record->ranks;
}

weir_id weir_holding_register(const weir_builder *builder, const weir_holding *holding,
                              int32_t rank) {
    const weir_placement *placement = &builder->job->placements.at[holding->use.placement];
    int32_t index =
        placement->self ? rank - builder->ranks.at[0] : weir_placement_index(placement, rank);
    return index == WEIR_NONE ? WEIR_NONE : holding->registers[index];
}

weir_error *weir_builder_hold(weir_builder *builder, weir_use use, weir_holding **out) {
    weir_holding *holding = NULL, **link = &builder->holdings[use.value];
    WEIR_ALLOC(&builder->scratch, holding, 1);
    WEIR_ALLOC(&builder->scratch, holding->registers,
               weir_builder_ranks(builder, use.placement).count);
    holding->use = use;
    while (*link)
        link = &(*link)->next;
    *out = *link = holding;
    return NULL;
}

static bool name_taken(const weir_builder *builder, const char *name) {
    return weir_map_get(&builder->names, name) != WEIR_NONE ||
           weir_job_find_node(builder->job, name) != WEIR_NONE ||
           weir_job_find_value(builder->job, name) != WEIR_NONE;
}

weir_error *weir_builder_name(weir_builder *builder, const char **out, const char *format, ...) {
    weir_arena *arena = &builder->plan->arena;
    va_list values;
    va_start(values, format);
    const char *base = weir_arena_vprintf(arena, format, values);
    va_end(values);
    WEIR_NEED(*out = base);
    for (int32_t suffix = 2; name_taken(builder, *out); suffix++)
        WEIR_NEED(*out = weir_arena_printf(arena, "%s (%d)", base, suffix));
    return weir_map_put(&builder->scratch, &builder->names, *out, 0);
}

weir_error *weir_check_task_count(int64_t tasks) {
    return tasks <= WEIR_MAX_TASKS
               ? NULL
               : weir_fail(WEIR_LIMIT, "the plan is past the limit of %d tasks", WEIR_MAX_TASKS);
}

weir_error *weir_builder_task(weir_builder *builder, weir_task task, weir_stream_role role,
                              weir_id *out) {
    static const char *const stream_names[WEIR_STREAM_ROLES] = {"caller", "receive", "compute",
                                                                "reduce", "send",    "pull"};
    weir_plan *plan = builder->plan;
    WEIR_TRY(weir_unless_cancelled(builder->params->cancel));
    WEIR_TRY(weir_check_task_count(plan->tasks.count + 1));
    bool meets = task.kind == WEIR_TASK_SEND || task.kind == WEIR_TASK_RECEIVE ||
                 task.kind == WEIR_TASK_COLLECTIVE;
    bool in_one_order =
        meets && builder->params->device && builder->params->device->backend->boxing;
    weir_id *stream = &builder->rank_notes[task.rank].streams[in_one_order ? WEIR_ON_REDUCE : role];
    if (*stream == WEIR_NONE) {
        WEIR_PUSH(&plan->arena, plan->streams,
                  (weir_stream){in_one_order ? "communicate" : stream_names[role], task.rank});
        *stream = plan->streams.count - 1;
    }
    *out = plan->tasks.count;
    task.stream = *stream;
    if (!meets)
        task.meeting = WEIR_NONE;
    WEIR_PUSH(&plan->arena, plan->tasks, task);
    WEIR_PUSH(&plan->arena, plan->streams.at[*stream].firings, (weir_firing){*out, 0});
    return NULL;
}

weir_error *weir_builder_register(weir_builder *builder, weir_id producer, weir_register reg,
                                  weir_id *out) {
    weir_plan *plan = builder->plan;
    reg.slots = reg.slots ? reg.slots : 1;
    reg.producer = (weir_end){producer, 1};
    *out = plan->registers.count;
    WEIR_PUSH(&plan->arena, plan->registers, reg);
    WEIR_PUSH(&builder->scratch, builder->register_notes,
              (weir_register_notes){.may_replace = WEIR_NONE});
    if (producer != WEIR_NONE)
        WEIR_PUSH(&plan->arena, plan->tasks.at[producer].outputs, (weir_edge){*out, 1});
    return NULL;
}

weir_register weir_builder_piece(const weir_builder *builder, const char *name, weir_use use,
                                 int32_t rank) {
    int32_t index = weir_placement_index(&builder->job->placements.at[use.placement], rank);
    return (weir_register){
        .name = name,
        .kind = WEIR_REGISTER_DATA,
        .rank = rank,
        .value = use.value,
        .meta = weir_value_piece(builder->job, use.value, use.placement, use.sbp,
                                 index == WEIR_NONE ? 0 : index)
                    .meta,
        .placement = use.placement,
        .sbp = use.sbp,
    };
}

weir_error *weir_builder_read(weir_builder *builder, weir_id task, weir_id id) {
    weir_plan *plan = builder->plan;
    WEIR_PUSH(&plan->arena, plan->tasks.at[task].inputs, (weir_edge){id, 1});
    // A second slot lets the producer's stream work while the consumer's does. That gains nothing
    // around a collective, whose result the rank itself is waiting for.
    weir_register *reg = &plan->registers.at[id];
    if (reg->kind != WEIR_REGISTER_DATA)
        return NULL;
    const weir_task *from = &plan->tasks.at[reg->producer.task], *to = &plan->tasks.at[task];
    if (from->stream != to->stream && from->kind != WEIR_TASK_COLLECTIVE &&
        to->kind != WEIR_TASK_COLLECTIVE)
        reg->slots = 2;
    return NULL;
}

weir_error *weir_builder_nodes(weir_builder *builder, weir_id node, weir_ids *out) {
    WEIR_ASSIGN(&builder->plan->arena, *out, &node, 1);
    return NULL;
}

static weir_error *copy_as(weir_builder *builder, weir_id node, weir_layout layout, weir_id *reg) {
    weir_register converted = builder->plan->registers.at[*reg];
    weir_id source = *reg;
    *reg = builder->register_notes.at[source].converted[layout] - 1;
    if (*reg != WEIR_NONE)
        return NULL;

    // Names need be unique only within a rank, so ranks that convert alike share one.
    const char *name = weir_arena_printf(&builder->plan->arena, "%s as %s", converted.name,
                                         weir_layout_name(layout));
    WEIR_NEED(name);
    if (name_taken(builder, name))
        WEIR_TRY(weir_builder_name(builder, &name, "%s", name));
    weir_task task = {.name = name, .kind = WEIR_TASK_RELAYOUT, .rank = converted.rank};
    weir_id id = WEIR_NONE;
    WEIR_TRY(weir_builder_nodes(builder, node, &task.nodes));
    WEIR_TRY(weir_builder_task(builder, task, WEIR_ON_COMPUTE, &id));
    WEIR_TRY(weir_builder_read(builder, id, source));
    converted.name = name;
    converted.kind = WEIR_REGISTER_DATA;
    converted.layout = layout;
    converted.slots = 1;
    WEIR_TRY(weir_builder_register(builder, id, converted, reg));
    builder->register_notes.at[source].converted[layout] = *reg + 1;
    return NULL;
}

weir_error *weir_builder_relayout(weir_builder *builder, weir_id node, weir_layout layout,
                                  weir_id *reg) {
    if (builder->plan->registers.at[*reg].layout == layout)
        return NULL;
    return copy_as(builder, node, layout, reg);
}

weir_error *weir_builder_export(weir_builder *builder, weir_id node, weir_id *reg) {
    const weir_register *source = &builder->plan->registers.at[*reg];
    bool changes = source->kind == WEIR_REGISTER_UPDATE ||
                   (source->kind == WEIR_REGISTER_VARIABLE &&
                    builder->job->values.at[source->value].replaced_by != WEIR_NONE);
    return changes ? copy_as(builder, node, WEIR_LAYOUT_PLAIN, reg)
                   : weir_builder_relayout(builder, node, WEIR_LAYOUT_PLAIN, reg);
}
