// The time cursor.
#include "gui/state.h"

enum {
    // Playing takes about PLAY_STEP_MS for a step, within these limits for one event.
    PLAY_STEP_MS = 8000,
    FASTEST_TICK_MS = 40,
    SLOWEST_TICK_MS = 300,
};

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

void weir_state_seek(WeirState *state, int64_t step, int32_t applied) {
    if (!weir_state_replay(state))
        return;
    weir_state_report(state, weir_replay_seek(state->graph->replay, step, applied));
    weir_state_announce(state, WEIR_CHANGED_CURSOR | WEIR_CHANGED_PLAYING);
}

static int64_t time_of(const weir_replay_event *event) {
    return event->ends ? event->end_ns : event->start_ns;
}

int64_t weir_state_time(const WeirState *state) {
    if (!weir_state_replay(state))
        return -1;
    weir_replay_position at = weir_replay_where(state->graph->replay);
    return at.event_count ? time_of(&at.events[MAX(at.applied - 1, 0)]) : -1;
}

void weir_state_seek_time(WeirState *state, int64_t step, int64_t time_ns) {
    weir_replay *replay = weir_state_replay(state);
    if (!replay || !weir_state_report(state, weir_replay_seek(replay, step, 0)))
        return;
    weir_replay_position at = weir_replay_where(replay);
    while (at.applied < at.event_count && time_of(&at.events[at.applied]) <= time_ns)
        at.applied++;
    weir_state_seek(state, step, at.applied);
}

void weir_state_move_by_event(WeirState *state, bool forwards) {
    bool moved = false;
    if (!weir_state_replay(state))
        return;
    weir_state_report(state, (forwards ? weir_replay_forward
                                       : weir_replay_backward)(state->graph->replay, &moved));
    weir_state_announce(state, WEIR_CHANGED_CURSOR | WEIR_CHANGED_PLAYING | WEIR_SHOW_EVENT);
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
    weir_state_announce(state, WEIR_CHANGED_PLAYING);
}
