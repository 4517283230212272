#include "analysis/replicas.h"

#include <stdlib.h>

enum {
    VALUE,
    BOXED,
    PLACEMENT,
    SBP,
    PIECE,
    SET_KEYS,
    RANK = SET_KEYS,
    REGISTER,
    KEYS
};

typedef struct {
    int64_t keys[KEYS];
} entry;

static int compare_keys(const entry *a, const entry *b, int32_t count) {
    for (int32_t i = 0; i < count; i++)
        if (a->keys[i] != b->keys[i])
            return a->keys[i] < b->keys[i] ? -1 : 1;
    return 0;
}

static int compare_entries(const void *a, const void *b) {
    return compare_keys(a, b, KEYS);
}

int32_t weir_first_copy(const weir_placement *placement, weir_sbp sbp, int32_t index) {
    int32_t coordinates[WEIR_MAX_MESH_AXES];
    weir_mesh_coordinates(placement, index, coordinates);
    for (int32_t axis = 0; axis < placement->mesh_ndim; axis++)
        coordinates[axis] = sbp.along[axis] == WEIR_BROADCAST ? 0 : coordinates[axis];
    return weir_mesh_index(placement, coordinates);
}

// A received register may hold only part of a piece, and a relaid one has no stats.
static bool describe(const weir_plan *plan, weir_id id, entry *out) {
    const weir_register *reg = &plan->registers.at[id];
    weir_task_kind kind =
        reg->producer.task == WEIR_NONE ? WEIR_TASK_INPUT : plan->tasks.at[reg->producer.task].kind;
    if (!weir_register_is_operand(reg) || reg->value == WEIR_NONE || kind == WEIR_TASK_RECEIVE ||
        kind == WEIR_TASK_RELAYOUT)
        return false;
    const weir_placement *placement = &plan->job->placements.at[reg->placement];
    int32_t index = weir_placement_index(placement, reg->rank);
    if (placement->self || index == WEIR_NONE)
        return false;
    int64_t sbp = 0;
    for (int32_t axis = 0; axis < WEIR_MAX_MESH_AXES; axis++)
        sbp = sbp * 256 + (uint8_t)reg->sbp.along[axis];
    *out =
        (entry){{reg->value, kind != WEIR_TASK_INPUT && kind != WEIR_TASK_COMPUTE, reg->placement,
                 sbp, weir_first_copy(placement, reg->sbp, index), reg->rank, id}};
    return true;
}

weir_error *weir_plan_replicas(weir_arena *arena, const weir_plan *plan, weir_replica_sets *out) {
    entry *entries = NULL;
    int32_t count = 0;
    *out = (weir_replica_sets){0};
    WEIR_ALLOC(arena, entries, plan->registers.count);
    for (weir_id id = 0; id < plan->registers.count; id++)
        count += describe(plan, id, &entries[count]);
    qsort(entries, (size_t)count, sizeof *entries, compare_entries);
    for (int32_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_keys(&entries[first], &entries[end], SET_KEYS) == 0)
            end++;
        weir_ids set = {0};
        for (int32_t i = first; end - first > 1 && i < end; i++)
            WEIR_PUSH(arena, set, (weir_id)entries[i].keys[REGISTER]);
        if (set.count > 0)
            WEIR_PUSH(arena, *out, set);
    }
    return NULL;
}
