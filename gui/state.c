#include "gui/state.h"

enum {
    // Playing takes about PLAY_STEP_MS for a step, within these limits for one event.
    PLAY_STEP_MS = 8000,
    FASTEST_TICK_MS = 40,
    SLOWEST_TICK_MS = 300,
    ALL_OF_A_GRAPH = WEIR_CHANGED_GRAPH | WEIR_CHANGED_VIEW | WEIR_CHANGED_SELECTION |
                     WEIR_CHANGED_CURSOR | WEIR_CHANGED_PLAYING,
};

G_DEFINE_FINAL_TYPE(WeirState, weir_state, G_TYPE_OBJECT)

weir_picture *weir_state_picture(const WeirState *state) {
    return state->graph ? state->graph->pictures[state->view] : NULL;
}

weir_replay *weir_state_replay(const WeirState *state) {
    return state->graph ? state->graph->replay : NULL;
}

const weir_replay_event *weir_state_event(const WeirState *state) {
    if (!weir_state_replay(state))
        return NULL;
    weir_replay_position at = weir_replay_where(state->graph->replay);
    return at.applied > 0 ? &at.events[at.applied - 1] : NULL;
}

bool weir_state_can_move(const WeirState *state, bool forwards) {
    weir_replay *replay = weir_state_replay(state);
    if (!replay)
        return false;
    weir_replay_position at = weir_replay_where(replay);
    return forwards ? at.applied < at.event_count || at.step + 1 < weir_replay_steps(replay)
                    : at.applied > 0 || at.step > 0;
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
        if (replay)
            weir_overlay_show_state(&picture->overlay, weir_replay_machine(replay),
                                    weir_replay_where(replay).step);
        weir_overlay_mark(&picture->overlay, is_at_finding(state) ? state->finding : NULL);
    }
}

static void announce(WeirState *state, guint changes) {
    if (changes & WEIR_CHANGED_CURSOR)
        update_overlays(state);
    g_signal_emit_by_name(state, "changed", changes);
}

static void report(WeirState *state, weir_error *error) {
    if (!error)
        return;
    g_clear_handle_id(&state->player, g_source_remove);
    g_signal_emit_by_name(state, "failed", weir_error_message(error));
    weir_error_free(error);
}

static void enter_graph(WeirState *state, int32_t index) {
    g_clear_handle_id(&state->player, g_source_remove);
    bool exists = state->document && index < state->document->contents->graphs.count;
    state->graph = exists ? &state->document->graphs[index] : NULL;
    state->graph_index = index;
    state->toggled = WEIR_NONE;
    for (int view = 0; view < WEIR_VIEW_COUNT; view++)
        state->selection[view] = WEIR_NO_PICK;
}

static guint enter_finding(WeirState *state, const weir_finding *finding) {
    const weir_trace_contents *contents = state->document->contents;
    int32_t index = weir_finding_graph(contents, finding), left = state->graph_index;
    enter_graph(state, index);
    state->finding = finding;
    if (!state->graph)
        return WEIR_CHANGED_FINDING;
    state->view = weir_finding_view(&contents->graphs.at[index], finding);
    if (state->graph->replay)
        report(state,
               weir_replay_seek(state->graph->replay, weir_finding_moment(finding), INT32_MAX));
    update_overlays(state);
    for (int view = 0; view < WEIR_VIEW_COUNT; view++) {
        weir_picture *picture = state->graph->pictures[view];
        if (picture) {
            weir_overlay_reveal(&picture->overlay, picture->open);
            state->selection[view] = picture->overlay.subject;
        }
    }
    return WEIR_CHANGED_FINDING | WEIR_CHANGED_FOLDS | WEIR_SHOW_SELECTION |
           (index == left ? ALL_OF_A_GRAPH & ~WEIR_CHANGED_GRAPH : ALL_OF_A_GRAPH);
}

void weir_state_set_document(WeirState *state, weir_document *document) {
    weir_document *before = state->document;
    state->document = document ? weir_document_ref(document) : NULL;
    state->finding = NULL;
    state->view = WEIR_VIEW_JOB;
    enter_graph(state, 0);
    if (document && document->findings.count > 0 && !document->findings.at[0].warning)
        enter_finding(state, &document->findings.at[0]);
    announce(state, WEIR_CHANGED_DOCUMENT | WEIR_CHANGED_FINDING | ALL_OF_A_GRAPH);
    g_clear_pointer(&before, weir_document_unref);
}

