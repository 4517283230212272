// Moves a replay as a debugger does: from just before one firing to just before another.
#ifndef WEIR_ANALYSIS_STEPPING_H
#define WEIR_ANALYSIS_STEPPING_H

#include "analysis/replay.h"
#include "core/plan/breakpoint.h"

// Moves at least one firing, up to the nearest breakpoint. To step, give the one breakpoint
// WEIR_BREAK_ANYWHERE(WEIR_BREAK_BEFORE). Steps in which none can apply are not read. The replay is
// of that trace and graph.
WEIR_MUST_USE weir_error *weir_replay_run_to(weir_replay *replay, weir_trace *trace, int32_t graph,
                                             weir_breakpoints list, bool backwards, weir_stop *out);

#endif
