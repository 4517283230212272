// Opening files, and following a trace that is still being written.
#include "gui/still.h"

enum {
    FOLLOW_MS = 500,
};

static bool is_live(const WeirState *state) {
    return state->document && state->document->contents->status == WEIR_RUN_LIVE;
}

static gboolean on_follow_timer(gpointer data) {
    WeirState *state = data;
    state->follower = 0;
    weir_state_catch_up(state);
    return G_SOURCE_REMOVE;
}

// A paused child adds nothing.
static void keep_following(WeirState *state) {
    g_clear_handle_id(&state->follower, g_source_remove);
    bool paused = state->live && state->live_state.phase == WEIR_LIVE_PAUSED;
    if (state->catch_up_again || (state->follows && is_live(state) && !paused))
        state->follower =
            g_timeout_add(state->catch_up_again ? 0 : FOLLOW_MS, on_follow_timer, state);
}

// Where the child has paused, or the firing that made it.
static void show_live_stop(WeirState *state) {
    const weir_live_state *live = &state->live_state;
    if (!state->live || live->phase != WEIR_LIVE_PAUSED || !weir_state_replay(state) ||
        state->catch_up_again)
        return;
    weir_id task = live->stop.breakpoint == WEIR_NONE ? live->task : live->stop.task;
    if (task < 0 || task >= state->graph->plan->tasks.count)
        return;
    weir_focus focus = WEIR_NO_FOCUS;
    focus.task = task;
    state->retracing = true;
    weir_state_set_focus(state, focus);
    state->retracing = false;
}

// Another shaping of a job, or its live run, stays on the page; the same graph keeps its place.
static void carry_over(WeirState *state, weir_document *document) {
    weir_place place = weir_state_place(state);
    bool at_end = weir_state_is_at_end(state);
    bool same = state->graph && place.graph < document->graph_count &&
                weir_graph_matches(state->graph, &document->contents->graphs.at[place.graph]);
    weir_lens_kind lens = state->lens;
    bool critical = state->shows_critical_path;
    g_autoptr(GArray) breakpoints = g_array_copy(state->breakpoints);
    for (int view = 0; same && view < WEIR_VIEW_COUNT; view++) {
        const weir_picture *was = state->graph->pictures[view];
        weir_picture *is = document->graphs[place.graph].pictures[view];
        if (was && was->fold.items.count == is->fold.items.count)
            memcpy(is->open, was->open, (size_t)is->fold.items.count * sizeof *is->open);
    }
    weir_state_set_document(state, document);
    if (!same) {
        place = (weir_place){0, place.page, place.view, WEIR_NO_PICK, WEIR_NO_FOCUS};
        at_end = true;
    }
    if (at_end) {
        place.step = INT64_MAX;
        place.applied = INT32_MAX;
    }
    if (!state->finding || !at_end)
        weir_state_return_to(state, &place);
    if (same) {
        g_array_append_vals(state->breakpoints, breakpoints->data, breakpoints->len);
        weir_state_mark_breakpoints(state);
        weir_state_set_lens(state, lens, critical);
    }
}

static void on_loaded(G_GNUC_UNUSED GObject *source, GAsyncResult *result, gpointer data) {
    WeirState *state = data;
    g_autoptr(GError) error = NULL;
    weir_document *document = weir_document_load_finish(result, &error);
    if (g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
        return;
    g_clear_object(&state->loading);
    if (document) {
        g_free(state->path);
        state->path = g_strdup(document->path);
        state->follows = true;
        (state->document ? carry_over : weir_state_set_document)(state, document);
        weir_document_unref(document);
        show_live_stop(state);
        keep_following(state);
    } else if (state->document) {
        weir_state_remark(state, "%s", error->message);
    } else {
        state->failure = g_strdup(error->message);
    }
    weir_state_announce(state, WEIR_CHANGED_STATUS);
}

void weir_state_load(WeirState *state, const char *path, const weir_shaping *shaping) {
    weir_cancel(&state->loading);
    g_clear_handle_id(&state->follower, g_source_remove);
    g_clear_pointer(&state->failure, g_free);
    state->loading = g_cancellable_new();
    g_atomic_pointer_set(state->progress, NULL);
    weir_document_load_shaped(path, shaping, state->progress, state->loading, on_loaded, state);
    weir_state_announce(state, WEIR_CHANGED_STATUS);
}

void weir_state_close(WeirState *state) {
    weir_cancel(&state->loading);
    g_clear_handle_id(&state->follower, g_source_remove);
    g_clear_pointer(&state->path, g_free);
    g_clear_pointer(&state->failure, g_free);
    state->catch_up_again = false;
    weir_state_end_live(state, false);
    weir_state_set_document(state, NULL);
}

void weir_state_open(WeirState *state, const char *path) {
    char *copy = g_strdup(path);
    weir_state_close(state);
    state->path = copy;
    weir_state_load(state, copy, NULL);
}

static void on_recorded(G_GNUC_UNUSED GObject *source, GAsyncResult *result, gpointer data) {
    WeirState *state = data;
    g_autoptr(GError) error = NULL;
    g_autofree char *trace = weir_sample_record_finish(result, &error);
    if (trace) {
        weir_state_open(state, trace);
    } else if (!g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED)) {
        g_clear_object(&state->loading);
        state->failure = g_strdup(error->message);
        weir_state_announce(state, WEIR_CHANGED_STATUS);
    }
}

