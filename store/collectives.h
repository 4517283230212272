// The rows of the `collectives` table, whether a plan made them or they were imported.
#ifndef WEIR_STORE_COLLECTIVES_H
#define WEIR_STORE_COLLECTIVES_H

#include "store/trace.h"

// Types beside those of core/plan/plan.h. An uneven one lists a tensor for each member.
#define WEIR_UNEVEN_ALL_GATHER "uneven_all_gather"
#define WEIR_UNEVEN_REDUCE_SCATTER "uneven_reduce_scatter"
#define WEIR_BARRIER "barrier"
#define WEIR_SEND "send"
#define WEIR_RECV "recv"

// What a rank asked for. Equal ones are one object, so pointers can be compared.
typedef struct {
    const char *type;                  // "all_reduce", "send", ...
    const char *shapes;                // of the inputs, in JSON: "[[64,8]]"
    const char *output_shapes;         // NULL if not recorded
    int64_t elements, output_elements; // over all tensors; -1 if not recorded
    const char *dtype;                 // "" if there is no tensor
    const char *name;                  // of the plan's meeting; NULL if imported
} weir_request;

typedef struct {
    const char *function; // "" if not recorded
    const char *file;
    int32_t line;
} weir_frame;

// Where a request was made. Equal ones are one object.
typedef struct {
    const char *source;          // "file:line" of the innermost frame of the user's own code
    WEIR_VEC(weir_frame) frames; // innermost first; empty unless imported
} weir_stack;

typedef enum {
    WEIR_PART_SCHEDULED, // called; it may be queued behind others
    WEIR_PART_STARTED,
    WEIR_PART_FAILED,  // given up, as after a time-out
    WEIR_PART_RETIRED, // over, and the library does not say whether it succeeded
    WEIR_PART_COMPLETED,
} weir_part_state;

// One row: a rank's part of a collective, a send or a receive.
typedef struct {
    int32_t rank;
    weir_id group;
    int64_t sequence; // parts with the same group and sequence meet each other
    const weir_request *request;
    const weir_stack *stack; // NULL if not recorded
    weir_part_state state;
    bool batched;                // posted together with the rank's previous row
    int64_t step;                // -1 if imported
    int64_t entered_ns, done_ns; // -1 if not recorded
    weir_id task;                // in the plan of the group's graph; WEIR_NONE if imported
} weir_collective;

// What a member is known to have done without a row to show for it. Each is a sequence number that
// stands for those below it too, or -1.
typedef struct {
    int64_t entered, finished;
} weir_member_progress;

// The ranks that meet, or one direction between a sender and a receiver.
typedef struct {
    const char *name;
    const char *description; // "" if it has none
    int32_t graph;           // WEIR_NONE if imported
    weir_ids members;        // ranks, ascending
    bool transfer;
    bool members_inferred; // they are the ranks that have rows, and there may be others
    bool pairs_inferred;   // earlier transfers are lost, so only unfinished ones are surely paired
    weir_member_progress *progress; // for each member; NULL if there is only what the rows say
} weir_group;

typedef enum {
    WEIR_HISTORY_WHOLE,
    WEIR_HISTORY_RECENT,  // earlier or finished rows are left out
    WEIR_HISTORY_CUT_OFF, // later rows are lost
    WEIR_HISTORY_MISSING,
} weir_history_extent;

typedef struct {
    int32_t first, count; // of its rows
    weir_history_extent extent;
    bool hides_transfers; // it sends or receives through a library that records neither
    bool concurrent;      // a row that waits need not hold up the rank's later ones
} weir_rank_history;

typedef struct {
    WEIR_VEC(weir_collective) rows; // by rank, and then in the order of that rank's calls
    WEIR_VEC(weir_group) groups;
    WEIR_VEC(weir_rank_history) ranks; // one for each rank of the trace
    bool imported;
} weir_collectives;

// Pass as `first_step` for the last few steps of each stream, which hold all that is unfinished.
#define WEIR_LAST_STEPS (-1)

// The rows of the steps from `first_step` up to, but not including, `end_step`, over all graphs.
// The cost follows those steps, not the length of the trace. Imported rows have no steps, and all
// are returned, at no cost. The result needs both the arena and the trace.
WEIR_MUST_USE weir_error *weir_trace_collectives(weir_trace *trace, weir_arena *arena,
                                                 int64_t first_step, int64_t end_step,
                                                 weir_collectives *out);

// Whether the trace is of another program's run, with collectives and no graph.
bool weir_trace_is_imported(const weir_trace *trace);
// Such a trace, in memory. It takes over the arena, which holds all that `table` and `warnings`
// point to, even if it fails.
WEIR_MUST_USE weir_error *weir_trace_of_collectives(weir_arena *arena,
                                                    const weir_collectives *table,
                                                    const weir_findings *warnings,
                                                    weir_trace **out);

// As the table writes it: "completed".
const char *weir_part_state_name(weir_part_state state);
// The rank's place among the members, or WEIR_NONE.
int32_t weir_group_member(const weir_group *group, int32_t rank);

#endif
