// What the flags that shape a plan do to a job that was read from a file.
#include "api/model.h"
#include "core/job/copy.h"
#include "core/passes/backward.h"
#include "core/passes/micro_batches.h"
#include "core/passes/optimizer.h"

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
