// Between the search for the first non-finite value and the words for it.
#ifndef WEIR_ANALYSIS_FINDINGS_NON_FINITE_H
#define WEIR_ANALYSIS_FINDINGS_NON_FINITE_H

#include "analysis/flow.h"

typedef struct {
    const weir_recorded_stats *origin;
    const weir_recorded_stats *first_nan; // that an infinite origin led to, or NULL
    weir_ids ranks;                       // on which the same op is an origin
    bool given;                           // the program passed it in
} weir_non_finite;

// The finding's text is in the arena, or in the flow's job.
WEIR_MUST_USE weir_error *weir_explain_non_finite(weir_arena *arena, const weir_flow *flow,
                                                  const weir_non_finite *found, weir_finding *out);

#endif
