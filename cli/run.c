#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/handles.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/outputs.h"
#include "cli/recording.h"
#include "cli/report.h"
#include "cli/step_log.h"
#include "core/job/element.h"
#include "core/passes/backward.h"

#define PROGRESS_INTERVAL (100 * WEIR_MILLISECOND)

// The ranks share the first part, and only a process's first rank writes the second.
typedef struct {
    weir_args *args;
    const weir_model *model;
    pthread_mutex_t inputs_lock;
    weir_arrays *inputs;
    weir_run_recording recording;

    weir_arena arena;
    bool reports; // this process has rank 0
    bool began;   // compiling succeeded, so an error is the run's and not the input's
    weir_label device;
    int32_t rank_count;
    bool trains;
    weir_step_log steps;
    weir_findings findings, warnings;
    int64_t progress_at;
} run;

typedef struct {
    run *all;
    weir_context *context;
    bool leads; // it is its process's first rank
    weir_arena arena;
    weir_graph *graph;
    weir_tensor ***choices; // for each input, a tensor for each of its arrays
    weir_tensor **inputs, **outputs;
    int32_t loss; // among the outputs, or WEIR_NONE
} rank_run;

// The first rank to have compiled makes them, so a job that is too large is told so beforehand.
static weir_error *make_inputs(run *all) {
    pthread_mutex_lock(&all->inputs_lock);
    weir_error *error =
        all->inputs ? NULL : weir_read_inputs(all->args, all->model->job, &all->inputs);
    pthread_mutex_unlock(&all->inputs_lock);
    return error;
}

static weir_error *make_tensors(rank_run *own) {
    WEIR_TRY(make_inputs(own->all));
    int32_t count = weir_graph_input_count(own->graph);
    WEIR_ALLOC(&own->arena, own->choices, count);
    WEIR_ALLOC(&own->arena, own->inputs, count);
    WEIR_ALLOC(&own->arena, own->outputs, weir_graph_output_count(own->graph));
    for (int32_t input = 0; input < count; input++) {
        const weir_arrays *arrays = &own->all->inputs[input];
        WEIR_ALLOC(&own->arena, own->choices[input], arrays->count);
        for (int32_t i = 0; i < arrays->count; i++)
            WEIR_TRY(weir_input_tensor(own->graph, input, &arrays->at[i], &own->choices[input][i]));
    }
    return NULL;
}

static weir_error *note_step(run *all, int64_t started, double loss) {
    int64_t now = weir_now();
    WEIR_TRY(weir_step_log_add(&all->arena, &all->steps, (weir_step_result){now - started, loss}));
    if (all->progress_at >= 0 && now - all->progress_at >= PROGRESS_INTERVAL) {
        fprintf(stderr, "\r\033[Kstep %" PRId64 " of %" PRId64 ", %s", all->steps.count,
                all->args->steps, weir_duration_label(now - started).chars);
        if (all->trains)
            fprintf(stderr, ", loss %.4g", loss);
        all->progress_at = now;
    }
    return NULL;
}

// A job that trains shows its output `loss`, or else its last that is one number.
static int32_t find_loss(const weir_job *job) {
    int32_t found = WEIR_NONE;
    if (!weir_job_trains(job))
        return found;
    for (int32_t i = 0; i < job->outputs.count; i++) {
        const weir_meta *meta = &job->values.at[job->outputs.at[i].value].meta;
        if (weir_meta_elements(meta) != 1 || !weir_dtype_is_float(meta->dtype))
            continue;
        if (strcmp(job->outputs.at[i].name, WEIR_LOSS_NAME) == 0)
            return i;
        found = i;
    }
    return found;
}

static weir_error *read_loss(const rank_run *own, double *out) {
    weir_tensor *loss = own->outputs[own->loss];
    weir_dtype dtype = weir_tensor_meta(loss).dtype;
    double bytes = 0; // room for any float
    WEIR_TRY(weir_tensor_gather(loss, own->leads ? &bytes : NULL, weir_dtype_size(dtype)));
    *out = weir_load_real(dtype, &bytes, 0);
    return NULL;
}

