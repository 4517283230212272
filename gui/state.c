#include "gui/state.h"

#include "gui/page.h"

enum {
    LONGEST_HISTORY = 200,
    ALL_OF_A_GRAPH = WEIR_CHANGED_GRAPH | WEIR_CHANGED_PICTURE | WEIR_CHANGED_STATUS |
                     WEIR_CHANGED_PAGE | WEIR_CHANGED_VIEW | WEIR_CHANGED_SELECTION |
                     WEIR_CHANGED_CURSOR | WEIR_CHANGED_PLAYING,
};

G_DEFINE_FINAL_TYPE(WeirState, weir_state, G_TYPE_OBJECT)

weir_picture *weir_state_picture(const WeirState *state) {
    return state->graph ? state->graph->pictures[state->view] : NULL;
}

weir_replay *weir_state_replay(const WeirState *state) {
    return state->graph ? state->graph->replay : NULL;
}

static bool is_at_finding(const WeirState *state) {
    return state->finding &&
           weir_finding_graph(state->document->contents, state->finding) == state->graph_index &&
           weir_finding_is_current(state->finding, state->graph->replay);
}

static void update_overlays(WeirState *state) {
    weir_replay *replay = weir_state_replay(state);
    for (int view = 0; state->graph && view < WEIR_VIEW_COUNT; view++) {
        weir_picture *picture = state->graph->pictures[view];
        if (!picture)
            continue;
        weir_overlay_mark(&picture->overlay, is_at_finding(state) ? state->finding : NULL);
        if (replay)
            weir_overlay_show_state(&picture->overlay, weir_replay_machine(replay),
                                    weir_replay_where(replay).step);
    }
}

static bool is_same_choice(const weir_place *a, const weir_place *b) {
    return a->graph == b->graph && a->page == b->page && a->selection.item == b->selection.item &&
           a->selection.wire == b->selection.wire && a->focus.rank == b->focus.rank &&
           a->focus.sequence == b->focus.sequence;
}

static void update_history(WeirState *state, guint changes) {
    weir_place left = state->here;
    state->here = weir_state_place(state);
    if (changes & WEIR_CHANGED_DOCUMENT) {
        g_array_set_size(state->past, 0);
    } else if (state->retracing || is_same_choice(&left, &state->here)) {
        return;
    } else {
        if (state->past->len == LONGEST_HISTORY)
            g_array_remove_index(state->past, 0);
        g_array_append_val(state->past, left);
    }
    g_array_set_size(state->future, 0);
}

void weir_state_retrace(WeirState *state, bool forwards) {
    GArray *from = forwards ? state->future : state->past;
    if (from->len == 0)
        return;
    weir_place place = g_array_index(from, weir_place, from->len - 1);
    g_array_set_size(from, from->len - 1);
    g_array_append_val(forwards ? state->past : state->future, state->here);
    state->retracing = true;
    weir_state_return_to(state, &place);
    state->retracing = false;
}

void weir_state_announce(WeirState *state, guint changes) {
    if (changes & (WEIR_CHANGED_CURSOR | WEIR_CHANGED_PICTURE))
        update_overlays(state);
    if (changes & WEIR_CHANGED_PICTURE)
        weir_state_mark_breakpoints(state);
    weir_state_update_lens(state, changes);
    update_history(state, changes);
    g_signal_emit_by_name(state, "changed", changes);
}

bool weir_state_report(WeirState *state, weir_error *error) {
    if (!error)
        return true;
    g_clear_handle_id(&state->player, g_source_remove);
    g_signal_emit_by_name(state, "failed", weir_error_message(error));
    weir_error_free(error);
    return false;
}

void weir_state_remark(WeirState *state, const char *format, ...) {
    va_list values;
    va_start(values, format);
    g_autofree char *remark = g_strdup_vprintf(format, values);
    va_end(values);
    g_signal_emit_by_name(state, "failed", remark);
}

const char *weir_state_keep(WeirState *state, const char *text) {
    return text ? g_string_chunk_insert_const(state->strings, text) : NULL;
}

static void enter_graph(WeirState *state, int32_t index) {
    g_clear_handle_id(&state->player, g_source_remove);
    weir_cancel(&state->narrowing);
    weir_cancel(&state->seeking);
    weir_state_stay(state);
    bool exists = state->document && index < state->document->graph_count;
    weir_document_graph *graph = exists ? &state->document->graphs[index] : NULL;
    if (graph != state->graph) {
        g_array_set_size(state->breakpoints, 0);
        state->only_rank = -1;
    }
    state->graph = graph;
    state->graph_index = index;
    state->toggled = WEIR_NONE;
    state->focus = WEIR_NO_FOCUS;
    for (int view = 0; view < WEIR_VIEW_COUNT; view++)
        state->selection[view] = WEIR_NO_PICK;
}

