// Graphs to and from files.
#include <string.h>
#include <unistd.h>

#include "api/handles.h"
#include "core/proto/files.h"
#include "formats/safetensors/safetensors.h"

// A checkpoint often lies beside a model under the same name. The file is a job's own if that job
// is being replaced, or if it holds this job's variables and no others.
static weir_error *check_replaceable(const char *weights_path, const char *path,
                                     const weir_job *job) {
    if (access(weights_path, F_OK) != 0 || access(path, F_OK) == 0)
        return NULL;
    weir_arena arena = {0};
    weir_arrays found = {0};
    weir_error *error = weir_safetensors_read(&arena, weights_path, &found);
    bool own = !error && found.count == job->variables.count;
    for (int32_t i = 0; own && i < found.count; i++)
        own = weir_job_find_value(job, found.at[i].name) != WEIR_NONE;
    weir_error_free(error);
    weir_arena_free(&arena);
    return own ? NULL
               : weir_fail(WEIR_INVALID,
                           "the weights of %s would replace %s, which holds something else; "
                           "choose another name",
                           path, weights_path);
}

static weir_error *save(weir_arena *arena, const char *path, const weir_job *job,
                        const weir_plan *plan, const weir_arrays *weights) {
    const char *weights_path = weir_path_with_extension(arena, path, ".safetensors");
    WEIR_NEED(weights_path);
    if (strcmp(weights_path, path) == 0)
        return weir_fail(WEIR_INVALID, "%s is where a job's weights go; name the job .pb or .pbtxt",
                         path);
    weir_proto_form form =
        strcmp(weir_path_extension(path), ".pbtxt") == 0 ? WEIR_PROTO_TEXT : WEIR_PROTO_BINARY;
    weir_bytes bytes;
    WEIR_TRY(weir_graph_encode(arena, job, plan, form, &bytes));
    if (weights->count > 0) {
        WEIR_TRY(check_replaceable(weights_path, path, job));
        WEIR_TRY(weir_safetensors_write(weights_path, weights));
    }
    return weir_file_write(path, &bytes, 1);
}

weir_error *weir_save_job(const char *path, const weir_job *job, const weir_plan *plan,
                          const weir_arrays *weights) {
    weir_arena arena = {0};
    weir_error *error = save(&arena, path, job, plan, weights);
    weir_arena_free(&arena);
    return error;
}

static weir_error *save_with_plan(const weir_graph *graph, const weir_graph_options *options,
                                  const char *path, const weir_arrays *weights) {
    weir_job *cut = NULL;
    weir_plan *plan = NULL;
    WEIR_TRY(weir_job_cut_as_asked(graph->job, options, &cut));
    const weir_job *job = cut ? cut : graph->job;
    weir_error *error = weir_plan_job(job, graph->device ? graph->device->device : NULL,
                                      graph->context->rank->count, 0, options, graph->slots, &plan);
    error = error ? error : weir_save_job(path, job, plan, weights);
    weir_plan_destroy(plan);
    weir_job_destroy(cut);
    return error;
}

typedef struct {
    const weir_graph_options *options; // NULL for the job alone
    const char *path;
} job_saving;

static weir_error *write_job(weir_arena *arena, weir_graph *graph, weir_arrays *weights,
                             void *data) {
    (void)arena;
    const job_saving *saving = data;
    if (saving->options && !graph->given_plan)
        return save_with_plan(graph, saving->options, saving->path, weights);
    return weir_save_job(saving->path, graph->job, saving->options ? graph->given_plan : NULL,
                         weights);
}
weir_error *weir_graph_save_at(weir_source source, weir_graph *graph, const char *path) {
    WEIR_REQUIRE(graph && path, "a graph and a path");
    return weir_graph_write_weights(source, graph, write_job, &(job_saving){NULL, path});
}

weir_error *weir_graph_save_plan_at(weir_source source, weir_graph *graph,
                                    const weir_graph_options *options, const char *path) {
    WEIR_REQUIRE(graph && path, "a graph and a path");
    return weir_graph_write_weights(
        source, graph, write_job,
        &(job_saving){options ? options : &(weir_graph_options){0}, path});
}

static weir_error *adopt(weir_graph *graph, const weir_model *model, const weir_shaping *shaping) {
    int32_t rank_count = graph->context->rank->count;
    WEIR_TRY(weir_job_reshape(model->job, shaping, rank_count, &graph->own_job));
    const weir_job *job = graph->job = graph->own_job ? graph->own_job : model->job;
    graph->given_plan = model->plan;
    graph->slots = shaping->slots;
    WEIR_TRY(weir_job_check_runnable(job));
    if (model->plan && model->plan->rank_count != rank_count)
        return weir_fail(WEIR_INVALID, "the plan is for %d rank%s, but the run has %d",
                         model->plan->rank_count, weir_plural(model->plan->rank_count), rank_count);
    WEIR_TRY(
        weir_context_device(graph->context, job->placements.at[WEIR_SELF].device, &graph->device));
    return weir_graph_make_variables(graph, 0, &model->weights);
}

weir_error *weir_graph_adopt(weir_context *context, const weir_model *model,
                             const weir_shaping *shaping, weir_graph **out) {
    weir_graph *graph = NULL;
    WEIR_TRY(weir_graph_new(context, model->job->name, &graph));
    weir_error *error = adopt(graph, model, shaping);
    if (error)
        weir_graph_free(graph);
    else
        *out = graph;
    return error;
}

weir_error *weir_graph_load(weir_context *context, const char *path, weir_graph **out) {
    WEIR_REQUIRE(context && path && out, "a context, a path and a place for its result");
    weir_shaping shaping = {.device = context->device_name, .ops = &context->ops};
    weir_model *model = NULL;
    WEIR_TRY(weir_model_open(path, &shaping, WEIR_WITH_WEIGHTS, &model));
    weir_error *error = weir_graph_adopt(context, model, &shaping, out);
    if (error) {
        weir_model_close(model);
        return error;
    }
    weir_model_drop_weights(model);
    (*out)->own_model = model;
    return NULL;
}
