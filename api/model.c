#include "api/model.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/document.h"
#include "core/proto/files.h"
#include "formats/oneflow/oneflow.h"
#include "formats/onnx/onnx.h"
#include "formats/safetensors/safetensors.h"
#include "formats/schedule/schedule.h"
#include "kernels/devices.h"
#include "store/trace.h"

// Puts the arrays in the order of the job's variables.
static weir_error *match_weights(weir_model *model, weir_arrays found) {
    weir_map names = {0};
    for (weir_id i = 0; i < found.count; i++)
        WEIR_TRY(weir_map_put(&model->arena, &names, found.at[i].name, i));
    WEIR_EACH (const weir_port, variable, model->job->variables) {
        const weir_meta *meta = &model->job->values.at[variable->value].meta;
        weir_id index = weir_map_get(&names, variable->name);
        if (index == WEIR_NONE || index >= found.count)
            return weir_fail(WEIR_BAD_FILE, "there are no weights for the variable `%s`",
                             variable->name);
        if (!weir_same_meta(&found.at[index].meta, meta))
            return weir_fail(WEIR_BAD_FILE, "the weights for `%s` are %s, but the variable is %s",
                             variable->name, weir_meta_label(&found.at[index].meta).chars,
                             weir_meta_label(meta).chars);
        WEIR_PUSH(&model->arena, model->weights, found.at[index]);
    }
    return NULL;
}

static weir_error *read_weights(weir_model *model, const char *job_path,
                                weir_weights_wanted wanted) {
    if (wanted == WEIR_WITHOUT_WEIGHTS || model->job->variables.count == 0)
        return NULL;
    const char *path = weir_path_with_extension(&model->arena, job_path, ".safetensors");
    WEIR_NEED(path);
    if (wanted == WEIR_WITH_ANY_WEIGHTS && access(path, F_OK) != 0) {
        WEIR_PUSH(&model->arena, model->notes,
                  "The job has no weights beside it, so it cannot run.");
        return NULL;
    }
    weir_arrays found = {0};
    WEIR_TRY(weir_wrap(weir_safetensors_read(&model->arena, path, &found), "%s needs its weights",
                       job_path));
    return weir_wrap(match_weights(model, found), "%s", path);
}

// Only an ONNX model has symbolic dimensions, but a misspelt name is as wrong for any other job.
static weir_error *check_shape_names(const weir_job *job, const weir_shaping *shaping) {
    WEIR_EACH (const weir_array, shape, shaping->shapes) {
        if (weir_ports_find(&job->inputs, shape->name) != WEIR_NONE)
            continue;
        weir_text names = {0};
        WEIR_EACH (const weir_port, input, job->inputs)
            weir_text_printf(&names, "%s`%s`", names.length ? ", " : "; its inputs are ",
                             input->name);
        weir_error *error = weir_fail(WEIR_INVALID, "the job has no input `%s`%s", shape->name,
                                      names.chars ? names.chars : "");
        weir_text_free(&names);
        return error;
    }
    return NULL;
}

static weir_error *decode_file(weir_model *model, const char *path, const weir_op_set *ops) {
    weir_arena arena = {0};
    weir_bytes bytes;
    weir_error *error = weir_document_read(&arena, path, &bytes);
    if (!error)
        error =
            weir_wrap(weir_graph_decode_with(bytes, ops, &model->job, &model->plan), "%s", path);
    weir_arena_free(&arena);
    return error;
}

static weir_error *take_from_trace(weir_model *model, const char *path) {
    weir_trace *trace = NULL;
    WEIR_TRY(weir_trace_open(path, &trace));
    const weir_trace_contents *contents = weir_trace_describe(trace);
    weir_bytes bytes = {0};
    weir_error *error =
        contents->graphs.count == 0
            ? weir_fail(WEIR_BAD_FILE, "%s holds no job", path)
            : weir_graph_encode(&model->arena, contents->graphs.at[0].job,
                                contents->graphs.at[0].plan, WEIR_PROTO_BINARY, &bytes);
    weir_trace_close(trace);
    return error ? error : weir_graph_decode(bytes, &model->job, &model->plan);
}