static guint enter_finding(WeirState *state, const weir_finding *finding) {
    const weir_trace_contents *contents = state->document->contents;
    int32_t index = weir_finding_graph(contents, finding), left = state->graph_index;
    enter_graph(state, index);
    state->finding = finding;
    state->focus.rank = weir_foremost_culprit(finding);
    state->focus.group = weir_state_keep(state, finding->group);
    state->focus.sequence = finding->sequence;
    if (state->graph)
        state->view = weir_finding_view(&contents->graphs.at[index], finding);
    state->page = weir_page_for(state);
    if (!state->graph)
        return WEIR_CHANGED_FINDING | WEIR_CHANGED_PAGE | WEIR_CHANGED_SELECTION |
               WEIR_SHOW_SELECTION;
    if (state->graph->replay)
        weir_state_travel(state, (weir_moment){weir_finding_moment(finding), INT32_MAX},
                          WEIR_CHANGED_FINDING | WEIR_SHOW_SELECTION);
    for (int view = 0; view < WEIR_VIEW_COUNT; view++) {
        weir_picture *picture = state->graph->pictures[view];
        if (picture) {
            weir_overlay_mark(&picture->overlay, finding);
            weir_overlay_reveal(&picture->overlay, picture->open);
            state->selection[view] = picture->overlay.subject;
        }
    }
    return WEIR_CHANGED_FINDING | WEIR_CHANGED_FOLDS | WEIR_SHOW_SELECTION |
           (index == left ? ALL_OF_A_GRAPH & ~(WEIR_CHANGED_GRAPH | WEIR_CHANGED_PICTURE)
                          : ALL_OF_A_GRAPH);
}

void weir_state_set_document(WeirState *state, weir_document *document) {
    weir_document *before = state->document;
    state->document = document ? weir_document_ref(document) : NULL;
    state->finding = NULL;
    weir_cancel(&state->catching_up);
    state->view = WEIR_VIEW_JOB;
    enter_graph(state, 0);
    state->page = weir_page_for(state);
    state->shows_critical_path = false;
    state->lens =
        state->graph ? state->graph->pictures[WEIR_VIEW_JOB]->overlay.lens.kind : WEIR_LENS_KIND;
    if (document && weir_document_fault(document))
        enter_finding(state, &document->findings.at[0]);
    weir_state_announce(state, WEIR_CHANGED_DOCUMENT | WEIR_CHANGED_FINDING | ALL_OF_A_GRAPH);
    g_clear_pointer(&before, weir_document_unref);
}

void weir_state_set_graph(WeirState *state, int32_t index) {
    if (!state->document || index == state->graph_index || index < 0 ||
        index >= state->document->contents->graphs.count)
        return;
    enter_graph(state, index);
    weir_state_announce(state, ALL_OF_A_GRAPH);
}

void weir_state_show_finding(WeirState *state, int32_t index) {
    if (state->document && index >= 0 && index < state->document->findings.count)
        weir_state_announce(state, enter_finding(state, &state->document->findings.at[index]));
}

static void weir_state_dispose(GObject *object) {
    g_signal_handlers_destroy(object);
    weir_state_close(WEIR_STATE(object));
    G_OBJECT_CLASS(weir_state_parent_class)->dispose(object);
}

static void weir_state_finalize(GObject *object) {
    WeirState *state = WEIR_STATE(object);
    g_array_unref(state->past);
    g_array_unref(state->future);
    g_array_unref(state->breakpoints);
    g_atomic_rc_box_release(state->progress);
    g_string_chunk_free(state->strings);
    G_OBJECT_CLASS(weir_state_parent_class)->finalize(object);
}

static void weir_state_class_init(WeirStateClass *klass) {
    G_OBJECT_CLASS(klass)->dispose = weir_state_dispose;
    G_OBJECT_CLASS(klass)->finalize = weir_state_finalize;
    g_signal_new("changed", WEIR_TYPE_STATE, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 1,
                 G_TYPE_UINT);
    g_signal_new("failed", WEIR_TYPE_STATE, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 1,
                 G_TYPE_STRING);
    g_signal_new("activity", WEIR_TYPE_STATE, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE,
                 0);
}

static void weir_state_init(WeirState *self) {
    self->strings = g_string_chunk_new(256);
    self->past = g_array_new(FALSE, FALSE, sizeof(weir_place));
    self->future = g_array_new(FALSE, FALSE, sizeof(weir_place));
    self->breakpoints = g_array_new(FALSE, FALSE, sizeof(weir_breakpoint));
    self->progress = g_atomic_rc_box_new0(const char *);
    self->only_rank = -1;
    enter_graph(self, 0);
}
