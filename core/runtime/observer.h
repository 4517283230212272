// Sends a runner's sink the stats of its tensors, and what re-execution needs.
#ifndef WEIR_CORE_RUNTIME_OBSERVER_H
#define WEIR_CORE_RUNTIME_OBSERVER_H

#include "core/runtime/actors.h"

// Gives a loaded runner that has not been called its `observer`, if its rank records these.
WEIR_MUST_USE weir_error *weir_observer_attach(weir_runner *runner);

void weir_observe_call_locked(weir_runner *runner, int64_t step);
// For these two the device has finished the stream's earlier firings. The first comes before the
// stream's first firing of a step, and the second when a firing has been launched.
WEIR_MUST_USE weir_error *weir_observe_step(weir_worker *worker, int64_t step);
WEIR_MUST_USE weir_error *weir_observe_firing(weir_worker *worker, const weir_actor *actor,
                                              const weir_firing_event *firing);
// Whether the stream's latest firing wrote a NaN or +inf.
bool weir_observed_harm(const weir_worker *worker);

// Whether the firing numbered `number` leaves the slot of this output operand complete. One that
// gathers micro-batches does so only at its last.
bool weir_actor_completes(const weir_runner *runner, const weir_actor *actor, int32_t operand,
                          int64_t number);

#endif