static weir_error *run_steps(rank_run *own) {
    run *all = own->all;
    int32_t input_count = weir_graph_input_count(own->graph);
    int64_t first = weir_graph_step(own->graph); // a resumed run goes on through the files
    for (int64_t step = 0; step < all->args->steps; step++) {
        for (int32_t i = 0; i < input_count; i++)
            own->inputs[i] = own->choices[i][(first + step) % all->inputs[i].count];
        int64_t started = weir_now();
        WEIR_TRY(weir_graph_call_at((weir_source){0}, own->graph, WEIR_UNNUMBERED, own->inputs,
                                    input_count, own->outputs,
                                    weir_graph_output_count(own->graph)));
        WEIR_TRY(weir_context_wait(own->context));
        double loss = 0;
        if (own->loss != WEIR_NONE)
            WEIR_TRY(read_loss(own, &loss));
        if (own->leads)
            WEIR_TRY(note_step(all, started, loss));
    }
    return NULL;
}

// Returns once every rank has done its steps, so that what rank 0 reports is true of them all.
// The wait counts as part of the last step: rank 0 may be only the first stage of a pipeline.
static weir_error *meet(const rank_run *own) {
    run *all = own->all;
    weir_rank *rank = own->context->rank;
    int64_t started = weir_now();
    WEIR_TRY(weir_rank_confer(rank, "ending the run", (weir_bytes){0}, NULL, NULL, NULL));
    if (own->leads && rank->count > 1)
        weir_step_log_extend(&all->steps, weir_now() - started);
    return NULL;
}

static weir_error *run_graph(rank_run *own) {
    run *all = own->all;
    const weir_args *args = all->args;
    if (all->recording.server)
        weir_live_server_attach(all->recording.server, own->context);
    WEIR_TRY(weir_graph_adopt(own->context, all->model, &args->shaping, &own->graph));
    if (args->resume)
        WEIR_TRY(weir_checkpoint_load(own->graph, args->resume, NULL));
    WEIR_TRY(weir_graph_compile(own->graph, &args->shaping.options));
    WEIR_TRY(make_tensors(own));
    own->loss = find_loss(own->graph->job);
    if (own->leads) {
        all->trains = own->loss != WEIR_NONE;
        all->began = true;
        all->device = weir_label_printf("%s (%s)", own->graph->device->device->backend->name,
                                        own->graph->device->device->description);
    }
    weir_error *error = run_steps(own);
    // A refused call leaves the earlier steps to finish, on every rank.
    if (error && !weir_error_finding(error))
        return error;
    WEIR_TRY(weir_first_error(error, meet(own)));
    if (args->checkpoint && (own->graph->shared || weir_context_rank(own->context) == 0))
        WEIR_TRY(weir_checkpoint_save(own->graph, args->checkpoint));
    if (args->output_dir && args->steps > 0)
        return weir_write_outputs(own->context, own->graph, own->outputs, args->output_dir);
    return NULL;
}

static weir_error *rank_main(weir_context *context, void *data) {
    rank_run own = {.all = data,
                    .context = context,
                    .leads = weir_context_rank(context) == 0 || weir_under_launcher()};
    weir_error *error = run_graph(&own);
    weir_arena_free(&own.arena);
    if (!own.leads)
        return error;
    error = weir_rank_fail_with(context->rank, error);
    own.all->rank_count = weir_context_rank_count(context);
    const weir_finding *finding = NULL;
    for (int32_t i = 0; (finding = weir_context_finding(context, i)); i++)
        error = weir_first_error(error,
                                 weir_findings_add(&own.all->arena, &own.all->findings, finding));
    return error;
}

static void print_summary(run *all) {
    int64_t steps = all->steps.count;
    weir_say(stdout, "Ran %" PRId64 " step%s of `%s` on %s", steps, weir_plural(steps),
             all->model->job->name, all->device.chars);
    if (all->rank_count > 1)
        printf(" over %d ranks", all->rank_count);
    if (steps > 0)
        printf(": %s%s", weir_duration_label(weir_step_log_median(&all->steps)).chars,
               steps > 1 ? " a step" : "");
    printf(".\n");
    if (all->trains && steps == 1)
        printf("The loss was %.6g.\n", all->steps.first.loss);
    if (all->trains && steps > 1)
        printf("The loss went from %.6g to %.6g.\n", all->steps.first.loss, all->steps.last.loss);
}

// JSON has no NaN or infinity, so those are null.
static json_object *losses_as_json(const run *all) {
    json_object *losses = json_object_new_array();
    WEIR_EACH (const weir_step_result, step, all->steps.kept)
        json_object_array_add(
            losses,
            isfinite(step->loss)
                ? json_object_new_double_s(step->loss, weir_label_printf("%.9g", step->loss).chars)
                : NULL);
    return losses;
}

