// The commands that move the time cursor, and those of a live run.
#include "gui/actions.h"
#include "gui/panes.h"

static bool has_run(const WeirState *state) {
    return weir_state_replay(state) != NULL;
}

static bool has_past(const WeirState *state) {
    return weir_state_can_move(state, false);
}

static bool has_future(const WeirState *state) {
    return weir_state_can_move(state, true);
}

static bool can_go_on(const WeirState *state) {
    return has_future(state) || weir_state_leads_live(state);
}

static void move_by_event(weir_invocation r) {
    weir_state_set_playing(r.state, false);
    if (r.x > 0 && weir_state_leads_live(r.state))
        weir_state_step_live(r.state);
    else
        weir_state_move_by_event(r.state, r.x > 0);
}

static void move_by_step(weir_invocation r) {
    weir_state_move_by_step(r.state, r.x > 0);
}

static void move_to_end(weir_invocation r) {
    weir_state_seek(r.state, r.x > 0 ? INT64_MAX : 0, r.x > 0 ? INT32_MAX : 0);
}

static void play(weir_invocation r) {
    bool pauses = r.state->player && r.state->plays_back == (r.x < 0);
    r.state->plays_back = r.x < 0;
    weir_state_set_playing(r.state, !pauses);
}

static void go_to_step(weir_invocation r) {
    weir_state_seek(r.state, r.x, INT32_MAX);
}

static void move_by_cause(weir_invocation r) {
    weir_state_move_by_cause(r.state, r.x > 0);
}

static void ask_why(weir_invocation r) {
    weir_state_ask_why(r.state);
}

static void go_to_first_nan(weir_invocation r) {
    weir_state_go_to_first_nan(r.state);
}

static bool has_ranks(const WeirState *state) {
    return has_run(state) && state->graph->plan->rank_count > 1;
}

// That of the selection, or else of the event at the cursor.
static void toggle_one_rank(weir_invocation r) {
    const weir_replay_event *event = weir_state_event(r.state);
    int32_t rank = r.state->focus.rank;
    if (rank < 0)
        rank = event ? r.state->graph->plan->tasks.at[event->task].rank : 0;
    r.state->only_rank = r.state->only_rank == rank || r.state->focus.rank < 0
                             ? (r.state->only_rank < 0 ? rank : -1)
                             : rank;
    weir_state_announce(r.state, WEIR_CHANGED_PLAYING);
}

static bool is_growing(const WeirState *state) {
    return state->document && state->document->contents->status == WEIR_RUN_LIVE;
}

static void toggle_following(weir_invocation r) {
    weir_state_set_following(r.state, !r.state->follows);
}

static bool can_run(const WeirState *state) {
    return can_go_on(state) ||
           (weir_state_can_shape(state) && state->graph->plan && !state->live && !state->loading);
}

static void run(weir_invocation r) {
    if (has_run(r.state))
        weir_state_continue(r.state, r.x > 0);
    else
        weir_state_start_live(r.state, weir_setup_bar_steps(weir_window_setup_bar(r.window)));
}

static bool is_running(const WeirState *state) {
    return state->live && state->live_state.phase == WEIR_LIVE_RUNNING;
}

static void pause_run(weir_invocation r) {
    weir_live_interrupt(r.state->live);
}

static bool has_child(const WeirState *state) {
    return state->live != NULL;
}

static void stop(weir_invocation r) {
    weir_state_end_live(r.state, true);
}

static bool can_break_here(const WeirState *state) {
    weir_breakpoint here;
    return weir_state_breakpoint_here(state, &here);
}

static void toggle_breakpoint(weir_invocation r) {
    weir_breakpoint here;
    if (weir_state_breakpoint_here(r.state, &here))
        weir_state_toggle_breakpoint(r.state, here);
}

static void toggle_nan_breakpoint(weir_invocation r) {
    weir_breakpoint non_finite = WEIR_BREAK_ANYWHERE(WEIR_BREAK_NON_FINITE);
    weir_state_toggle_breakpoint(r.state, non_finite);
    weir_state_remark(r.state, "running will %s after a NaN or +inf",
                      weir_state_has_breakpoint(r.state, non_finite) ? "stop" : "not stop");
}

const weir_command weir_time_commands[] = {
    {.title = "Time"},
    {"forward", "Forward One Event", "period", move_by_event, can_go_on, 1},
    {"back", "Back One Event", "comma", move_by_event, has_past, -1},
    {"next-step", "Next Step", "bracketright", move_by_step, has_future, 1},
    {"previous-step", "Previous Step", "bracketleft", move_by_step, has_past, -1},
    {"start", "Start of the Run", "Home", move_to_end, has_past, -1},
    {"end", "End of the Run", "End", move_to_end, has_future, 1},
    {"play", "Play or Pause", "space p", play, has_run, 1},
    {"reverse", "Play in Reverse", "<Shift>space <Shift>p", play, has_run, -1},
    {"one-rank", "Step on the Selected Rank Only", "r", toggle_one_rank, has_ranks},
    {"follow", "Follow the Run as It Goes", "<Control>l", toggle_following, is_growing},
    {"go-to-step", .run = go_to_step, .when = has_run, .parameter = "i"},

    {.title = "Causes"},
    {"why", "Go to What It Waits For", "y", ask_why, has_run},
    {"cause", "Back to the Cause", "less", move_by_cause, has_run, -1},
    {"effect", "Forward to the Effect", "greater", move_by_cause, has_run, 1},
    {"first-nan", "Go to the First NaN", "i", go_to_first_nan, has_run},

    {.title = "Running"},
    {"run", "Run, or Go On to a Breakpoint", "F5", run, can_run, 1},
    {"run-back", "Back to a Breakpoint", "<Shift>F5", run, has_past, -1},
    {"pause", "Pause the Run", "F7", pause_run, is_running},
    {"stop", "End the Run", "<Shift>F7", stop, has_child},
    {"breakpoint", "Break Before the Selection", "x", toggle_breakpoint, can_break_here},
    {"nan-breakpoint", "Break After Any NaN", "<Shift>x", toggle_nan_breakpoint, weir_has_plan},
    {0},
};
