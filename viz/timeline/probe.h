// Finds firings by time. A stream's firings are stored by sequence number and begin in that order,
// so this is a binary search of single look-ups.
#ifndef WEIR_VIZ_TIMELINE_PROBE_H
#define WEIR_VIZ_TIMELINE_PROBE_H

#include "viz/timeline/timeline.h"

typedef struct {
    weir_trace *trace;
    int32_t graph;
    weir_id stream;
    int64_t length;     // firings in a step
    int64_t first, end; // the sequence numbers that the trace may have
} weir_probe;

#define WEIR_NO_FIRING ((weir_recorded_firing){-1, -1, -1})

weir_probe weir_probe_of(weir_trace *trace, int32_t graph, weir_id stream);
// These give WEIR_NO_FIRING if there is none.
// The first that is recorded from `first` up to, but not including, `end`.
WEIR_MUST_USE weir_error *weir_probe_next(const weir_probe *probe, int64_t first, int64_t end,
                                          weir_recorded_firing *out);
// The last to begin by this time, or else the first of all.
WEIR_MUST_USE weir_error *weir_probe_at(const weir_probe *probe, int64_t time_ns,
                                        weir_recorded_firing *out);
// From a step's first firing to its last, calls aside. Both ends are -1 if it has none.
WEIR_MUST_USE weir_error *weir_probe_step(const weir_timeline *timeline, weir_trace *trace,
                                          int32_t graph, int64_t step, weir_period *out);

#endif
