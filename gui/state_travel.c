// Moves the cursor. A move that would take much of a frame is made by a second replay on another
// thread, which then changes places with the one on show.
#include "gui/state.h"

// Each takes about a millisecond.
enum {
    MOST_FIRINGS_TO_READ = 1000,
    MOST_EVENTS_TO_PASS = 20000,
};

typedef struct {
    weir_trip trip;
    int32_t graph;
    gint generation;
    weir_replay *replay;
    weir_overlay overlays[WEIR_VIEW_COUNT]; // with their folds alone, until it is answered
} scouting;

static weir_error *scout(weir_trace *trace, weir_arena *arena, void *question,
                         GCancellable *cancellable) {
    scouting *asked = question;
    const weir_moment *to = &asked->trip.to;
    WEIR_TRY(weir_replay_open_at(trace, asked->graph, to->step, &asked->replay));
    g_object_set_data_full(G_OBJECT(cancellable), "weir-replay", asked->replay,
                           (GDestroyNotify)weir_replay_close);
    WEIR_TRY(weir_replay_go(asked->replay, *to));
    const weir_machine *machine = weir_replay_machine(asked->replay);
    for (weir_overlay *overlay = asked->overlays; overlay < asked->overlays + WEIR_VIEW_COUNT;
         overlay++) {
        WEIR_TRY(weir_overlay_init(arena, overlay->fold, machine->plan->tasks.count, overlay));
        weir_overlay_show_state(overlay, machine, weir_replay_where(asked->replay).step);
    }
    return NULL;
}

static void on_scouted(void *asker, void *question, G_GNUC_UNUSED weir_arena *arena,
                       const weir_error *error) {
    WeirState *state = asker;
    const scouting *asked = question;
    weir_replay *replay = state->graph->replay;
    weir_trip trip = state->trip;
    g_signal_emit_by_name(state, "activity");
    if (error) {
        weir_state_set_playing(state, false);
        weir_state_remark(state, "%s", weir_error_message(error));
        return;
    }
    weir_replay_exchange(replay, asked->replay);
    for (int view = 0; view < WEIR_VIEW_COUNT; view++)
        if (state->graph->pictures[view]->overlay.fold == asked->overlays[view].fold)
            weir_overlay_copy_state(&state->graph->pictures[view]->overlay, &asked->overlays[view]);
    // A run that is followed may have added to the step meanwhile.
    bool is_behind = asked->generation != g_atomic_int_get(&state->document->generation) &&
                     weir_replay_where(replay).step + 1 >= weir_replay_steps(replay);
    if (is_behind)
        weir_state_report(state, weir_replay_refresh(replay));
    if (trip.number != asked->trip.number && !weir_state_travel(state, trip.to, trip.changes)) {
        state->trip = trip;
        weir_state_announce(state, WEIR_CHANGED_CURSOR);
        return;
    }
    weir_state_announce(state, WEIR_CHANGED_CURSOR | WEIR_CHANGED_PLAYING | trip.changes);
    for (int32_t i = 0; i < abs(trip.events_after); i++)
        weir_state_move_by_event(state, trip.events_after > 0);
    if (trip.runs_on && weir_state_leads_live(state))
        weir_state_continue(state, true);
}

static bool is_near(const weir_replay *replay, const weir_moment *to) {
    weir_replay_position at = weir_replay_where(replay);
    if (to->step == at.step)
        return abs(weir_moment_find(to, replay) - at.applied) <= MOST_EVENTS_TO_PASS;
    int64_t firings = 0;
    WEIR_EACH (const weir_stream, stream, weir_replay_machine(replay)->plan->streams)
        firings += stream->firings.count;
    return firings <= MOST_FIRINGS_TO_READ;
}

bool weir_state_travel(WeirState *state, weir_moment to, guint changes) {
    weir_replay *replay = state->graph->replay;
    to.step = CLAMP(to.step, weir_replay_first_step(replay), weir_replay_steps(replay) - 1);
    if (is_near(replay, &to)) {
        weir_state_stay(state);
        weir_state_report(state, weir_replay_go(replay, to));
        return true;
    }
    state->trip = (weir_trip){to, changes, state->trip.number + 1};
    // One that is under way is left to finish, so that a long drag still gets new pictures.
    if (state->travelling)
        return false;
    scouting question = {state->trip, state->graph_index,
                         g_atomic_int_get(&state->document->generation)};
    for (int view = 0; view < WEIR_VIEW_COUNT; view++)
        question.overlays[view].fold = state->graph->pictures[view]->overlay.fold;
    weir_document_query(state->document, scout, &question, sizeof question, on_scouted, state,
                        &state->travelling);
    g_signal_emit_by_name(state, "activity");
    return false;
}

void weir_state_stay(WeirState *state) {
    if (!state->travelling)
        return;
    weir_cancel(&state->travelling);
    g_signal_emit_by_name(state, "activity");
}
