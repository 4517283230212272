// The rows of a timeline and the time that it covers. It never changes and holds no firings: those
// are read for one stretch at a time (scene.h), so a long run costs no more than a short one.
#ifndef WEIR_VIZ_TIMELINE_TIMELINE_H
#define WEIR_VIZ_TIMELINE_TIMELINE_H

#include "analysis/collectives/grid.h"
#include "viz/diagram.h"

typedef enum {
    WEIR_ROW_PHASES,  // runs of a stream's firings with one pass and micro-batch
    WEIR_ROW_SCOPES,  // runs of them within one scope
    WEIR_ROW_FIRINGS, // those that hold the stream up
    WEIR_ROW_POSTED,  // those that it goes on beside
    WEIR_ROW_MEMORY,
    WEIR_ROW_COLLECTIVES, // of an imported run
} weir_row_kind;

typedef struct {
    weir_row_kind kind;
    int32_t rank;
    int32_t graph;  // WEIR_NONE unless it is of a stream
    weir_id stream; // likewise
    int32_t depth;  // of the scopes, from 1
    const char *title;
    double y, height;
} weir_row;

// A stream's rows, or WEIR_NONE. Those of its phases and scopes run from `first` up to `firings`.
typedef struct {
    weir_id first, firings, posted;
    bool calls; // it is the program's own, and may run many steps ahead
    bool computes;
} weir_stream_rows;

typedef struct {
    const weir_plan *plan; // NULL if it has no rows
    weir_diagram diagram;  // for the tasks' titles and looks
    weir_stream_rows *streams;
    int32_t micro_batches;
    int64_t firings_per_step;

    bool unrolled; // each micro-batch has tasks of its own, as in a schedule
} weir_timeline_graph;

typedef struct {
    weir_id first_row, main_row, memory_row; // or WEIR_NONE
    int32_t host;                            // ranks with the same one share a clock
} weir_timeline_rank;

typedef struct {
    WEIR_VEC(weir_timeline_graph) graphs; // as the trace has them
    WEIR_VEC(weir_timeline_rank) ranks;
    WEIR_VEC(weir_row) rows; // from the top down; none if there is nothing to show
    const weir_grid *grid;   // only for an imported run
    bool estimated;          // nothing was run: it is one step of an ideal machine
    bool unfinished;         // something had not ended at `end_ns`
    bool folded;             // only streams that compute have rows
    bool has_pass[WEIR_PASS_COUNT];
    int32_t shown_graphs, host_count;
    int64_t start_ns, end_ns;
    double height;
} weir_timeline;

typedef struct {
    int64_t from_ns, to_ns;
} weir_period;

typedef enum {
    WEIR_STREAMS_BY_SIZE, // all, unless the ranks are many and nothing is unfinished
    WEIR_STREAMS_ALL,
    WEIR_STREAMS_COMPUTING,
} weir_stream_choice;

// It has the rows of one graph, and of any other that was left unfinished. It is in the arena, and
// borrows the trace's plans or imported rows.
WEIR_MUST_USE weir_error *weir_timeline_create(weir_arena *arena, weir_trace *trace, int32_t graph,
                                               weir_stream_choice streams, weir_timeline *out);

// All of the run, with room after it for what never ended.
weir_period weir_timeline_whole(const weir_timeline *timeline);
// One step with a little around it. For a step past the last, it is how the run ended.
WEIR_MUST_USE weir_error *weir_timeline_step(const weir_timeline *timeline, weir_trace *trace,
                                             int32_t graph, int64_t step, weir_period *out);

// Whether it is a pipeline schedule, which is best seen as a timeline.
bool weir_is_schedule(const weir_trace *trace);
weir_pass weir_task_pass(const weir_plan *plan, weir_id task);
// Whether the task's firings belong to single micro-batches.
bool weir_task_is_micro(const weir_timeline_graph *graph, weir_id task);
// The position from which all that a stream computes is the update. Earlier updates are strewn
// among other work, and are not phases of their own.
int32_t weir_final_update(const weir_plan *plan, const weir_stream *stream);
// How many bytes of the scope name its first `depth` levels; 0 if it has fewer.
size_t weir_scope_prefix(const char *scope, int32_t depth);

#endif
