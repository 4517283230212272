// Reads a trace. One thread at a time may use it; its jobs and plans never change, so any may read
// those. What it returns lives as long as it does, unless an arena is passed.
#ifndef WEIR_STORE_TRACE_H
#define WEIR_STORE_TRACE_H

#include "core/base/file.h"
#include "core/base/finding.h"
#include "core/plan/plan.h"

typedef struct weir_trace weir_trace;

typedef struct {
    const weir_job *job;
    const weir_plan *plan; // NULL if the job was not compiled
    // These count from the start of the run, whatever the trace has kept of it.
    int64_t steps_begun;     // steps of which any firing was recorded
    int64_t steps_completed; // steps, from the first on, of which every firing is known to end
    int64_t first_step;      // kept for all ranks: 0, unless only the last steps were
    int64_t steps_passed;    // as those completed, but taking firings lost in a gap to have ended
} weir_trace_graph;

// Whether the trace holds it. Step 0 of a graph that never ran counts.
static inline bool weir_graph_has_step(const weir_trace_graph *graph, int64_t step) {
    return step >= graph->first_step && (step < graph->steps_begun || step == 0);
}

typedef enum {
    WEIR_RUN_NONE,        // nothing was run: a job or a plan alone
    WEIR_RUN_CLOSED,      // the program closed the trace
    WEIR_RUN_LIVE,        // it is still being written
    WEIR_RUN_INTERRUPTED, // the writer is gone and did not close it
} weir_run_status;

typedef struct {
    weir_run_status status; // WEIR_RUN_NONE if nothing of it was found
    bool incomplete;        // side files of its own are missing or damaged
    const char *host;
    int64_t pid;
    weir_ids ranks; // ascending: those that it is known to have run

    // In the run's time, into which its own clock is put by the wall clocks of the machines.
    int64_t opened_ns, heartbeat_ns;
    int64_t resident_bytes, limit_bytes; // memory: last used, and allowed; 0 if unknown
    struct {
        int32_t signal; // that ended it; 0 if it called exit, and -1 if it left no word
        int64_t sender; // a process id; 0 for the kernel, the terminal or the process itself
        int64_t at_ns;
        int32_t graph; // with `stream`, that of the thread that took it; or WEIR_NONE
        weir_id stream;
    } ending;
} weir_trace_process;

// Records of a stream that were lost to a full disk, the first of them in `step`.
typedef struct {
    int32_t graph, rank;
    int64_t step, records;
} weir_trace_gap;

typedef struct {
    weir_run_status status;
    int32_t rank_count;
    WEIR_VEC(weir_trace_graph) graphs; // "graph" below is an index into these
    // As recorded, in order, warnings included; then a warning for each part that the trace lacks.
    weir_findings findings;
    WEIR_VEC(weir_trace_process) processes;
    WEIR_VEC(weir_trace_gap) gaps;
} weir_trace_contents;

// Whether the first bytes of a file are those of an SQLite database.
bool weir_trace_recognize(weir_bytes start);
// The file is untrusted. What a dead or live writer has not yet moved into it is included.
WEIR_MUST_USE weir_error *weir_trace_open(const char *path, weir_trace **out);
// A trace of no run, in memory. Takes over the job and the plan, which may be NULL, even if it
// fails. The findings are copied, and may be NULL.
WEIR_MUST_USE weir_error *weir_trace_of_graph(weir_job *job, weir_plan *plan,
                                              const weir_findings *findings, weir_trace **out);
// Adds a further job to such a trace, and takes it over even if it fails.
WEIR_MUST_USE weir_error *weir_trace_add_job(weir_trace *trace, weir_job *job);
void weir_trace_close(weir_trace *trace);

// Takes in what a live run has recorded since, at a cost that follows that alone. If `changed` is
// set, all that the trace has returned is stale, except that jobs and plans stay, and graphs keep
// their indices. If it fails, the trace describes what it did before.
WEIR_MUST_USE weir_error *weir_trace_refresh(weir_trace *trace, bool *changed);

const weir_trace_contents *weir_trace_describe(const weir_trace *trace);
// Fails if there is no such graph, or it has no plan.
WEIR_MUST_USE weir_error *weir_trace_plan(const weir_trace *trace, int32_t graph,
                                          const weir_plan **out);
// A note of the sink's, or NULL.
const char *weir_trace_note(const weir_trace *trace, const char *key);
// Adds or replaces a note, in memory only.
WEIR_MUST_USE weir_error *weir_trace_set_note(weir_trace *trace, const char *key,
                                              const char *value);

// Times count from the start of the run.
typedef struct {
    int64_t sequence;
    int64_t start_ns;
    int64_t end_ns; // -1 if it did not end
} weir_recorded_firing;

typedef WEIR_VEC(weir_recorded_firing) weir_recorded_firings;

// A stream's firings with sequence numbers from `first` up to, but not including, `end`. The cost
// follows the number returned, not the length of the trace.
WEIR_MUST_USE weir_error *weir_trace_firings(weir_trace *trace, weir_arena *arena, int32_t graph,
                                             weir_id stream, int64_t first, int64_t end,
                                             weir_recorded_firings *out);
// The first sequence number from `first` on that was recorded, or -1.
WEIR_MUST_USE weir_error *weir_trace_next_recorded(weir_trace *trace, int32_t graph, weir_id stream,
                                                   int64_t first, int64_t *out);

// How far a stream had got when the trace ended, or was opened.
typedef struct {
    int32_t rank;    // that ran it
    int32_t process; // WEIR_NONE if nothing of it was recorded
    int64_t first;   // the sequence number from which its firings were kept
    int64_t begun;   // the sequence number after its last recorded firing
    // Sequence numbers, ascending. Earlier firings with no end lost it in a gap of the trace.
    WEIR_VEC(int64_t) unfinished;
} weir_stream_progress;

// The sequence number below which all its firings have ended.
static inline int64_t weir_settled_firings(const weir_stream_progress *progress) {
    return progress->unfinished.count ? progress->unfinished.at[0] : progress->begun;
}

// An array with one entry for each of the plan's streams; NULL if the graph has no plan.
const weir_stream_progress *weir_trace_progress(const weir_trace *trace, int32_t graph);

typedef struct {
    int32_t rank, micro_batch;
    weir_meta meta;
    const char *placement, *sbp;
    bool derived;  // the tensor was fused away, so it had no header of its own
    bool rejected; // offered to a call that was refused
} weir_recorded_meta;

typedef WEIR_VEC(weir_recorded_meta) weir_recorded_metas;

// The rows of tensor_metas for one value at one step, by rank, with rejected ones first.
WEIR_MUST_USE weir_error *weir_trace_metas(weir_trace *trace, weir_arena *arena, int32_t graph,
                                           weir_id value, int64_t step, weir_recorded_metas *out);

typedef struct {
    int64_t firings; // that ended
    int64_t total_ns, longest_ns;
    bool sampled; // these are scaled up from some of the steps, and the longest is of those
} weir_task_time;

// Beyond this many firings of a graph, times are taken from steps spread evenly over the trace.
#define WEIR_MOST_FIRINGS_TIMED 1000000

// Fills an array in the arena that has one entry for each task.
WEIR_MUST_USE weir_error *weir_trace_task_times(weir_trace *trace, weir_arena *arena, int32_t graph,
                                                weir_task_time **out);

#endif
