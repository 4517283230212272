// What the pictures are coloured by, and narrowing one to a node's ancestors.
#include "gui/state.h"

typedef struct {
    int32_t graph;
    bool critical_path;
    weir_measures measures;
} measuring;

static void show_measures(WeirState *state) {
    for (int view = 0; state->graph && view < WEIR_VIEW_COUNT; view++)
        if (state->graph->pictures[view])
            weir_lens_show(&state->graph->pictures[view]->overlay.lens, &state->measures);
}

static weir_error *measure(weir_trace *trace, weir_arena *arena, void *question,
                           G_GNUC_UNUSED GCancellable *cancellable) {
    measuring *asked = question;
    return weir_measure(trace, arena, asked->graph, asked->critical_path, &asked->measures);
}

static void on_measured(void *asker, void *question, weir_arena *arena, const weir_error *error) {
    WeirState *state = asker;
    weir_arena_free(&state->measures_arena);
    state->measures_arena = *arena;
    *arena = (weir_arena){0};
    state->measures = ((measuring *)question)->measures;
    if (error)
        state->measures = (weir_measures){
            .kind = state->measures.kind,
            .step = state->measures.step,
            .absence = weir_arena_strdup(&state->measures_arena, weir_error_message(error))};
    show_measures(state);
    // The cursor may have moved on meanwhile.
    weir_state_announce(state, WEIR_CHANGED_LENS);
}

void weir_state_update_lens(WeirState *state, guint changes) {
    weir_replay *replay = weir_state_replay(state);
    int64_t step = replay ? weir_replay_where(replay).step : 0;
    if (changes & WEIR_CHANGED_GRAPH) {
        weir_cancel(&state->measuring);
        weir_arena_free(&state->measures_arena);
        state->measures = (weir_measures){.kind = state->lens, .step = -1};
    }
    if (changes & WEIR_CHANGED_PICTURE)
        show_measures(state);
    bool wanted = state->shows_critical_path || weir_lens_has_amounts(state->lens);
    bool stale = state->measures.step != step || (changes & WEIR_CHANGED_RECORDING);
    if (!wanted || !stale || state->measuring || !state->graph || !state->graph->plan)
        return;
    measuring question = {
        state->graph_index, state->shows_critical_path, {.kind = state->lens, .step = step}};
    weir_document_query(state->document, measure, &question, sizeof question, on_measured, state,
                        &state->measuring);
}

void weir_state_set_lens(WeirState *state, weir_lens_kind lens, bool critical_path) {
    weir_cancel(&state->measuring);
    state->lens = lens;
    state->shows_critical_path = critical_path;
    state->measures = (weir_measures){.kind = lens, .step = -1};
    show_measures(state);
    weir_state_announce(state, WEIR_CHANGED_LENS);
}

typedef struct {
    weir_view view;
    weir_picture *picture;
    weir_id node;
} narrowing;

static void replace_picture(WeirState *state, weir_view view, weir_picture *picture) {
    weir_pick *selected = &state->selection[view];
    state->graph->pictures[view] = picture;
    // Each picture numbers its groups in its own way.
    if (selected->item >= picture->diagram.nodes.count)
        *selected = WEIR_NO_PICK;
    else if (selected->item != WEIR_NONE)
        weir_fold_reveal(&picture->fold, picture->diagram.nodes.at[selected->item].host,
                         picture->open);
    state->toggled = WEIR_NONE;
    weir_state_announce(state, WEIR_CHANGED_PICTURE | WEIR_CHANGED_FOLDS | WEIR_CHANGED_SELECTION |
                                   WEIR_CHANGED_STATUS);
}

static weir_error *narrow(G_GNUC_UNUSED weir_trace *trace, weir_arena *arena, void *question,
                          G_GNUC_UNUSED GCancellable *cancellable) {
    narrowing *asked = question;
    return weir_picture_narrow(arena, asked->picture, asked->node, &asked->picture);
}

static void on_narrowed(void *asker, void *question, weir_arena *arena, const weir_error *error) {
    WeirState *state = asker;
    const narrowing *asked = question;
    if (error) {
        weir_state_remark(state, "%s", weir_error_message(error));
        weir_state_announce(state, WEIR_CHANGED_STATUS);
        return;
    }
    // A layout on another thread may still use it after it is replaced.
    weir_document_adopt(state->document, arena);
    replace_picture(state, asked->view, asked->picture);
}

void weir_state_toggle_ancestors(WeirState *state) {
    weir_picture *picture = weir_state_picture(state);
    if (picture->whole) {
        replace_picture(state, state->view, picture->whole);
        return;
    }
    weir_pick pick = state->selection[state->view];
    weir_id node =
        pick.wire == WEIR_NONE ? pick.item : weir_wire_owner(&picture->diagram, pick.wire);
    if (!weir_picks(pick) && state->finding)
        node = weir_finding_subject(&picture->diagram, state->finding).item;
    while (node >= picture->diagram.nodes.count &&
           picture->fold.items.at[node].children.count > 0) {
        const weir_ids *members = &picture->fold.items.at[node].children;
        node = members->at[members->count - 1];
    }
    if (node == WEIR_NONE || node >= picture->diagram.nodes.count) {
        weir_state_remark(state, "select the %s whose ancestors to show",
                          weir_diagram_noun(&picture->diagram));
    } else {
        narrowing question = {state->view, picture, node};
        weir_document_work(state->document, narrow, &question, sizeof question, on_narrowed, state,
                           &state->narrowing);
    }
    weir_state_announce(state, WEIR_CHANGED_STATUS);
}