void weir_state_set_graph(WeirState *state, int32_t index) {
    if (!state->document || index == state->graph_index || index < 0 ||
        index >= state->document->contents->graphs.count)
        return;
    enter_graph(state, index);
    announce(state, ALL_OF_A_GRAPH);
}

void weir_state_show_finding(WeirState *state, int32_t index) {
    if (state->document && index >= 0 && index < state->document->findings.count)
        announce(state, enter_finding(state, &state->document->findings.at[index]));
}

void weir_state_set_view(WeirState *state, weir_view view) {
    if (view == state->view)
        return;
    state->view = view;
    state->toggled = WEIR_NONE;
    announce(state, WEIR_CHANGED_VIEW | WEIR_CHANGED_SELECTION);
}

void weir_state_select(WeirState *state, weir_pick pick) {
    state->selection[state->view] = pick;
    announce(state, WEIR_CHANGED_SELECTION);
}

void weir_state_go_to(WeirState *state, weir_view view, weir_pick pick) {
    weir_picture *picture = state->graph ? state->graph->pictures[view] : NULL;
    if (!picture || pick.item >= picture->fold.items.count ||
        pick.wire >= picture->diagram.wires.count)
        return;
    guint changes = WEIR_CHANGED_SELECTION | WEIR_SHOW_SELECTION;
    weir_id item =
        pick.wire == WEIR_NONE ? pick.item : weir_wire_owner(&picture->diagram, pick.wire);
    if (item >= 0 && item < picture->diagram.nodes.count)
        item = picture->diagram.nodes.at[item].host;
    if (item >= 0 && weir_fold_reveal(&picture->fold, item, picture->open))
        changes |= WEIR_CHANGED_FOLDS;
    if (view != state->view)
        changes |= WEIR_CHANGED_VIEW;
    state->view = view;
    state->toggled = WEIR_NONE;
    state->selection[view] = pick;
    announce(state, changes);
}

static weir_pick twin_in_plan(const weir_plan *plan, const weir_diagram *job, weir_pick pick) {
    if (pick.wire == WEIR_NONE)
        return (weir_pick){weir_task_of_node(plan, pick.item), WEIR_NONE};
    for (weir_id id = 0; id < plan->registers.count; id++)
        if (plan->registers.at[id].value == pick.wire &&
            weir_register_is_operand(&plan->registers.at[id]))
            return (weir_pick){WEIR_NONE, id};
    // It was fused away.
    return (weir_pick){weir_task_of_node(plan, weir_wire_owner(job, pick.wire)), WEIR_NONE};
}

static weir_pick twin_in_job(const weir_plan *plan, weir_pick pick) {
    if (pick.wire != WEIR_NONE)
        return (weir_pick){WEIR_NONE, plan->registers.at[pick.wire].value};
    const weir_ids *nodes = &plan->tasks.at[pick.item].nodes;
    return (weir_pick){nodes->count > 0 ? nodes->at[0] : WEIR_NONE, WEIR_NONE};
}

void weir_state_go_to_twin(WeirState *state) {
    const weir_picture *picture = weir_state_picture(state);
    weir_pick pick = state->selection[state->view];
    if (!picture || !state->graph->plan)
        return;
    while (pick.item >= picture->diagram.nodes.count &&
           picture->fold.items.at[pick.item].children.count > 0)
        pick.item = picture->fold.items.at[pick.item].children.at[0];
    weir_view other = state->view == WEIR_VIEW_JOB ? WEIR_VIEW_PLAN : WEIR_VIEW_JOB;
    if (pick.wire == WEIR_NONE &&
        (pick.item == WEIR_NONE || pick.item >= picture->diagram.nodes.count))
        weir_state_set_view(state, other);
    else if (other == WEIR_VIEW_PLAN)
        weir_state_go_to(state, other, twin_in_plan(state->graph->plan, &picture->diagram, pick));
    else
        weir_state_go_to(state, other, twin_in_job(state->graph->plan, pick));
}

