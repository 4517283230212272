// The inside of a re-execution. The trace's plans run on the real runtime, with every rank as
// threads of this process and one thread making all their calls, one step at a time.
#ifndef WEIR_API_RERUN_RERUN_H
#define WEIR_API_RERUN_RERUN_H

#include "api/handles.h"
#include "api/values.h"
#include "core/runtime/tap.h"
#include "store/tensors.h"

// A variable's storage or an input's, and which recorded bytes it descends from.
typedef struct {
    weir_storage *storage;
    weir_kept_event name; // but for its call
    int64_t loaded;       // the call at which they were kept, or -1
    bool changed;         // updated since
    // As the latest step that was fetched from found it, if that step updates it.
    void *saved;
    bool saved_changed;
} weir_held;

typedef struct {
    weir_context *context;
    weir_map serials; // of `variables`, in decimal
    WEIR_VEC(weir_held *) variables;
    int64_t next; // its calls before this one have been repeated; 0 before any
} weir_rerun_rank;

// One rank's part of a graph.
typedef struct {
    weir_part part;
    weir_runner *runner; // NULL if the rank has none
    weir_open_device *device;
    weir_held **variables; // for each of the job's; NULL where the rank has no piece
    weir_held *inputs;
    weir_storage **ports;
    weir_recorded_call call; // that is being repeated
} weir_rerun_seat;

// Bytes that go into an operand, or are taken from it, at one firing.
typedef struct weir_probe {
    struct weir_probe *next; // of its task
    int32_t operand;
    int32_t micro_batch; // WEIR_NONE: whichever completes it
    bool inserts;
    void *data; // in the register's layout
    bool done;
} weir_probe;

typedef struct {
    weir_tap tap; // first, so that the tap's functions can find the rest
    int32_t index;
    const weir_plan *recorded;
    weir_job *job;        // a copy, with stand-ins for the program's own ops
    weir_plan *replanned; // NULL if the recorded plan runs
    weir_plan plan;       // a view of the one that runs
    const char *reason;   // for compiling again
    bool shared;
    weir_rerun_seat *seats; // for each rank
    weir_ids *makers;       // for each node, the tasks that compute it, by rank
    weir_ids *recorded_makers;

    // For the step in hand:
    int64_t step;
    const weir_machine *reached; // the end of the recorded run; NULL if it completed this step
    weir_probe **probes;         // for each task
} weir_rerun_graph;

struct weir_rerun {
    weir_arena arena;
    weir_trace *trace;
    const char *device; // NULL: the recorded one
    weir_device *host;  // for weir_evaluate; opened when first needed
    int32_t rank_count;
    weir_rerun_rank *ranks;
    WEIR_VEC(weir_rerun_graph *) graphs; // as the trace numbers them; NULL until needed

    // The rank whose calls gave the order, and the first of them that was repeated.
    int32_t lead;
    int64_t start;
    // The step whose variables are saved, if nothing has run since.
    const weir_rerun_graph *saved_graph;
    int64_t saved_step;
    bool saved_complete; // in the trace, when it ran
};

// load.c: loads the graph on its ranks, if it is not loaded.
WEIR_MUST_USE weir_error *weir_rerun_graph_of(weir_rerun *rerun, int32_t index,
                                              weir_rerun_graph **out);
// Frees all but the trace and the choice of device, which leaves it as it was opened.
void weir_rerun_reset(weir_rerun *rerun);

// calls.c: brings the variables to how the step found them. `called` is false if no rank called it.
WEIR_MUST_USE weir_error *weir_rerun_reach(weir_rerun *rerun, weir_rerun_graph *graph, int64_t step,
                                           bool *called);
// Then runs it, with the probes that the graph has been given.
WEIR_MUST_USE weir_error *weir_rerun_run(weir_rerun *rerun, weir_arena *arena,
                                         weir_rerun_graph *graph);

// probes.c
extern const weir_tap weir_rerun_tap;
WEIR_MUST_USE weir_error *weir_rerun_probe(weir_arena *arena, weir_rerun_graph *graph, weir_id task,
                                           weir_probe probe, weir_probe **out);

// join.c: one tensor from its pieces. `pieces` has, for each rank of the value's placement and then
// each of `micro_batches`, plain data; or NULL for a piece that is not needed.
typedef struct {
    weir_id value;
    int32_t only;          // the one piece that is wanted, or WEIR_NONE
    int32_t micro_batches; // 1 for a tensor that is made once a step, or if only one is wanted
    const void **pieces;
} weir_pieces;

WEIR_MUST_USE weir_error *weir_join_pieces(weir_arena *arena, const weir_job *job,
                                           const weir_pieces *pieces, weir_array *out);

#endif
