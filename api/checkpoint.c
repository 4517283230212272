// A checkpoint is a safetensors file of a graph's variables, with two i64 scalars beside them.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/handles.h"
#include "formats/safetensors/safetensors.h"

#define VERSION_NAME "weir.checkpoint_version"
#define STEP_NAME "weir.step"
#define CHECKPOINT_VERSION 1
// Leaves room to go on counting.
#define LAST_STEP (INT64_MAX / 2)

// A local variable of a shared graph may differ from rank to rank; rank 0's is the one saved.
static weir_error *gather_weights(weir_arena *arena, weir_graph *graph, bool writes,
                                  weir_arrays *out) {
    for (int32_t i = 0; i < graph->job->variables.count; i++) {
        weir_tensor view = weir_tensor_of_variable(graph, i);
        size_t bytes = weir_meta_bytes(&view.meta);
        void *data = NULL;
        if (writes)
            WEIR_NEED(data = weir_arena_alloc(arena, 1, bytes));
        WEIR_TRY(weir_tensor_gather_at((weir_source){0}, &view, data, bytes));
        WEIR_PUSH(arena, *out, (weir_array){graph->job->variables.at[i].name, view.meta, data});
    }
    return NULL;
}

// Rank 0's offer is the reason that it failed, if it did.
static weir_error *pass_outcome(weir_rank *rank, const weir_bytes *offers, void *data) {
    (void)data;
    for (int32_t to = 0; to < rank->count; to++)
        WEIR_TRY(weir_rank_answer(rank, to, offers[0]));
    return NULL;
}

static weir_label saving(const weir_graph *graph) {
    return weir_label_printf("saving `%s`", graph->job->name);
}

static weir_error *share_outcome(weir_graph *graph, weir_error *error) {
    const char *reason = error ? weir_error_message(error) : "";
    weir_letter *outcome = NULL;
    weir_error *failure = weir_rank_confer(graph->context->rank, saving(graph).chars,
                                           (weir_bytes){(const uint8_t *)reason, strlen(reason)},
                                           pass_outcome, NULL, &outcome);
    if (!failure && outcome->size > 0)
        failure =
            weir_fail(WEIR_IO, "on rank 0: %.*s", (int)outcome->size, (const char *)outcome->bytes);
    free(outcome);
    return weir_first_error(error, failure);
}

weir_error *weir_graph_write_weights(weir_source source, weir_graph *graph,
                                     weir_weights_writer *write, void *data) {
    bool global = weir_job_is_global(graph->job), writes = graph->context->rank->id == 0 || !global;
    // So that a rank which saves alone is told of that, and not of a gather within it.
    if (global)
        WEIR_TRY(weir_rank_confer_at(source, graph->context->rank, saving(graph).chars,
                                     (weir_bytes){0}, NULL, NULL, NULL));
    weir_arena arena = {0};
    weir_arrays weights = {0};
    weir_error *error = gather_weights(&arena, graph, writes, &weights);
    if (global)
        error = weir_rank_fail_with(graph->context->rank, error);
    if (!error && writes)
        error = write(&arena, graph, &weights, data);
    weir_arena_free(&arena);
    return global ? share_outcome(graph, error) : error;
}

static weir_error *write_checkpoint(weir_arena *arena, weir_graph *graph, weir_arrays *weights,
                                    void *path) {
    int64_t version = CHECKPOINT_VERSION, step = weir_graph_step(graph);
    WEIR_PUSH(arena, *weights, (weir_array){VERSION_NAME, WEIR_SCALAR(WEIR_I64), &version});
    WEIR_PUSH(arena, *weights, (weir_array){STEP_NAME, WEIR_SCALAR(WEIR_I64), &step});
    return weir_safetensors_write(path, weights);
}

weir_error *weir_checkpoint_save_at(weir_source source, weir_graph *graph, const char *path) {
    WEIR_REQUIRE(graph && path, "a graph and a path");
    return weir_graph_write_weights(source, graph, write_checkpoint, (void *)path);
}

typedef struct {
    weir_arena arena;
    weir_arrays arrays;
    weir_map names;
} checkpoint;

static const weir_array *find_array(const checkpoint *file, const char *name) {
    weir_id index = weir_map_get(&file->names, name);
    return index == WEIR_NONE ? NULL : &file->arrays.at[index];
}

// Leaves `out` alone if the file has none.
static weir_error *read_number(const checkpoint *file, const char *name, int64_t *out) {
    const weir_array *array = find_array(file, name);
    if (!array)
        return NULL;
    if (!weir_same_meta(&array->meta, &WEIR_SCALAR(WEIR_I64)))
        return weir_fail(WEIR_BAD_FILE, "`%s` must be one i64, not %s", name,
                         weir_meta_label(&array->meta).chars);
    memcpy(out, array->data, sizeof *out);
    return *out >= 0 && *out <= LAST_STEP
               ? NULL
               : weir_fail(WEIR_BAD_FILE, "`%s` cannot be %" PRId64, name, *out);
}

static weir_error *check_fit(const checkpoint *file, const weir_job *job, bool partial) {
    int32_t found = 0;
    WEIR_EACH (const weir_port, variable, job->variables) {
        const weir_array *array = find_array(file, variable->name);
        const weir_meta *meta = &job->values.at[variable->value].meta;
        found += array != NULL;
        if (!array && !partial)
            return weir_fail(WEIR_BAD_FILE, "it has nothing for the variable `%s`", variable->name);
        if (array && !weir_same_meta(&array->meta, meta))
            return weir_fail(WEIR_BAD_FILE, "its `%s` is %s, but the variable is %s",
                             variable->name, weir_meta_label(&array->meta).chars,
                             weir_meta_label(meta).chars);
    }
    if (found == 0 && job->variables.count > 0)
        return weir_fail(WEIR_BAD_FILE, "it has none of the variables of `%s`, such as `%s`",
                         job->name, job->variables.at[0].name);
    return NULL;
}

static weir_error *restore(checkpoint *file, weir_graph *graph, bool partial) {
    int64_t version = CHECKPOINT_VERSION, step = weir_graph_step(graph);
    for (weir_id i = 0; i < file->arrays.count; i++)
        WEIR_TRY(weir_map_put(&file->arena, &file->names, file->arrays.at[i].name, i));
    WEIR_TRY(read_number(file, VERSION_NAME, &version));
    if (version > CHECKPOINT_VERSION)
        return weir_fail(WEIR_UNSUPPORTED,
                         "it has checkpoint version %" PRId64
                         ", and this Weir reads up to version %d",
                         version, CHECKPOINT_VERSION);
    WEIR_TRY(read_number(file, STEP_NAME, &step));
    WEIR_TRY(check_fit(file, graph->job, partial));
    for (int32_t i = 0; i < graph->job->variables.count; i++) {
        const weir_array *array = find_array(file, graph->job->variables.at[i].name);
        weir_tensor view = weir_tensor_of_variable(graph, i);
        if (array)
            WEIR_TRY(weir_tensor_fill(&view, array->data));
    }
    graph->first_step = step;
    return graph->runner ? weir_runner_set_training_step(graph->runner, step) : NULL;
}

weir_error *weir_checkpoint_load(weir_graph *graph, const char *path,
                                 const weir_checkpoint_options *options) {
    WEIR_REQUIRE(graph && path, "a graph and a path");
    checkpoint file = {0};
    weir_error *error = weir_safetensors_read(&file.arena, path, &file.arrays);
    if (!error)
        error = weir_wrap(restore(&file, graph, options && options->partial), "%s", path);
    weir_arena_free(&file.arena);
    return error;
}
