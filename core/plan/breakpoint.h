// Where a debugger stops. A live run and a replay judge breakpoints by these same functions.
#ifndef WEIR_CORE_PLAN_BREAKPOINT_H
#define WEIR_CORE_PLAN_BREAKPOINT_H

#include "core/plan/plan.h"
#include "core/plan/stats.h"

typedef enum {
    WEIR_BREAK_BEFORE,      // a firing; if only `step` is given, before that step's first alone
    WEIR_BREAK_BEFORE_OP,   // a firing that computes an op, or copies an input or an output
    WEIR_BREAK_NON_FINITE,  // after a firing that wrote NaN or +inf; masks hold -inf on purpose
    WEIR_BREAK_META_CHANGE, // after a firing, or at a refused call, that saw another meta than
                            // before
} weir_break_kind;

// All that is given must apply. Start from WEIR_BREAK_ANYWHERE.
typedef struct {
    weir_break_kind kind;
    weir_id node; // the task computes it, fused or not
    weir_id task;
    int32_t rank;
    int64_t step;
} weir_breakpoint;

#define WEIR_BREAK_ANYWHERE(kind) ((weir_breakpoint){(kind), WEIR_NONE, WEIR_NONE, WEIR_NONE, -1})

typedef WEIR_VEC(weir_breakpoint) weir_breakpoints;

typedef struct {
    int32_t breakpoint; // an index into the list; WEIR_NONE if none applied
    weir_id task;       // whose firing it is about, which has ended unless it broke before it
    int32_t micro_batch;
    int64_t step;
} weir_stop;

#define WEIR_NO_STOP ((weir_stop){WEIR_NONE, WEIR_NONE, 0, -1})

// These return the index of the first breakpoint that applies, or WEIR_NONE.
int32_t weir_break_before(weir_breakpoints list, const weir_plan *plan, weir_id task, int64_t step,
                          bool first_of_step);
// For a firing at which what `kind` names has happened.
int32_t weir_break_after(weir_breakpoints list, weir_break_kind kind, const weir_plan *plan,
                         weir_id task, int64_t step);

static inline bool weir_stats_harmful(const weir_stats *stats) {
    return stats->nans + stats->positive_infinities > 0;
}

#endif
