// The time cursor.
#include "gui/state.h"

#include <inttypes.h>

#include "analysis/why.h"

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
                    : at.applied > 0 || at.step > weir_replay_first_step(replay);
}

bool weir_state_is_at_end(const WeirState *state) {
    return !weir_state_can_move(state, true);
}

void weir_state_seek_moment(WeirState *state, weir_moment to, guint changes) {
    if (weir_state_replay(state) && weir_state_travel(state, to, changes))
        weir_state_announce(state, WEIR_CHANGED_CURSOR | WEIR_CHANGED_PLAYING | changes);
}

void weir_state_seek(WeirState *state, int64_t step, int32_t applied) {
    weir_state_seek_moment(state, (weir_moment){step, applied}, 0);
}

int64_t weir_state_time(const WeirState *state) {
    if (!weir_state_replay(state))
        return -1;
    weir_replay_position at = weir_replay_where(state->graph->replay);
    return at.event_count ? weir_event_time(&at.events[MAX(at.applied - 1, 0)]) : -1;
}

void weir_state_move_by_event(WeirState *state, bool forwards) {
    if (state->travelling)
        state->trip.events_after += forwards ? 1 : -1;
    else if (weir_state_replay(state))
        weir_state_seek_moment(state,
                               weir_moment_beside(state->graph->replay, forwards, state->only_rank),
                               WEIR_SHOW_EVENT);
}

void weir_state_move_by_cause(WeirState *state, bool forwards) {
    weir_replay *replay = weir_state_replay(state);
    const weir_replay_event *event = weir_state_event(state);
    weir_id task = weir_state_task(state);
    task = task == WEIR_NONE && event ? event->task : task;
    int32_t applied = WEIR_NONE;
    if (!replay || (task != WEIR_NONE &&
                    !weir_state_report(state, weir_follow_cause(replay, task, forwards, &applied))))
        return;
    int64_t step = weir_replay_where(replay).step;
    if (applied == WEIR_NONE) {
        weir_state_remark(state, "%s in step %" PRId64,
                          forwards ? "nothing waited for it" : "nothing led to it", step);
        return;
    }
    task = weir_replay_where(replay).events[applied - 1].task;
    weir_state_travel(state, (weir_moment){step, applied}, 0);
    weir_state_announce(state, weir_state_pick_task(state, task) | WEIR_CHANGED_CURSOR |
                                   WEIR_CHANGED_PLAYING);
}

void weir_state_ask_why(WeirState *state) {
    weir_replay *replay = weir_state_replay(state);
    weir_id task = weir_state_task(state);
    if (!replay || task == WEIR_NONE) {
        weir_state_remark(state, "select an op or a task to ask about");
        return;
    }
    const weir_machine *machine = weir_replay_machine(replay);
    weir_need need;
    weir_task_state now =
        weir_machine_task_state(machine, task, weir_replay_where(replay).step, &need);
    if (now == WEIR_STATE_DONE) {
        weir_state_move_by_cause(state, false);
    } else if (!weir_state_waits(now)) {
        weir_state_remark(state, "the waits end here: it is %s", weir_state_name(now));
    } else if (need.task != WEIR_NONE) {
        weir_state_announce(state, weir_state_pick_task(state, need.task));
    } else {
        weir_state_go_to(state, WEIR_VIEW_PLAN, (weir_pick){WEIR_NONE, need.reg});
        weir_state_remark(state, "the waits end here: no task pops this queue");
    }
}

// Like a player's skip buttons: back to the start of this step, and only then to the one before.
void weir_state_move_by_step(WeirState *state, bool forwards) {
    if (!weir_state_replay(state))
        return;
    weir_replay_position at = weir_replay_where(state->graph->replay);
    // From where it is going, so that quick key presses add up.
    if (state->travelling)
        at = (weir_replay_position){state->trip.to.step,
                                    .applied = state->trip.to.applied ||
                                               state->trip.to.kind != WEIR_AFTER_EVENTS};
    if (!forwards)
        weir_state_seek(state, at.applied > 0 ? at.step : at.step - 1, 0);
    else if (at.step + 1 < weir_replay_steps(state->graph->replay))
        weir_state_seek(state, at.step + 1, 0);
    else
        weir_state_seek(state, at.step, INT32_MAX);
}

static gboolean play_on(gpointer data) {
    WeirState *state = data;
    if (!state->travelling)
        weir_state_move_by_event(state, !state->plays_back);
    if (!state->travelling && !weir_state_can_move(state, !state->plays_back))
        weir_state_set_playing(state, false);
    return G_SOURCE_CONTINUE;
}

void weir_state_set_playing(WeirState *state, bool playing) {
    g_clear_handle_id(&state->player, g_source_remove);
    if (playing && weir_state_replay(state)) {
        if (!weir_state_can_move(state, !state->plays_back))
            weir_state_seek(state, state->plays_back ? INT64_MAX : 0,
                            state->plays_back ? INT32_MAX : 0);
        int32_t tick = PLAY_STEP_MS / (2 * state->graph->plan->tasks.count + 1);
        // Below redrawing, so that a slow display is never starved.
        state->player = g_timeout_add_full(G_PRIORITY_DEFAULT_IDLE,
                                           (guint)CLAMP(tick, FASTEST_TICK_MS, SLOWEST_TICK_MS),
                                           play_on, state, NULL);
    }
    weir_state_announce(state, WEIR_CHANGED_PLAYING);
}
