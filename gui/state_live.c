// Breakpoints, and running up to them: in a recording, or in a child process.
#include "gui/state.h"

#include <glib-unix.h>
#include <inttypes.h>

static weir_breakpoints breakpoints_of(const WeirState *state) {
    return (weir_breakpoints){(weir_breakpoint *)(void *)state->breakpoints->data,
                              (int32_t)state->breakpoints->len};
}

static int32_t find_breakpoint(const WeirState *state, weir_breakpoint wanted) {
    weir_breakpoints list = breakpoints_of(state);
    for (int32_t i = 0; i < list.count; i++)
        if (list.at[i].kind == wanted.kind && list.at[i].node == wanted.node &&
            list.at[i].task == wanted.task)
            return i;
    return WEIR_NONE;
}

bool weir_state_has_breakpoint(const WeirState *state, weir_breakpoint breakpoint) {
    return find_breakpoint(state, breakpoint) != WEIR_NONE;
}

bool weir_state_breakpoint_here(const WeirState *state, weir_breakpoint *out) {
    const weir_picture *picture = weir_state_picture(state);
    weir_id item = state->selection[state->view].item;
    *out = WEIR_BREAK_ANYWHERE(WEIR_BREAK_BEFORE);
    *(state->view == WEIR_VIEW_JOB ? &out->node : &out->task) = item;
    return picture && state->graph->plan && item != WEIR_NONE &&
           item < picture->diagram.nodes.count &&
           picture->diagram.nodes.at[item].look != WEIR_LOOK_VARIABLE;
}

static void mark(weir_picture *picture, weir_id item) {
    for (; item != WEIR_NONE; item = picture->fold.items.at[item].parent)
        picture->overlay.breakpoints[item] = true;
}

void weir_state_mark_breakpoints(WeirState *state) {
    if (!state->graph || !state->graph->plan)
        return;
    weir_picture *job = state->graph->pictures[WEIR_VIEW_JOB];
    weir_picture *plan = state->graph->pictures[WEIR_VIEW_PLAN];
    memset(job->overlay.breakpoints, 0, (size_t)job->fold.items.count);
    memset(plan->overlay.breakpoints, 0, (size_t)plan->fold.items.count);
    weir_breakpoints list = breakpoints_of(state);
    WEIR_EACH (const weir_breakpoint, breakpoint, list)
        mark(job, breakpoint->node);
    for (weir_id id = 0; list.count > 0 && id < plan->diagram.nodes.count; id++)
        if (weir_break_before(list, state->graph->plan, id, 0, false) != WEIR_NONE)
            mark(plan, id);
}

void weir_state_toggle_breakpoint(WeirState *state, weir_breakpoint breakpoint) {
    int32_t index = find_breakpoint(state, breakpoint);
    if (index == WEIR_NONE)
        g_array_append_val(state->breakpoints, breakpoint);
    else
        g_array_remove_index(state->breakpoints, (guint)index);
    weir_state_mark_breakpoints(state);
    weir_state_announce(state, WEIR_CHANGED_STATUS);
}

bool weir_state_can_shape(const WeirState *state) {
    return state->graph && state->document->contents->status == WEIR_RUN_NONE &&
           !state->document->format;
}

static gboolean on_child_ready(G_GNUC_UNUSED int descriptor, G_GNUC_UNUSED GIOCondition condition,
                               gpointer data) {
    WeirState *state = data;
    // A paused child says nothing, so it has died; asking it to go on finds out how.
    weir_live_step(state->live);
    state->live_state = *weir_live_await(state->live, 0);
    if (state->live_state.phase == WEIR_LIVE_RUNNING)
        return G_SOURCE_CONTINUE;
    bool goes_on = state->live_state.phase == WEIR_LIVE_PAUSED;
    if (!goes_on)
        state->live_watch = 0;
    if (state->live_trace_is_open) {
        weir_state_catch_up(state);
    } else if (state->live_state.phase == WEIR_LIVE_PAUSED) {
        state->live_trace_is_open = true;
        weir_state_load(state, weir_live_trace(state->live), NULL);
    } else {
        const char *report = state->live_state.report;
        weir_state_remark(state, "the run did not start: %s", report ? report : "it ended at once");
        weir_state_end_live(state, false);
    }
    weir_state_announce(state, WEIR_CHANGED_STATUS);
    return goes_on;
}

