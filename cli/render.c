#include "cli/commands.h"

#ifndef WEIR_HAS_PICTURES

weir_error *weir_render_command(weir_args *args, int *status) {
    (void)args, (void)status;
    return weir_fail(WEIR_UNSUPPORTED,
                     "this build cannot draw: it was made with -Dpictures=disabled, or without "
                     "cairo and Pango (on Debian and Ubuntu, libpango1.0-dev)");
}

#else

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/inspect.h"
#include "cli/report.h"
#include "viz/export.h"
#include "viz/picture.h"
#include "viz/ranks/figure.h"
#include "viz/report/report.h"
#include "viz/timeline/figure.h"

// After those of a graph.
enum {
    TIMELINE = WEIR_VIEW_COUNT,
    RANKS,
};

typedef struct {
    weir_args *args;
    int32_t view; // or -1 to choose
    int32_t dark;
    int32_t depth; // or -1 to choose

    weir_trace *trace;
    int32_t graph;
    const weir_finding *finding; // the first about the graph, or NULL
    weir_picture *picture;
    const char *title;
    weir_replay *replay;
    weir_arranger arranger;
    weir_drawing *drawing;
} rendering;

// The place of the text among the words, which end with NULL. With no text it leaves `out` alone.
static weir_error *one_of(const char *flag, const char *text, const char *const *words,
                          const char *choices, int32_t *out) {
    for (int32_t i = 0; text && words[i]; i++)
        if (strcmp(text, words[i]) == 0) {
            *out = i;
            return NULL;
        }
    return text ? weir_fail(WEIR_INVALID, "%s: \"%s\" is %s", flag, text, choices) : NULL;
}

static weir_error *read_flags(rendering *work) {
    const weir_args *args = work->args;
    if (!weir_is_report_path(args->output))
        WEIR_TRY(weir_wrap(weir_export_check(args->output), "unless it is a report (.html)"));
    WEIR_TRY(one_of("--graph", args->graph,
                    (const char *[]){"job", "plan", "timeline", "ranks", NULL},
                    "not job, plan, timeline or ranks", &work->view));
    WEIR_TRY(one_of("--theme", args->theme, (const char *[]){"light", "dark", NULL},
                    "neither light nor dark", &work->dark));
    if (args->event >= 0 && args->step < 0)
        return weir_fail(WEIR_INVALID, "--event needs --step");
    if (!args->depth)
        return NULL;
    char *end = "";
    long depth = strcmp(args->depth, "all") == 0 ? INT32_MAX : strtol(args->depth, &end, 10);
    if (*end || depth < 0)
        return weir_fail(WEIR_INVALID, "--depth: \"%s\" is neither a whole number nor all",
                         args->depth);
    work->depth = depth < INT32_MAX ? (int32_t)depth : INT32_MAX;
    return NULL;
}

static weir_error *find_graph(rendering *work, const weir_trace_contents *contents) {
    weir_text names = {0};
    for (work->graph = 0; work->graph < contents->graphs.count; work->graph++) {
        const char *name = contents->graphs.at[work->graph].job->name;
        if (strcmp(name, work->args->name) == 0)
            break;
        weir_text_printf(&names, "%s%s", names.length ? ", " : "", name);
    }
    const char *list = weir_text_finish(&names, &work->args->arena);
    WEIR_NEED(list);
    if (work->graph < contents->graphs.count)
        return NULL;
    return weir_fail(WEIR_INVALID, "there is no graph \"%s\", only %s", work->args->name, list);
}

static weir_error *make_picture(rendering *work, const weir_findings *findings) {
    const weir_trace_contents *contents = weir_trace_describe(work->trace);
    if (contents->graphs.count == 0)
        return weir_fail(WEIR_UNSUPPORTED, "%s has no graph to draw", work->args->path);
    if (work->args->name)
        WEIR_TRY(find_graph(work, contents));
    else if (findings->count > 0)
        work->graph = weir_finding_graph(contents, &findings->at[0]);
    WEIR_EACH (const weir_finding, finding, *findings)
        if (!work->finding && weir_finding_graph(contents, finding) == work->graph)
            work->finding = finding;
    const weir_trace_graph *graph = &contents->graphs.at[work->graph];
    if (work->view < 0)
        work->view =
            (int32_t)(work->finding ? weir_finding_view(graph, work->finding) : WEIR_VIEW_JOB);
    if (work->view == WEIR_VIEW_PLAN && !graph->plan) {
        const char *reason = weir_trace_note(work->trace, "no_plan");
        return weir_fail(WEIR_UNSUPPORTED, "there is no plan to draw: %s",
                         reason ? reason : "the job was not compiled");
    }
    WEIR_NEED(work->title = weir_arena_printf(&work->args->arena, "%s · %s", graph->job->name,
                                              work->view == WEIR_VIEW_PLAN ? "plan" : "job"));
    return weir_picture_create(&work->args->arena, graph, (weir_view)work->view, &work->picture);
}