void weir_state_set_open(WeirState *state, weir_id group, bool open) {
    weir_picture *picture = weir_state_picture(state);
    if (!picture || group < picture->diagram.nodes.count || group == picture->fold.root ||
        picture->open[group] == open)
        return;
    picture->open[group] = open;
    state->toggled = group;
    announce(state, WEIR_CHANGED_FOLDS);
}

void weir_state_open_level(WeirState *state, bool open) {
    weir_picture *picture = weir_state_picture(state);
    if (!picture)
        return;
    const weir_fold *fold = &picture->fold;
    int32_t level = open ? INT32_MAX : 1;
    WEIR_EACH (const weir_id, id, fold->order) {
        const weir_item *item = &fold->items.at[*id];
        if (*id == fold->root || item->kind == WEIR_ITEM_NODE)
            continue;
        // What is inside a closed group counts as closed.
        picture->open[*id] &= picture->open[item->parent];
        if (picture->open[*id] != open)
            level = open ? MIN(level, item->depth) : MAX(level, item->depth);
    }
    WEIR_EACH (const weir_id, id, fold->order)
        if (fold->items.at[*id].kind != WEIR_ITEM_NODE && fold->items.at[*id].depth == level)
            picture->open[*id] = open;
    state->toggled = WEIR_NONE;
    announce(state, WEIR_CHANGED_FOLDS);
}

void weir_state_seek(WeirState *state, int64_t step, int32_t applied) {
    if (!weir_state_replay(state))
        return;
    report(state, weir_replay_seek(state->graph->replay, step, applied));
    announce(state, WEIR_CHANGED_CURSOR | WEIR_CHANGED_PLAYING);
}

void weir_state_move_by_event(WeirState *state, bool forwards) {
    bool moved = false;
    if (!weir_state_replay(state))
        return;
    report(state,
           (forwards ? weir_replay_forward : weir_replay_backward)(state->graph->replay, &moved));
    announce(state, WEIR_CHANGED_CURSOR | WEIR_CHANGED_PLAYING | WEIR_SHOW_EVENT);
}

// Like a player's skip buttons: back to the start of this step, and only then to the one before.
void weir_state_move_by_step(WeirState *state, bool forwards) {
    if (!weir_state_replay(state))
        return;
    weir_replay_position at = weir_replay_where(state->graph->replay);
    if (!forwards)
        weir_state_seek(state, at.applied > 0 ? at.step : at.step - 1, 0);
    else if (at.step + 1 < weir_replay_steps(state->graph->replay))
        weir_state_seek(state, at.step + 1, 0);
    else
        weir_state_seek(state, at.step, INT32_MAX);
}

static gboolean play_on(gpointer data) {
    WeirState *state = data;
    weir_state_move_by_event(state, true);
    if (!weir_state_can_move(state, true))
        weir_state_set_playing(state, false);
    return G_SOURCE_CONTINUE;
}

void weir_state_set_playing(WeirState *state, bool playing) {
    g_clear_handle_id(&state->player, g_source_remove);
    if (playing && weir_state_replay(state)) {
        if (!weir_state_can_move(state, true))
            weir_state_seek(state, 0, 0);
        int32_t tick = PLAY_STEP_MS / (2 * state->graph->plan->tasks.count + 1);
        // Below redrawing, so that a slow display is never starved.
        state->player = g_timeout_add_full(G_PRIORITY_DEFAULT_IDLE,
                                           (guint)CLAMP(tick, FASTEST_TICK_MS, SLOWEST_TICK_MS),
                                           play_on, state, NULL);
    }
    announce(state, WEIR_CHANGED_PLAYING);
}

static void weir_state_finalize(GObject *object) {
    WeirState *state = WEIR_STATE(object);
    g_clear_handle_id(&state->player, g_source_remove);
    g_clear_pointer(&state->document, weir_document_unref);
    G_OBJECT_CLASS(weir_state_parent_class)->finalize(object);
}

static void weir_state_class_init(WeirStateClass *klass) {
    G_OBJECT_CLASS(klass)->finalize = weir_state_finalize;
    g_signal_new("changed", WEIR_TYPE_STATE, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 1,
                 G_TYPE_UINT);
    g_signal_new("failed", WEIR_TYPE_STATE, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 1,
                 G_TYPE_STRING);
}

static void weir_state_init(WeirState *self) {
    enter_graph(self, 0);
}
