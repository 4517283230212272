#include "core/job/job.h"

#include <stdlib.h>
#include <string.h>

static weir_error *start(weir_job *job, const char *name, const char *device) {
    WEIR_NEED(job->name = weir_arena_strdup(&job->arena, name));
    job->micro_batches = 1;
    weir_placement self = weir_self_placement(device);
    weir_id id = WEIR_NONE;
    return weir_job_add_placement(job, &self, &id);
}

weir_error *weir_job_create(const char *name, const char *device, weir_job **out) {
    weir_job *job = calloc(1, sizeof *job);
    WEIR_NEED(job);
    weir_error *error = start(job, name, device);
    if (error)
        weir_job_destroy(job);
    else
        *out = job;
    return error;
}

void weir_job_destroy(weir_job *job) {
    if (!job)
        return;
    weir_arena_free(&job->arena);
    free(job);
}

weir_error *weir_job_add_placement(weir_job *job, const weir_placement *placement, weir_id *out) {
    WEIR_TRY(weir_placement_check(placement));
    for (*out = 0; *out < job->placements.count; ++*out)
        if (weir_same_placement(&job->placements.at[*out], placement))
            return NULL;
    weir_placement copy = *placement;
    WEIR_NEED(copy.device = weir_arena_strdup(&job->arena, placement->device));
    WEIR_ASSIGN(&job->arena, copy.ranks, placement->ranks.at, placement->ranks.count);
    WEIR_PUSH(&job->arena, job->placements, copy);
    return NULL;
}

weir_error *weir_job_rename_value(weir_job *job, weir_id value, const char *name) {
    WEIR_NEED(name = weir_arena_strdup(&job->arena, name));
    WEIR_TRY(weir_map_put(&job->arena, &job->value_ids, name, value));
    WEIR_TRY(weir_map_put(&job->arena, &job->value_ids, job->values.at[value].name, WEIR_NONE));
    job->values.at[value].name = name;
    return NULL;
}

weir_error *weir_job_set_device(weir_job *job, const char *device) {
    const char *name = weir_arena_strdup(&job->arena, device);
    WEIR_NEED(name);
    WEIR_EACH (weir_placement, placement, job->placements)
        placement->device = name;
    return NULL;
}

weir_id weir_job_find_node(const weir_job *job, const char *name) {
    return weir_map_get(&job->node_ids, name);
}

weir_id weir_job_find_value(const weir_job *job, const char *name) {
    return weir_map_get(&job->value_ids, name);
}

weir_id weir_ports_find(const weir_ports *ports, const char *name) {
    for (weir_id i = 0; i < ports->count; i++)
        if (strcmp(ports->at[i].name, name) == 0)
            return i;
    return WEIR_NONE;
}

typedef struct {
    const weir_node *first;
    int32_t count;
} opaque_type;

static weir_error *list_opaque_types(weir_arena *arena, const weir_job *job) {
    enum {
        MOST_LISTED = 20
    };
    WEIR_VEC(opaque_type) types = {0};
    weir_map seen = {0};
    WEIR_EACH (const weir_node, node, job->nodes) {
        if (node->op || (types.count > 0 && weir_same_text(node->refusal, WEIR_REFUSED_UPSTREAM)))
            continue;
        weir_id index = weir_map_get(&seen, node->type);
        if (index < 0 || index >= types.count) {
            index = types.count;
            WEIR_TRY(weir_map_put(arena, &seen, node->type, index));
            WEIR_PUSH(arena, types, (opaque_type){node, 0});
        }
        types.at[index].count++;
    }
    if (types.count == 0)
        return NULL;
    weir_text text = {0};
    for (int32_t i = 0; i < types.count && i < MOST_LISTED; i++) {
        const weir_node *first = types.at[i].first;
        weir_text_printf(&text, "%s%s (`%s`", i ? ", " : "", first->type, first->name);
        if (types.at[i].count > 1)
            weir_text_printf(&text, " and %d more", types.at[i].count - 1);
        weir_text_printf(&text, "%s%s)", first->refusal ? ": " : "",
                         first->refusal ? first->refusal : "");
    }
    if (types.count > MOST_LISTED)
        weir_text_printf(&text, " and %d other types", types.count - MOST_LISTED);
    const char *list = weir_text_finish(&text, arena);
    WEIR_NEED(list);
    return weir_fail(WEIR_UNSUPPORTED, "the job `%s` has ops that Weir cannot run: %s", job->name,
                     list);
}

weir_error *weir_job_check_runnable(const weir_job *job) {
    weir_arena arena = {0};
    weir_error *error = list_opaque_types(&arena, job);
    weir_arena_free(&arena);
    return error;
}

const char *weir_pass_name(weir_pass pass) {
    static const char *const names[WEIR_PASS_COUNT] = {"forward", "backward", "update"};
    return (uint32_t)pass < WEIR_PASS_COUNT ? names[pass] : "?";
}

const char *weir_source_text(weir_arena *arena, weir_source source) {
    return source.file ? weir_arena_printf(arena, "%s:%d", source.file, source.line) : NULL;
}
