// The commands that move the time cursor.
#include "gui/actions.h"

static bool has_run(const WeirState *state) {
    return weir_state_replay(state) != NULL;
}

static bool has_past(const WeirState *state) {
    return weir_state_can_move(state, false);
}

static bool has_future(const WeirState *state) {
    return weir_state_can_move(state, true);
}

static void move_by_event(weir_request r) {
    weir_state_set_playing(r.state, false);
    weir_state_move_by_event(r.state, r.x > 0);
}

static void move_by_step(weir_request r) {
    weir_state_move_by_step(r.state, r.x > 0);
}

static void move_to_end(weir_request r) {
    weir_state_seek(r.state, r.x > 0 ? INT64_MAX : 0, r.x > 0 ? INT32_MAX : 0);
}

static void play(weir_request r) {
    weir_state_set_playing(r.state, !r.state->player);
}

const weir_command weir_time_commands[] = {
    {.title = "Time"},
    {"forward", "Forward One Event", "period", move_by_event, has_future, 1},
    {"back", "Back One Event", "comma", move_by_event, has_past, -1},
    {"next-step", "Next Step", "bracketright", move_by_step, has_future, 1},
    {"previous-step", "Previous Step", "bracketleft", move_by_step, has_past, -1},
    {"start", "Start of the Run", "Home", move_to_end, has_past, -1},
    {"end", "End of the Run", "End", move_to_end, has_future, 1},
    {"play", "Play or Pause", "space p", play, has_run},
    {0},
};
