// Pauses a run between firings. All the ranks of the process share the gate as their tap, and run
// one graph together. A step begins only when the one before has ended everywhere.
//
// A firing held at the gate is free to begin by the firing rule, so the watchdog sees no deadlock.
// When nothing at all can fire, the gate opens for good and leaves the verdict to the watchdog.
#ifndef WEIR_CORE_RUNTIME_GATE_H
#define WEIR_CORE_RUNTIME_GATE_H

#include "core/plan/breakpoint.h"
#include "core/runtime/runner.h"

typedef struct weir_gate weir_gate;

typedef struct {
    weir_id task; // of the firing that comes next
    int32_t micro_batch;
    int64_t step;
    weir_stop stop;
} weir_pause;

// Called once for each pause, from any thread, when every firing in hand has ended or waits in a
// meeting. It must not call the gate.
typedef void weir_pause_listener(void *data, const weir_pause *pause);

// The run will pause before its first firing.
WEIR_MUST_USE weir_error *weir_gate_create(weir_pause_listener *listener, void *data,
                                           weir_gate **out);
// After the ranks have closed. Accepts NULL.
void weir_gate_destroy(weir_gate *gate);
weir_tap *weir_gate_tap(weir_gate *gate);

// Any thread may call these. The first two do nothing unless the run is paused.
void weir_gate_step(weir_gate *gate);
// The breakpoints are copied.
WEIR_MUST_USE weir_error *weir_gate_continue(weir_gate *gate, weir_breakpoints list);
void weir_gate_interrupt(weir_gate *gate);
// Makes the run fail at its next firing.
void weir_gate_abandon(weir_gate *gate);

#endif