static void await_child(WeirState *state) {
    state->live_state.phase = WEIR_LIVE_RUNNING;
    weir_state_set_following(state, true);
}

WEIR_PRINTF(3, 4)
static void add_flag(GStrvBuilder *builder, const char *flag, const char *format, ...) {
    va_list values;
    va_start(values, format);
    g_autofree char *value = g_strdup_vprintf(format, values);
    va_end(values);
    g_strv_builder_add_many(builder, flag, value, NULL);
}

// What `weir run` is given for the choices that the window offers. A plan that the check rejects is
// run all the same, since watching it get stuck is what the window is for.
static GStrv run_arguments(const char *path, const weir_shaping *shaping, int64_t steps) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    char rate[G_ASCII_DTOSTR_BUF_SIZE];
    g_strv_builder_add_many(builder, absolute, "--no-check", NULL);
    add_flag(builder, "--steps", "%" PRId64, steps);
    WEIR_EACH (const weir_array, shape, shaping->shapes) {
        weir_label extents = {{0}};
        for (int32_t axis = 0; axis < shape->meta.ndim; axis++)
            extents = weir_label_printf("%s%s%" PRId64, extents.chars, axis ? "x" : "",
                                        shape->meta.dims[axis]);
        add_flag(builder, "--shape", "%s=%s", shape->name, extents.chars);
    }
    if (shaping->parallel) {
        add_flag(builder, "--ranks", "%d", shaping->ranks);
        add_flag(builder, "--parallel", "%s",
                 shaping->parallel == WEIR_DATA_PARALLEL ? "data" : "pipeline");
    }
    if (shaping->options.micro_batches > 1)
        add_flag(builder, "--micro-batches", "%d", shaping->options.micro_batches);
    if (shaping->train)
        g_strv_builder_add_many(
            builder, "--train", "--loss", shaping->loss == WEIR_LOSS_MSE ? "mse" : "cross-entropy",
            "--lr", g_ascii_dtostr(rate, sizeof rate, shaping->optimizer.learning_rate), NULL);
    return g_strv_builder_end(builder);
}

void weir_state_start_live(WeirState *state, int64_t steps) {
    if (state->live || !weir_state_can_shape(state))
        return;
    g_auto(GStrv) arguments = run_arguments(state->path, &state->document->shaping, steps);
    weir_live_params params = {(const char *const *)arguments};
    if (!weir_state_report(state, weir_live_start(&params, &state->live)))
        return;
    state->live_watch =
        g_unix_fd_add(weir_live_descriptor(state->live), G_IO_IN | G_IO_HUP, on_child_ready, state);
    state->job = weir_document_ref(state->document);
    await_child(state);
}

void weir_state_end_live(WeirState *state, bool reopen) {
    g_clear_handle_id(&state->live_watch, g_source_remove);
    weir_cancel(&state->catching_up);
    g_clear_pointer(&state->live, weir_live_close);
    state->live_trace_is_open = state->catch_up_again = false;
    state->live_state = (weir_live_state){0};
    if (reopen && state->job)
        weir_state_load(state, state->job->path, &state->job->shaping);
    g_clear_pointer(&state->job, weir_document_unref);
}

bool weir_state_leads_live(const WeirState *state) {
    return state->live && state->live_state.phase == WEIR_LIVE_PAUSED && weir_state_replay(state) &&
           !state->travelling && weir_state_is_at_end(state);
}

void weir_state_step_live(WeirState *state) {
    weir_live_step(state->live);
    await_child(state);
}