static weir_error *import_onnx(weir_model *model, const char *path, const weir_shaping *shaping,
                               weir_weights_wanted wanted) {
    weir_onnx_params params = {{0}, wanted == WEIR_WITHOUT_WEIGHTS};
    WEIR_EACH (const weir_array, shape, shaping->shapes)
        if (!shaping->train || strcmp(shape->name, WEIR_TARGET_NAME) != 0)
            WEIR_PUSH(&model->arena, params.shapes, *shape);
    weir_onnx_model imported = {0};
    WEIR_TRY(weir_onnx_import(&model->arena, path, &params, &imported));
    model->job = imported.job;
    WEIR_ASSIGN(&model->arena, model->notes, imported.notes.at, imported.notes.count);
    if (params.skip_weights)
        return NULL;
    if (wanted == WEIR_WITH_WEIGHTS)
        WEIR_TRY(weir_job_check_runnable(model->job));
    return weir_wrap(match_weights(model, imported.weights), "%s", path);
}

static weir_error *import_foreign(weir_model *model, const char *path, weir_bytes start,
                                  weir_weights_wanted wanted) {
    weir_import *foreign = &model->foreign;
    weir_error *error = weir_oneflow_recognize(start)
                            ? weir_oneflow_import(&model->arena, path, foreign)
                            : weir_schedule_import(&model->arena, path, foreign);
    model->job = foreign->job;
    model->plan = foreign->plan;
    if (error || wanted != WEIR_WITH_WEIGHTS)
        return error;
    return weir_fail(WEIR_UNSUPPORTED,
                     "%s is another framework's, so Weir can check and show it but not run it",
                     path);
}

static weir_error *set_slots(weir_plan *plan, weir_slot_overrides slots) {
    WEIR_EACH (const weir_slot_override, each, slots)
        WEIR_TRY(weir_plan_set_slots(plan, each->name, each->slots));
    return NULL;
}

// A shape that comes with values is an input's, and the call judges that.
static weir_error *check_shapes_taken(const weir_job *job, const weir_shaping *shaping) {
    WEIR_EACH (const weir_array, shape, shaping->shapes) {
        weir_id port = weir_ports_find(&job->inputs, shape->name);
        if (shape->data || port == WEIR_NONE)
            continue;
        const weir_meta *fixed = &job->values.at[job->inputs.at[port].value].meta;
        if (weir_meta_known(fixed) && !weir_same_shape(&shape->meta, fixed))
            return weir_fail(WEIR_INVALID, "--shape asks for %s, but the input `%s` is fixed at %s",
                             weir_shape_label(&shape->meta).chars, shape->name,
                             weir_shape_label(fixed).chars);
    }
    return NULL;
}

static weir_error *shape(weir_model *model, const weir_shaping *shaping) {
    WEIR_TRY(check_shapes_taken(model->job, shaping));
    if (shaping->device) {
        WEIR_TRY(weir_device_check_name(shaping->device));
        WEIR_TRY(weir_job_set_device(model->job, shaping->device));
    }
    weir_plan *plan = model->plan;
    if (!plan)
        return NULL;
    if (weir_shaping_changes_job(shaping) || shaping->options.no_fusion ||
        shaping->options.queue_everywhere)
        return weir_fail(WEIR_INVALID, "it is compiled already, so only its slots can be changed; "
                                       "`weir convert` gives its job alone");
    if (shaping->ranks && shaping->ranks != plan->rank_count)
        return weir_fail(WEIR_INVALID, "its plan is for %d rank%s, not %d", plan->rank_count,
                         weir_plural(plan->rank_count), shaping->ranks);
    plan->device = shaping->device ? model->job->placements.at[WEIR_SELF].device : plan->device;
    return set_slots(plan, shaping->slots);
}

