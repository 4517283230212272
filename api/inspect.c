#include "api/inspect.h"

#include "api/fit.h"
#include "api/model.h"
#include "core/base/document.h"
#include "formats/flight/flight.h"

// An op with no record and no refusal was registered by the program that saved the job.
static const char *why_no_plan(weir_arena *arena, const weir_job *job, const weir_error *error) {
    const weir_node *own = NULL;
    bool several = false;
    WEIR_EACH (const weir_node, node, job->nodes) {
        if (node->refusal)
            return weir_arena_strdup(arena, weir_error_message(error));
        own = own || node->op ? own : node;
        several |= !node->op && !weir_same_text(node->type, own->type);
    }
    if (!own)
        return weir_arena_strdup(arena, weir_error_message(error));
    return weir_arena_printf(
        arena,
        "the op `%s`%s not Weir's, so only a program that registers %s can compile the job; open a "
        "trace of that program, or a file from weir_graph_save_plan",
        own->type, several ? " and others are" : " is", several ? "them" : "it");
}

// A job that cannot be compiled still opens. `reason` says why it has no plan.
static weir_error *plan_if_possible(weir_arena *arena, weir_model *model,
                                    const weir_shaping *shaping, weir_findings *findings,
                                    const char **reason) {
    WEIR_TRY(weir_unless_cancelled(shaping->cancel));
    WEIR_TRY(weir_model_spread(model, shaping));
    weir_error *error = weir_model_plan(model, shaping);
    if (!error)
        error = weir_unless_cancelled(shaping->cancel);
    if (!error)
        return weir_check_offline(arena, model->plan, &shaping->options, findings);
    const weir_finding *finding = weir_error_finding(error);
    if (weir_error_code(error) == WEIR_NO_MEMORY || weir_error_code(error) == WEIR_CANCELLED ||
        (shaping->slots.count > 0 && !finding))
        return error;
    *reason = why_no_plan(arena, model->job, error);
    weir_error *failure = finding ? weir_findings_add(arena, findings, finding) : NULL;
    weir_error_free(error);
    WEIR_TRY(failure);
    WEIR_NEED(*reason);
    return NULL;
}

static weir_error *inspect_model(weir_arena *arena, weir_model *model, const weir_shaping *shaping,
                                 weir_trace **out) {
    weir_findings findings = {0};
    const char *reason = NULL;
    WEIR_TRY(plan_if_possible(arena, model, shaping, &findings, &reason));
    WEIR_EACH (const char *const, note, model->notes) {
        weir_finding warning = WEIR_BLANK_FINDING("assumption");
        warning.warning = true;
        warning.summary = *note;
        WEIR_TRY(weir_findings_add(arena, &findings, &warning));
    }
    weir_job *job = model->job;
    weir_plan *plan = model->plan;
    model->job = NULL;
    model->plan = NULL;
    WEIR_TRY(weir_trace_of_graph(job, plan, &findings, out));
    weir_error *error = reason ? weir_trace_set_note(*out, "no_plan", reason) : NULL;
    if (error)
        weir_trace_close(*out);
    return error;
}

static weir_error *describe_foreign(weir_import *foreign, weir_trace *trace) {
    WEIR_EACH (weir_job *, each, foreign->more_jobs) {
        weir_job *job = *each;
        *each = NULL;
        WEIR_TRY(weir_trace_add_job(trace, job));
    }
    WEIR_TRY(weir_trace_set_note(trace, "format", foreign->format));
    WEIR_TRY(weir_trace_set_note(trace, "summary", foreign->summary));
    return foreign->no_plan ? weir_trace_set_note(trace, "no_plan", foreign->no_plan) : NULL;
}

// It is shown as it is: nothing is compiled, and no device of this machine limits its memory.
static weir_error *inspect_foreign(weir_model *model, weir_trace **out) {
    weir_import *foreign = &model->foreign;
    if (foreign->plan)
        WEIR_TRY(foreign->check(&model->arena, foreign->plan, foreign));
    model->job = NULL;
    model->plan = NULL;
    WEIR_TRY(weir_trace_of_graph(foreign->job, foreign->plan, &foreign->findings, out));
    weir_error *error = describe_foreign(foreign, *out);
    if (error)
        weir_trace_close(*out);
    return error;
}

static bool asks_for_another_plan(const weir_shaping *shaping) {
    return shaping->device || shaping->ranks || weir_shaping_changes_job(shaping) ||
           shaping->shapes.count > 0 || shaping->slots.count > 0 || shaping->options.no_fusion ||
           shaping->options.queue_everywhere;
}

static weir_error *inspect(weir_arena *arena, const char *path, const weir_shaping *shaping,
                           weir_trace **out) {
    weir_bytes start = {0};
    bool folder = weir_is_folder(path);
    if (!folder)
        WEIR_TRY(weir_document_sniff(arena, path, &start));
    if (weir_trace_recognize(start) && !asks_for_another_plan(shaping))
        return weir_trace_open(path, out);
    if (folder || weir_flight_recognize(start))
        return weir_flight_open(path, out);
    weir_model *model = NULL;
    WEIR_TRY(weir_model_open(path, shaping, WEIR_WITHOUT_WEIGHTS, &model));
    weir_error *error = model->foreign.format ? inspect_foreign(model, out)
                                              : inspect_model(arena, model, shaping, out);
    weir_model_close(model);
    return error;
}

weir_error *weir_inspect(const char *path, const weir_shaping *shaping, weir_trace **out) {
    weir_arena arena = {0};
    weir_error *error = inspect(&arena, path, shaping ? shaping : &(weir_shaping){0}, out);
    weir_arena_free(&arena);
    return error;
}
