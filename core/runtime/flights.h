// A stream's work on an asynchronous device, from its launch until a fence after it is reached.
// Only then has a firing ended. On a synchronous device, whose workers have no flights, only
// weir_flights_fence_all and weir_flights_drain may be called, and they do nothing.
#ifndef WEIR_CORE_RUNTIME_FLIGHTS_H
#define WEIR_CORE_RUNTIME_FLIGHTS_H

#include "core/runtime/actors.h"

static inline bool weir_flights_pending(const weir_worker *worker) {
    return worker->flights_landed < worker->flights_sent;
}

// Has the device wait for what the turn's guards name on other streams. The turn is ready.
WEIR_MUST_USE weir_error *weir_flights_follow(weir_worker *worker, const weir_turn *turn,
                                              int64_t sequence);
// After the launch of `count` firings that end with `last`: sends a fence if anybody needs one,
// lets other streams follow, and now and then looks for firings that have ended.
WEIR_MUST_USE weir_error *weir_flights_launched(weir_worker *worker, const weir_firing_event *last,
                                                int32_t count);
// Puts a fence after the first `launched` firings, unless one is there.
WEIR_MUST_USE weir_error *weir_flights_fence_all(weir_worker *worker, int64_t launched);
// Ends the firings before the oldest fence, if the device reaches it soon.
WEIR_MUST_USE weir_error *weir_flights_poll(weir_worker *worker);
// Returns when the first `launched` firings have ended.
WEIR_MUST_USE weir_error *weir_flights_drain(weir_worker *worker, int64_t launched);

#endif
