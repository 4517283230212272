// What the flags that shape a plan do to a job that was read from a file.
#include "api/model.h"
#include "core/job/copy.h"
#include "core/ops/composite.h"
#include "core/passes/backward.h"
#include "core/passes/micro_batches.h"
#include "core/passes/optimizer.h"

#define LOSS_SCOPE "loss"

// The target lies as the output does, where it has that axis; it is never a partial sum.
static weir_error *add_target(weir_job *job, weir_loss loss, weir_id *out) {
    weir_value output = job->values.at[job->outputs.at[0].value];
    weir_meta meta = output.meta;
    if (!weir_meta_known(&meta) || !weir_dtype_is_float(meta.dtype) ||
        (loss == WEIR_LOSS_CROSS_ENTROPY && meta.ndim < 1))
        return weir_fail(WEIR_INVALID, "its first output, `%s`, is %s, which cannot have that loss",
                         job->outputs.at[0].name, weir_meta_label(&meta).chars);
    if (loss == WEIR_LOSS_CROSS_ENTROPY) {
        meta.dtype = WEIR_I64;
        meta.dims[--meta.ndim] = 0;
    }
    for (int32_t axis = 0; axis < WEIR_MAX_MESH_AXES; axis++)
        if (output.sbp.along[axis] == WEIR_PARTIAL ||
            weir_spread_axis(output.sbp.along[axis]) >= meta.ndim)
            output.sbp.along[axis] = WEIR_BROADCAST;
    *out = job->values.count;
    return weir_job_add(job,
                        &(weir_node_request){"input", .scope = LOSS_SCOPE,
                                             .output_names = &(const char *){WEIR_TARGET_NAME},
                                             .output_metas = &meta, .placement = output.placement,
                                             .sbp = output.sbp},
                        NULL);
}

weir_error *weir_job_add_loss(weir_job *job, weir_loss loss) {
    if (weir_job_trains(job))
        return weir_fail(WEIR_INVALID,
                         "it has a backward pass already, so it runs without --train");
    if (job->outputs.count == 0)
        return weir_fail(WEIR_INVALID, "it has no output to take a loss of");
    weir_id target = WEIR_NONE, value = WEIR_NONE, output = job->outputs.at[0].value;
    weir_site site = {job, .scope = LOSS_SCOPE};
    WEIR_TRY(add_target(job, loss, &target));
    WEIR_TRY(loss == WEIR_LOSS_MSE ? weir_compose_mse(&site, output, target, &value)
                                   : weir_compose_cross_entropy(&site, output, target, &value));
    return weir_job_add(
        job,
        &(weir_node_request){"output", .scope = LOSS_SCOPE, .inputs = &value, .input_count = 1,
                             .attrs = WEIR_ATTRS(WEIR_TEXT("name", WEIR_LOSS_NAME))},
        NULL);
}

static weir_error *train(weir_job *job, const weir_optimizer *optimizer) {
    weir_arena arena = {0};
    weir_ids grads = {0};
    weir_id loss = job->outputs.at[job->outputs.count - 1].value;
    weir_error *error = weir_differentiate(&arena, job, loss, NULL, &grads);
    error = error ? error : weir_add_optimizer(job, grads, optimizer, (weir_source){0});
    weir_arena_free(&arena);
    return weir_wrap(error, "cannot train `%s`", job->name);
}

weir_error *weir_job_cut_as_asked(const weir_job *job, const weir_graph_options *options,
                                  weir_job **out) {
    int32_t count = options->micro_batches;
    *out = NULL;
    if (count < 0)
        return weir_fail(WEIR_INVALID, "a step cannot have %d micro-batches", count);
    return count == 0 || count == job->micro_batches ? NULL
                                                     : weir_cut_micro_batches(job, count, out);
}

static weir_error *reshape(const weir_job *job, const weir_shaping *shaping, int32_t rank_count,
                           weir_job **made) {
    if (shaping->parallel)
        WEIR_TRY(weir_parallelize(job, shaping->parallel, rank_count, made));
    if (shaping->train && !*made)
        WEIR_TRY(weir_job_copy(job, made));
    if (shaping->train)
        WEIR_TRY(train(*made, &shaping->optimizer));
    weir_job *cut = NULL;
    WEIR_TRY(weir_job_cut_as_asked(*made ? *made : job, &shaping->options, &cut));
    if (cut) {
        weir_job_destroy(*made);
        *made = cut;
    }
    return NULL;
}

weir_error *weir_job_reshape(const weir_job *job, const weir_shaping *shaping, int32_t rank_count,
                             weir_job **out) {
    weir_job *made = NULL;
    weir_error *error = reshape(job, shaping, rank_count, &made);
    if (error)
        weir_job_destroy(made);
    else
        *out = made;
    return error;
}
