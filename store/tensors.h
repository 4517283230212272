// Reads what `--record stats` and `--record values` put in a trace.
#ifndef WEIR_STORE_TENSORS_H
#define WEIR_STORE_TENSORS_H

#include "core/runtime/tensor_events.h"
#include "store/trace.h"

// Whether the trace has stats; and what api/values.h needs, which includes them.
bool weir_trace_has_stats(const weir_trace *trace);
bool weir_trace_has_values(const weir_trace *trace);

typedef struct {
    int32_t rank, micro_batch;
    weir_id task;
    weir_id reg, value; // the register says how the piece lies, which boxing changes
    bool read;          // it is a variable, as the task found it; otherwise the task wrote it
    weir_stats stats;
} weir_recorded_stats;

typedef WEIR_VEC(weir_recorded_stats) weir_step_stats;

// One step's, by task and then micro-batch: those of one value, or with WEIR_NONE of all. A tensor
// that was fused away has none, and a variable only in the steps before which a program wrote it.
WEIR_MUST_USE weir_error *weir_trace_stats(weir_trace *trace, weir_arena *arena, int32_t graph,
                                           weir_id value, int64_t step, weir_step_stats *out);

// Moves `step` on, but not past `end`, over the steps that have `twins.count` stats of which each,
// in the order of weir_trace_stats, has the checksum of the one at the index that `twins` gives.
// That is several times quicker than reading them.
WEIR_MUST_USE weir_error *weir_trace_skip_equal_twins(weir_trace *trace, weir_arena *arena,
                                                      int32_t graph, weir_ids twins, int64_t end,
                                                      int64_t *step);

// What a search for a step looks for.
typedef enum {
    WEIR_ANY_STATS,
    WEIR_A_NAN,
    WEIR_HARM,         // a NaN or +inf
    WEIR_NON_FINITE,   // in one value
    WEIR_CHANGED_META, // which needs no stats
} weir_sought;

// Sets `found` to the nearest such step, from `step` on or, `backwards`, from it down; or to -1.
// Only WEIR_NON_FINITE looks at `value`.
WEIR_MUST_USE weir_error *weir_trace_find_step(weir_trace *trace, int32_t graph, weir_sought sought,
                                               weir_id value, int64_t step, bool backwards,
                                               int64_t *found);

// A tensor that was seen with another meta than before, or that a call was refused for.
typedef struct {
    weir_id value;
    int32_t rank, micro_batch;
    bool rejected;
} weir_meta_change;

typedef WEIR_VEC(weir_meta_change) weir_meta_changes;

WEIR_MUST_USE weir_error *weir_trace_meta_changes(weir_trace *trace, weir_arena *arena,
                                                  int32_t graph, int64_t step,
                                                  weir_meta_changes *out);

typedef struct {
    int32_t graph; // WEIR_NONE if there is no such call
    weir_call_event event;
} weir_recorded_call;

// A rank's call of a graph's step, and its call with a number.
WEIR_MUST_USE weir_error *weir_trace_call_of_step(weir_trace *trace, int32_t rank, int32_t graph,
                                                  int64_t step, weir_recorded_call *out);
WEIR_MUST_USE weir_error *weir_trace_call(weir_trace *trace, int32_t rank, int64_t number,
                                          weir_recorded_call *out);

// Sets `call` to the latest, up to kept->call, at which those bytes were kept; or to -1.
WEIR_MUST_USE weir_error *weir_trace_find_kept(weir_trace *trace, int32_t rank, int32_t graph,
                                               const weir_kept_event *kept, int64_t *call);
// The bytes kept at just that call, as far as they are there without a gap. A NUL follows them.
WEIR_MUST_USE weir_error *weir_trace_read_kept(weir_trace *trace, weir_arena *arena, int32_t rank,
                                               int32_t graph, const weir_kept_event *kept,
                                               weir_bytes *out);

#endif