// The breakpoints follow it in memory.
typedef struct {
    weir_place from, to;
    bool backwards;
    const char *if_none; // what to say if no breakpoint applies; NULL goes to the end
    weir_stop stop;
    int32_t count;
    weir_breakpoint breakpoints[];
} run_request;

static weir_error *run_replay(weir_trace *trace, weir_replay *replay, run_request *asked) {
    WEIR_TRY(weir_replay_seek(replay, asked->from.step, asked->from.applied));
    WEIR_TRY(weir_replay_run_to(replay, trace, asked->from.graph,
                                (weir_breakpoints){asked->breakpoints, asked->count},
                                asked->backwards, &asked->stop));
    asked->to.step = weir_replay_where(replay).step;
    asked->to.applied = weir_replay_where(replay).applied;
    return NULL;
}

static weir_error *run_to(weir_trace *trace, G_GNUC_UNUSED weir_arena *arena, void *question,
                          G_GNUC_UNUSED GCancellable *cancellable) {
    weir_replay *replay = NULL;
    const weir_place *from = &((run_request *)question)->from;
    WEIR_TRY(weir_replay_open_at(trace, from->graph, from->step, &replay));
    weir_error *error = run_replay(trace, replay, question);
    weir_replay_close(replay);
    return error;
}

static void on_ran_to(void *asker, void *question, G_GNUC_UNUSED weir_arena *arena,
                      const weir_error *error) {
    WeirState *state = asker;
    const run_request *asked = question;
    bool stopped = !error && asked->stop.breakpoint != WEIR_NONE;
    bool runs_on = !error && !stopped && !asked->if_none && !asked->backwards;
    guint changes = WEIR_CHANGED_STATUS;
    if (error || (!stopped && asked->if_none)) {
        weir_state_remark(state, "%s", error ? weir_error_message(error) : asked->if_none);
    } else {
        if (!weir_state_travel(state, (weir_moment){asked->to.step, asked->to.applied}, 0))
            state->trip.runs_on = runs_on;
        changes |= WEIR_CHANGED_CURSOR | WEIR_CHANGED_PLAYING;
    }
    if (stopped && asked->stop.task != WEIR_NONE)
        changes |= weir_state_pick_task(state, asked->stop.task);
    weir_state_announce(state, changes);
    if (stopped && asked->if_none)
        weir_state_set_lens(state, WEIR_LENS_NON_FINITE, state->shows_critical_path);
    else if (runs_on && weir_state_leads_live(state))
        weir_state_continue(state, true);
}

static void seek_breakpoint(WeirState *state, run_request request, weir_breakpoints list) {
    size_t bytes = (size_t)list.count * sizeof *list.at;
    g_autofree run_request *question = g_malloc(sizeof request + bytes);
    *question = request;
    question->count = list.count;
    if (bytes > 0)
        memcpy(question->breakpoints, list.at, bytes);
    weir_state_set_playing(state, false);
    weir_document_query(state->document, run_to, question, sizeof request + bytes, on_ran_to, state,
                        &state->seeking);
    weir_state_announce(state, WEIR_CHANGED_STATUS);
}

void weir_state_continue(WeirState *state, bool forwards) {
    if (forwards && weir_state_leads_live(state)) {
        weir_live_continue(state->live, breakpoints_of(state));
        await_child(state);
    } else if (weir_state_replay(state)) {
        seek_breakpoint(state, (run_request){weir_state_place(state), .backwards = !forwards},
                        breakpoints_of(state));
    }
}

void weir_state_go_to_first_nan(WeirState *state) {
    if (!state->document->has_stats) {
        weir_state_remark(state, "to find a NaN, record the run with --record stats");
        return;
    }
    weir_breakpoint non_finite = WEIR_BREAK_ANYWHERE(WEIR_BREAK_NON_FINITE);
    seek_breakpoint(state,
                    (run_request){{.graph = state->graph_index},
                                  .if_none = "no tensor of this graph held a NaN or +inf"},
                    (weir_breakpoints){&non_finite, 1});
}
