// Fires a plan with no data, to learn whether it runs for ever.
#ifndef WEIR_CORE_PLAN_LIVENESS_H
#define WEIR_CORE_PLAN_LIVENESS_H

#include "core/plan/waits.h"

typedef enum {
    WEIR_LIVE,
    WEIR_DEADLOCKS,
    WEIR_DRIFTS, // it goes on, but some streams fall ever further behind the others
} weir_fate;

typedef struct {
    weir_fate fate;
    int64_t work; // tasks reset and firings made, to learn it
    // Unless it is live: the state in which it was left, and the waits in that state.
    weir_machine machine;
    weir_waits waits;
} weir_liveness;

// Assumes that every rank calls for ever. A live plan costs one step's firings. The results are in
// the arena.
WEIR_MUST_USE weir_error *weir_plan_liveness(weir_arena *arena, const weir_plan *plan,
                                             weir_liveness *out);

#endif
