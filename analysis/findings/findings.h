// The findings that are worked out from a trace, as opposed to recorded in it. Each has a file of
// its own and adds to the diagnosis, in the arena.
#ifndef WEIR_ANALYSIS_FINDINGS_FINDINGS_H
#define WEIR_ANALYSIS_FINDINGS_FINDINGS_H

#include "analysis/diagnose.h"

typedef weir_error *weir_finder(weir_trace *trace, weir_arena *arena, weir_diagnosis *diagnosis);

// A process ended without closing the trace.
weir_finder weir_find_dead_rank;
// Sets recorded stalls against the usual times, and warns of slowness below the threshold.
weir_finder weir_find_stragglers;
// Who waits for whom in a run that stands still, or did so when it was killed.
weir_finder weir_find_hang;
// From recorded stats: the first NaN or infinity, and the first copies that differ.
weir_finder weir_find_non_finite, weir_find_divergence;
// Warns that the run is still going on, or was closed in the middle of a firing.
weir_finder weir_find_unfinished_run;

#endif
