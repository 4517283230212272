// The figures that sum up one graph of a trace.
#ifndef WEIR_ANALYSIS_SUMMARY_H
#define WEIR_ANALYSIS_SUMMARY_H

#include "store/trace.h"

// The tasks of one name, over all ranks.
typedef struct {
    const weir_task *task; // the first of them
    int64_t firings, total_ns;
} weir_cost;

typedef struct {
    int64_t variable_bytes;    // logical
    int64_t memory_bytes;      // registers and workspaces, on the rank that needs most
    int64_t unshared_bytes;    // what that rank would need if no register reused another's memory
    WEIR_VEC(weir_cost) costs; // the costliest first; empty if nothing ran
    int64_t total_ns;
} weir_summary;

// The results are in the arena.
WEIR_MUST_USE weir_error *weir_summarize(weir_trace *trace, weir_arena *arena, int32_t graph,
                                         weir_summary *out);

#endif
