// A rank that stands still notes in the trace what its program is doing. With the recorded firings
// that is the whole state, so a hang can be judged from outside, whatever the watchdog has said.
#ifndef WEIR_CORE_PLAN_STANDSTILL_H
#define WEIR_CORE_PLAN_STANDSTILL_H

#include "core/plan/waits.h"

typedef struct {
    weir_caller_state state;
    int64_t still_ns; // nothing on the rank has moved for at least this long
    int64_t conferences;
    bool advancing;
    // As in weir_caller, with the graph that it is calling by name. Empty where they do not apply.
    const char *calling, *purpose, *conference_source, *call_source, *activity;
} weir_standstill;

// The key of the rank's note. Its value is empty once the rank moves again.
weir_label weir_standstill_key(int32_t rank);
// NULL when memory runs out.
const char *weir_standstill_write(weir_arena *arena, const weir_standstill *standstill);
// `found` is false if the note, which may be NULL, holds none. The strings are in the arena.
WEIR_MUST_USE weir_error *weir_standstill_read(weir_arena *arena, const char *note,
                                               weir_standstill *out, bool *found);

#endif
