// Any tensor of any step of a trace that recorded values, by re-executing from a snapshot.
#ifndef WEIR_API_VALUES_H
#define WEIR_API_VALUES_H

#include "core/job/array.h"
#include "store/trace.h"

// Holds the run's devices and memory, so that fetching again from the same step, or from the next,
// costs one step. It uses the trace, which must outlive it, from the thread that calls it.
typedef struct weir_rerun weir_rerun;

// WEIR_UNSUPPORTED, with what to do, unless weir_trace_has_values.
WEIR_MUST_USE weir_error *weir_rerun_open(weir_trace *trace, weir_rerun **out);
// Accepts NULL.
void weir_rerun_close(weir_rerun *rerun);

// Before the first fetch: runs on this device, and not on the one recorded.
WEIR_MUST_USE weir_error *weir_rerun_use_device(weir_rerun *rerun, const char *device);

typedef struct {
    weir_id value;
    int32_t rank;        // WEIR_NONE: the pieces joined into the logical tensor
    int32_t micro_batch; // WEIR_NONE: those of the step joined
    weir_id reg;         // WEIR_NONE, or the plan's register to read in place of the value and rank
} weir_value_request;

#define WEIR_WHOLE_VALUE(value) ((weir_value_request){(value), WEIR_NONE, WEIR_NONE, WEIR_NONE})

// From best to worst.
typedef enum {
    WEIR_VERIFIED,    // every piece has the checksum that was recorded
    WEIR_RECOMPUTED,  // it was fused away, and is worked out from verified inputs
    WEIR_APPROXIMATE, // some checksum differs, as on another kind of device
    WEIR_MISSING,     // the run never made it; there is no array
} weir_fidelity;

typedef struct {
    weir_array array; // aligned. A variable is as the step found it.
    weir_fidelity fidelity;
    const char *note; // for people, without a full stop: the fidelity and its reason
} weir_fetched;

// Fills one result for each request, in the arena, in one pass over the step. It takes up to as
// long as the steps since the last snapshot did, so a window calls it from another thread.
WEIR_MUST_USE weir_error *weir_rerun_fetch(weir_rerun *rerun, weir_arena *arena, int32_t graph,
                                           int64_t step, const weir_value_request *requests,
                                           int32_t count, weir_fetched *out);

#endif