static weir_error *read_model(weir_model *model, const char *path, const weir_shaping *shaping,
                              weir_weights_wanted wanted) {
    weir_bytes start;
    WEIR_TRY(weir_document_sniff(&model->arena, path, &start));
    bool is_trace = weir_trace_recognize(start);
    if (is_trace || weir_graph_recognize(start)) {
        WEIR_TRY(is_trace ? take_from_trace(model, path) : decode_file(model, path, shaping->ops));
        WEIR_TRY(read_weights(model, path, wanted));
    } else if (weir_onnx_recognize(start)) {
        WEIR_TRY(import_onnx(model, path, shaping, wanted));
    } else if (weir_oneflow_recognize(start) || weir_schedule_recognize(start)) {
        WEIR_TRY(import_foreign(model, path, start, wanted));
    } else if (weir_graph_resemble(start)) {
        WEIR_TRY(decode_file(model, path, shaping->ops));
    } else {
        return weir_fail(WEIR_BAD_FILE, "%s is %s", path,
                         start.size ? "not a trace, a job, a plan or an ONNX model, nor a file of "
                                      "PyTorch or OneFlow that Weir reads"
                                    : "empty");
    }
    if (shaping->train && !model->plan)
        WEIR_TRY(weir_wrap(weir_job_add_loss(model->job, shaping->loss), "cannot train %s", path));
    WEIR_TRY(weir_wrap(check_shape_names(model->job, shaping), "%s", path));
    return weir_wrap(shape(model, shaping), "%s", path);
}

weir_error *weir_model_open(const char *path, const weir_shaping *shaping,
                            weir_weights_wanted wanted, weir_model **out) {
    weir_model *model = calloc(1, sizeof *model);
    WEIR_NEED(model);
    weir_error *error = read_model(model, path, shaping, wanted);
    if (error)
        weir_model_close(model);
    else
        *out = model;
    return error;
}

void weir_model_drop_weights(weir_model *model) {
    weir_arena_free(&model->arena);
    *model = (weir_model){.job = model->job, .plan = model->plan};
}

void weir_model_close(weir_model *model) {
    if (!model)
        return;
    weir_plan_destroy(model->plan);
    weir_job_destroy(model->job);
    WEIR_EACH (weir_job *, job, model->foreign.more_jobs)
        weir_job_destroy(*job);
    weir_arena_free(&model->arena);
    free(model);
}

weir_error *weir_model_spread(weir_model *model, const weir_shaping *shaping) {
    weir_job *job = NULL;
    WEIR_TRY(weir_job_reshape(model->job, shaping, shaping->ranks ? shaping->ranks : 1, &job));
    if (!job)
        return NULL;
    bool has_weights = model->weights.count > 0;
    weir_job_destroy(model->job);
    model->job = job;
    for (int32_t i = model->weights.count; has_weights && i < job->variables.count; i++) {
        const weir_value *state = &job->values.at[job->variables.at[i].value];
        void *zeros = weir_arena_alloc(&model->arena, 1, weir_meta_bytes(&state->meta));
        WEIR_NEED(zeros);
        WEIR_PUSH(&model->arena, model->weights, (weir_array){state->name, state->meta, zeros});
    }
    return NULL;
}

static weir_error *plan_job(const weir_job *job, weir_compile_params params,
                            const weir_graph_options *options, weir_slot_overrides slots,
                            weir_plan **out) {
    params.no_fusion = options->no_fusion;
    params.queue_everywhere = options->queue_everywhere;
    params.bucket_bytes = options->bucket_bytes;
    weir_plan *plan = NULL;
    WEIR_TRY(weir_compile(job, &params, &plan));
    weir_error *error = set_slots(plan, slots);
    if (error)
        weir_plan_destroy(plan);
    else
        *out = plan;
    return error;
}

weir_error *weir_plan_job(const weir_job *job, weir_device *device, int32_t rank_count,
                          int32_t own_rank, const weir_graph_options *options,
                          weir_slot_overrides slots, weir_plan **out) {
    return plan_job(job, (weir_compile_params){device, rank_count, own_rank}, options, slots, out);
}

weir_error *weir_model_plan(weir_model *model, const weir_shaping *shaping) {
    if (model->plan)
        return NULL;
    weir_device *device = NULL;
    weir_error *absent = weir_device_open(model->job->placements.at[WEIR_SELF].device,
                                          &(weir_device_params){shaping->threads, 0}, &device);
    if (absent) {
        const char *note =
            weir_arena_printf(&model->arena, "The plan has no fusion and no layouts, since %s.",
                              weir_error_message(absent));
        weir_error_free(absent);
        device = NULL;
        WEIR_NEED(note);
        WEIR_PUSH(&model->arena, model->notes, note);
    }
    weir_compile_params params = {device, shaping->ranks, .cancel = shaping->cancel};
    weir_error *error =
        plan_job(model->job, params, &shaping->options, shaping->slots, &model->plan);
    if (device)
        device->backend->close(device);
    return error;
}
