// Where a run's events go. The core knows nothing of how they are kept.
//
// All the ranks of a process share one sink, and any thread may call it. Times are on weir_now's
// clock. The functions that return nothing cannot fail: a sink in trouble warns and marks a gap.
#ifndef WEIR_CORE_RUNTIME_SINK_H
#define WEIR_CORE_RUNTIME_SINK_H

#include "core/base/finding.h"
#include "core/plan/plan.h"
#include "core/runtime/tensor_events.h"

typedef struct weir_sink weir_sink;
// The events of one stream. Its users take turns, so it needs no lock.
typedef struct weir_lane weir_lane;

// Names a graph within a run, the same in every process. Never 0.
typedef uint64_t weir_graph_key;

// Ids are those of the whole plan, as given to `add_graph`.
typedef struct {
    weir_id task;
    int32_t micro_batch;
    int64_t step;
    int64_t sequence; // along its stream
    int64_t start_ns;
} weir_firing_event;

// What a live header showed. It is sent when a value is first reported (weir_plan_reports) on a
// rank, and again whenever it has changed; until then the last one holds.
typedef struct {
    weir_id value;
    int32_t micro_batch;
    int64_t step;
    weir_meta meta; // of this rank's piece
    // As weir_placement_label and weir_sbp_label write them.
    const char *placement, *sbp;
    // An input that a call was refused for. It was seen this once, and there is no firing. The
    // next call has the same step number.
    bool rejected;
} weir_meta_event;

struct weir_sink {
    // Once for each graph, by the rank that compiled it; other ranks may open lanes before that. A
    // job that could not be compiled has no plan. Both are borrowed for the call.
    weir_error *(*add_graph)(weir_sink *sink, weir_graph_key key, const weir_job *job,
                             const weir_plan *plan);
    weir_error *(*open_lane)(weir_sink *sink, weir_graph_key key, int32_t rank, weir_id stream,
                             weir_lane **out);
    void (*close_lane)(weir_lane *lane);

    // A lane's firings begin in sequence. They may end in another order, and on a device `ended`
    // brings a better start time. A firing's metas are sent before it ends.
    void (*began)(weir_lane *lane, const weir_firing_event *firing);
    void (*ended)(weir_lane *lane, const weir_firing_event *firing, int64_t end_ns);
    void (*saw_meta)(weir_lane *lane, const weir_meta_event *meta);

    // It survives the death of the process from the moment that this returns.
    void (*found)(weir_sink *sink, const weir_finding *finding);
    // A fact about the run, such as "device". A later note with the same key replaces it.
    void (*note)(weir_sink *sink, const char *key, const char *value);

    // Only a run that records stats or values sends these. A firing's are sent before it ends.
    // They are NULL in a sink that takes none.
    void (*measured)(weir_lane *lane, const weir_stats_event *stats);
    void (*called)(weir_lane *lane, const weir_call_event *call);
    void (*keep)(weir_lane *lane, const weir_kept_event *kept, weir_bytes bytes);
};

#endif