static weir_error *report(run *all) {
    json_object *object = all->args->json ? json_object_new_object() : NULL;
    if (object) {
        json_object *times = json_object_new_array();
        WEIR_EACH (const weir_step_result, step, all->steps.kept) {
            double milliseconds = (double)step->ns / (double)WEIR_MILLISECOND;
            json_object_array_add(
                times, json_object_new_double_s(milliseconds,
                                                weir_label_printf("%.6f", milliseconds).chars));
        }
        json_object_object_add(object, "steps", json_object_new_int64(all->steps.count));
        json_object_object_add(object, "step_ms", times);
        if (all->trains)
            json_object_object_add(object, "loss", losses_as_json(all));
    } else if (all->began) {
        print_summary(all);
    }
    return weir_report_diagnosis(object, &(weir_diagnosis){all->findings, all->warnings});
}

static int32_t ranks_to_launch(const weir_args *args, const weir_model *model) {
    if (args->shaping.ranks || weir_under_launcher())
        return args->shaping.ranks;
    if (model->plan)
        return model->plan->rank_count;
    return weir_job_is_global(model->job) ? weir_job_rank_count(model->job) : 0;
}

static void print_notes(const weir_args *args, const weir_model *model) {
    WEIR_EACH (const char *const, note, model->notes)
        weir_say(stderr, "weir: %s\n", *note);
    if ((args->shaping.ranks > 1 || weir_under_launcher()) && !args->shaping.parallel &&
        !model->plan && !weir_job_is_global(model->job))
        fprintf(stderr,
                "weir: The job has no placements, so each rank runs all of it; see --parallel.\n");
}

static weir_error *launch(weir_args *args, run *all) {
    const weir_model *model = all->model;
    WEIR_TRY(weir_job_check_runnable(model->job));
    if (args->output_dir)
        WEIR_TRY(weir_make_folder(args->output_dir));
    if (all->reports)
        print_notes(args, model);
    weir_context_params params = {model->job->placements.at[WEIR_SELF].device, args->trace,
                                  args->shaping.threads, ranks_to_launch(args, model),
                                  args->stall_after};
    params.trace_last = args->trace_last;
    WEIR_TRY(weir_run_recording_start(args, &params, &all->recording));
    weir_error *error = weir_launch(&params, rank_main, all);
    if (all->progress_at > 0)
        fprintf(stderr, "\r\033[K");
    return error;
}

static weir_error *add_findings_in_stats(run *all) {
    weir_diagnosis diagnosis = {all->findings};
    WEIR_TRY(weir_run_recording_diagnose(&all->recording, &all->arena, &diagnosis));
    all->findings = diagnosis.findings;
    all->warnings = diagnosis.warnings;
    return NULL;
}

// Takes the error over. Every process comes to the same status, since a launcher may pass on any;
// but only rank 0 reads the stats, and a launcher passes on a failure over a success.
static weir_error *conclude(run *all, weir_error *error, int *status) {
    const weir_finding *finding = weir_error_finding(error);
    if (error && !finding && (!all->began || all->findings.count == 0))
        return error;
    weir_error *failure = NULL;
    if (finding && !all->began && strcmp(finding->kind, "dead-rank") == 0) {
        // Another process could not load the job, and says why itself.
        *status = WEIR_EXIT_UNUSABLE;
    } else {
        if (finding && all->findings.count == 0)
            failure = weir_findings_add(&all->arena, &all->findings, finding);
        if (!failure && all->began && all->reports)
            failure = add_findings_in_stats(all);
        *status = all->findings.count > 0 ? WEIR_EXIT_FINDING : WEIR_EXIT_GOOD;
        failure = failure || !all->reports ? failure : report(all);
    }
    weir_error_free(error);
    return failure;
}

weir_error *weir_run_command(weir_args *args, int *status) {
    weir_model *model = NULL;
    const char *device = getenv("WEIR_DEVICE");
    if (!args->shaping.device && device && *device)
        args->shaping.device = device;
    weir_error *error = weir_model_open(args->path, &args->shaping, WEIR_WITH_WEIGHTS, &model);
    run all = {args,
               model,
               PTHREAD_MUTEX_INITIALIZER,
               .reports = weir_launcher_rank() == 0,
               .steps = {.keeps_all = args->json},
               .progress_at = weir_is_terminal(stderr) ? 0 : -1};
    error = conclude(&all, error ? error : launch(args, &all), status);
    weir_run_recording_end(&all.recording);
    weir_arena_free(&all.arena);
    weir_model_close(model);
    return error;
}
