// Puts the recorded firings of one step into one order of events that the firing rule allows.
#ifndef WEIR_ANALYSIS_ORDERING_H
#define WEIR_ANALYSIS_ORDERING_H

#include "analysis/replay.h"

typedef WEIR_VEC(weir_replay_event) weir_replay_events;

// `firings` are the step's beginnings, stream after stream, each stream's in its own order. The
// machine must be at the start of the step, and is left at its end. The result is in the arena.
WEIR_MUST_USE weir_error *weir_order_events(weir_arena *arena, weir_machine *machine,
                                            const weir_replay_events *firings,
                                            weir_replay_events *out);

void weir_event_apply(weir_machine *machine, const weir_replay_event *event);
void weir_event_undo(weir_machine *machine, const weir_replay_event *event);

#endif
