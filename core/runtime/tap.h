// Lets a debugger, or a re-execution, stand between a rank's firings. Runners may share one,
// and a runner without one pays nothing.
#ifndef WEIR_CORE_RUNTIME_TAP_H
#define WEIR_CORE_RUNTIME_TAP_H

#include "core/runtime/actors.h"

// The thread that fires calls all but the last. The device is idle on that stream, and
// the actor's views are those of the firing. An error stops the run.
struct weir_tap {
    // It may block. With `skip` set, the firing takes and puts its tokens but does no work.
    weir_error *(*before)(weir_tap *tap, weir_worker *worker, weir_actor *actor,
                          const weir_firing_event *firing, bool *skip);
    // The sink knows that it has begun; not for a call. May be NULL, as may those below.
    void (*began)(weir_tap *tap, const weir_firing_event *firing);
    // The work is done and the firing has not yet ended.
    weir_error *(*fired)(weir_tap *tap, weir_worker *worker, weir_actor *actor,
                         const weir_firing_event *firing);
    // It has ended, and the sink knows.
    void (*ended)(weir_tap *tap, const weir_worker *worker, const weir_firing_event *firing);
    // The runner's streams are stopping, so `before` must block no longer. The rank's lock is held.
    void (*halted)(weir_tap *tap);
};

// worker.c: for the caller's thread. The first comes before the rank's lock is taken.
WEIR_MUST_USE weir_error *weir_tap_before_call(weir_runner *runner);
void weir_tap_after_call(weir_runner *runner);

#endif