void weir_state_open_sample(WeirState *state, const weir_sample *sample) {
    weir_state_close(state);
    state->path = g_strdup(sample->title);
    state->loading = g_cancellable_new();
    g_atomic_pointer_set(state->progress, "Running the sample");
    weir_sample_record(sample, state->loading, on_recorded, state);
    weir_state_announce(state, WEIR_CHANGED_STATUS);
}

void weir_state_reopen(WeirState *state, const weir_shaping *shaping) {
    if (state->path)
        weir_state_load(state, state->path,
                        shaping || !state->document ? shaping : &state->document->shaping);
}

typedef struct {
    weir_document *document;
    weir_place place; // where the cursor will stay, unless it is at the end
    bool at_end, changed;
} catching_up;

static weir_error *catch_up(G_GNUC_UNUSED weir_trace *trace, G_GNUC_UNUSED weir_arena *arena,
                            void *question, G_GNUC_UNUSED GCancellable *cancellable) {
    catching_up *asked = question;
    WEIR_TRY(weir_document_catch_up(asked->document, &asked->changed));
    const weir_recording *spare = &asked->document->spare;
    weir_replay *replay =
        asked->place.graph < spare->runs.count ? spare->runs.at[asked->place.graph].replay : NULL;
    return asked->changed && replay && !asked->at_end
               ? weir_replay_seek(replay, asked->place.step, asked->place.applied)
               : NULL;
}

static void turn_over(WeirState *state) {
    weir_document *document = state->document;
    weir_place place = weir_state_place(state);
    bool at_end = weir_state_is_at_end(state) && !state->travelling,
         had_fault = weir_document_fault(document);
    const weir_finding *was = state->finding; // the spare recording keeps it for now
    if (!weir_document_turn_over(document)) {
        weir_state_reopen(state, NULL);
        return;
    }
    state->finding = NULL;
    WEIR_EACH (const weir_finding, finding, document->findings)
        if (was && !state->finding && weir_same_text(finding->kind, was->kind) &&
            finding->step == was->step)
            state->finding = finding;
    if (weir_state_replay(state) && !state->travelling)
        weir_state_travel(state,
                          at_end ? (weir_moment){INT64_MAX, INT32_MAX}
                                 : (weir_moment){place.step, place.applied},
                          0);
    guint changes = WEIR_CHANGED_RECORDING | WEIR_CHANGED_CURSOR | WEIR_CHANGED_STATUS;
    if (was || document->findings.count != document->spare.findings.count ||
        document->contents->status != WEIR_RUN_LIVE)
        changes |= WEIR_CHANGED_FINDING;
    weir_state_announce(state, changes);
    if (weir_document_fault(document) && !had_fault && at_end)
        weir_state_show_finding(state, 0);
    else if (at_end)
        show_live_stop(state);
}

static void on_caught_up(void *asker, void *question, G_GNUC_UNUSED weir_arena *arena,
                         const weir_error *error) {
    WeirState *state = asker;
    if (error) {
        state->follows = state->catch_up_again = false;
        weir_state_remark(state, "cannot follow the run: %s", weir_error_message(error));
    } else if (((catching_up *)question)->changed) {
        turn_over(state);
    } else if (weir_state_is_at_end(state)) {
        show_live_stop(state);
    }
    if (state->live || error)
        weir_state_announce(state, WEIR_CHANGED_STATUS);
    if (!state->loading)
        keep_following(state);
}

// It is never cancelled while the document stays, or what it had read would not be shown.
void weir_state_catch_up(WeirState *state) {
    state->catch_up_again = state->catching_up || state->loading;
    if (state->catch_up_again || !state->document)
        return;
    g_clear_handle_id(&state->follower, g_source_remove);
    catching_up question = {state->document, weir_state_place(state), weir_state_is_at_end(state)};
    weir_document_work(state->document, catch_up, &question, sizeof question, on_caught_up, state,
                       &state->catching_up);
}

void weir_state_set_following(WeirState *state, bool follows) {
    state->follows = follows;
    keep_following(state);
    weir_state_announce(state, WEIR_CHANGED_STATUS);
}

const char *weir_state_activity(const WeirState *state) {
    return state->loading                              ? "Opening"
           : state->seeking                            ? "Searching the run"
           : state->travelling                         ? "Reading the step"
           : state->writing                            ? "Writing the file"
           : state->narrowing                          ? "Finding the ancestors"
           : state->live && !state->live_trace_is_open ? "Starting the run"
                                                       : NULL;
}

void weir_state_cancel_activity(WeirState *state) {
    if (!state->document) {
        weir_state_close(state);
        return;
    }
    if (state->live && !weir_state_replay(state))
        weir_state_end_live(state, false);
    weir_cancel(&state->loading);
    weir_cancel(&state->seeking);
    weir_cancel(&state->narrowing);
    weir_state_stay(state);
    weir_state_stop_writing(state);
    keep_following(state);
    weir_state_announce(state, WEIR_CHANGED_STATUS);
}