static weir_error *seek_moment(rendering *work) {
    weir_args *args = work->args;
    bool was_run = weir_graph_was_run(weir_trace_describe(work->trace), work->graph);
    if (args->step >= 0 && !was_run)
        return weir_fail(WEIR_INVALID, "--step needs a run, and %s holds none", args->path);
    if (!was_run || (args->step < 0 && !work->finding))
        return NULL;
    WEIR_TRY(weir_replay_open(work->trace, work->graph, &work->replay));
    if (args->step >= weir_replay_steps(work->replay))
        return weir_fail(WEIR_INVALID, "--step: the last step is %" PRId64,
                         weir_replay_steps(work->replay) - 1);
    WEIR_TRY(weir_replay_seek(
        work->replay, args->step >= 0 ? args->step : weir_finding_moment(work->finding),
        args->event < 0 || args->event > INT32_MAX ? INT32_MAX : (int32_t)args->event));
    weir_replay_position at = weir_replay_where(work->replay);
    if (args->event > at.event_count)
        return weir_fail(WEIR_INVALID, "--event: step %" PRId64 " has %d events", at.step,
                         at.event_count);
    weir_label event = weir_label_printf(", event %d of %d", at.applied, at.event_count);
    WEIR_NEED(work->title = weir_arena_printf(&args->arena, "%s · step %" PRId64 "%s", work->title,
                                              at.step, at.event_count ? event.chars : ""));
    return NULL;
}

static weir_error *render_graph(rendering *work, const weir_findings *findings) {
    weir_args *args = work->args;
    WEIR_TRY(make_picture(work, findings));
    WEIR_TRY(seek_moment(work));
    weir_picture *picture = work->picture;
    if (work->finding && weir_finding_is_current(work->finding, work->replay))
        weir_overlay_mark(&picture->overlay, work->finding);
    if (work->replay)
        weir_overlay_show_state(&picture->overlay, weir_replay_machine(work->replay),
                                weir_replay_where(work->replay).step);
    if (work->depth < 0)
        weir_overlay_reveal(&picture->overlay, picture->open);
    else
        weir_fold_open_to(&picture->fold, work->depth, picture->open);
    WEIR_TRY(weir_drawing_create(&picture->fold, picture->open, &work->arranger, &work->drawing));
    if (work->drawing->trouble)
        weir_say(stderr, "weir: using a simpler layout: %s\n", work->drawing->trouble);
    return weir_export(&(weir_export_params){work->drawing, &picture->overlay,
                                             weir_palette_of(work->dark), work->title},
                       args->output);
}

static weir_error *render_run(rendering *work, const weir_findings *findings) {
    weir_args *args = work->args;
    const weir_trace_contents *contents = weir_trace_describe(work->trace);
    if (args->name)
        WEIR_TRY(find_graph(work, contents));
    else if (findings->count > 0)
        work->graph = weir_finding_graph(contents, &findings->at[0]);
    if (args->step >= 0 && (contents->graphs.count == 0 ||
                            args->step >= contents->graphs.at[work->graph].steps_begun ||
                            args->step < contents->graphs.at[work->graph].first_step))
        return weir_fail(WEIR_INVALID, "--step: %s has no step %" PRId64, args->path, args->step);
    weir_figure style = {.title = weir_path_name(args->path),
                         .finding = findings->count > 0 ? &findings->at[0] : NULL,
                         .palette = weir_palette_of(work->dark)};
    weir_text bytes = {0};
    return weir_write_and_free(
        work->view == RANKS
            ? weir_ranks_render_step(work->trace, findings, args->step, style, args->output, &bytes)
            : weir_timeline_render_step(work->trace, work->graph, args->step, style, args->output,
                                        &bytes),
        &bytes, args->output);
}

static weir_error *render(rendering *work, int *status) {
    weir_args *args = work->args;
    weir_diagnosis diagnosis = {0};
    WEIR_TRY(read_flags(work));
    WEIR_TRY(weir_inspect(args->path, &args->shaping, &work->trace));
    WEIR_TRY(weir_diagnose(work->trace, &args->arena, &diagnosis));
    if (work->view < 0 && weir_trace_is_imported(work->trace))
        work->view = RANKS;
    if (work->view < 0 && weir_is_schedule(work->trace))
        work->view = TIMELINE;
    weir_findings all = {diagnosis.findings.at, diagnosis.findings.count};
    WEIR_EACH (const weir_finding, warning, diagnosis.warnings)
        WEIR_PUSH(&args->arena, all, *warning);
    if (weir_is_report_path(args->output))
        WEIR_TRY(
            weir_report_write(work->trace, &(weir_report_params){args->path, all}, args->output));
    else
        WEIR_TRY(work->view >= TIMELINE ? render_run(work, &all)
                                        : render_graph(work, &diagnosis.findings));
    WEIR_EACH (const weir_finding, finding, diagnosis.findings) {
        weir_say(stderr, "weir: %s: %s\n", finding->kind, finding->summary);
        *status = WEIR_EXIT_FINDING;
    }
    return NULL;
}

weir_error *weir_render_command(weir_args *args, int *status) {
    rendering work = {.args = args, .view = -1, .depth = -1};
    weir_error *error = render(&work, status);
    weir_drawing_destroy(work.drawing);
    weir_arranger_free(&work.arranger);
    if (work.replay)
        weir_replay_close(work.replay);
    if (work.trace)
        weir_trace_close(work.trace);
    return error;
}

#endif
