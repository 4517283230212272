// Ranks by collectives: who entered what, where they disagree, and who waits for whom. It is worked
// out from the `collectives` table alone.
#ifndef WEIR_ANALYSIS_COLLECTIVES_GRID_H
#define WEIR_ANALYSIS_COLLECTIVES_GRID_H

#include "store/collectives.h"

// In order of how much each deserves a look.
typedef enum {
    WEIR_CELL_OUTSIDE,    // the rank is no member
    WEIR_CELL_UNRECORDED, // it has no row, since that part of its history was not kept
    WEIR_CELL_DONE,
    WEIR_CELL_QUEUED,  // unfinished, behind the one that the rank waits in
    WEIR_CELL_WAITING, // unfinished
    WEIR_CELL_UNKNOWN, // its history is missing or cut off
    WEIR_CELL_ABSENT,  // it has not entered
    WEIR_CELL_ODD,     // it differs from the usual row, or there is none, in a way that cannot work
} weir_cell_state;

typedef enum {
    WEIR_DIFFERS_NOT,
    // These two work, and are only doubts.
    WEIR_DIFFERS_IN_SOURCE,
    WEIR_DIFFERS_IN_SHAPE, // the same number of elements
    // These cannot work.
    WEIR_DIFFERS_IN_SIZE,
    WEIR_DIFFERS_IN_DTYPE,
    WEIR_DIFFERS_IN_NAME,
    WEIR_DIFFERS_IN_TYPE,
} weir_disagreement;

// One collective or transfer.
typedef struct {
    weir_id group;
    int64_t sequence;
    weir_ids rows;           // of the table, by rank; never empty
    weir_disagreement field; // the gravest in which they differ
    weir_id usual;   // a row that the odd ones differ from; WEIR_NONE if no side can be taken
    bool by_history; // there was no majority, and earlier rows chose `usual`
    bool settled;    // nobody can still be waiting in it
} weir_column;

typedef struct {
    weir_cell_state state;
    const weir_collective *row; // NULL if there is none
} weir_grid_cell;

typedef struct {
    weir_id column;
    weir_cell_state state; // done, queued or waiting
    bool odd;              // differs in its column's `field`, be that only a doubt
} weir_grid_row;

typedef enum {
    WEIR_RANK_FREE, // is in no collective
    WEIR_RANK_WAITING,
    WEIR_RANK_UNKNOWN, // its history is missing or cut off
} weir_rank_state;

typedef struct {
    weir_rank_state state;
    weir_id row;       // the first that it waits in, else its last, else WEIR_NONE
    int32_t unnoticed; // rows that it has as unfinished, though others finished them
    bool culprit;      // of any cause
    weir_id fold;
} weir_grid_rank;

// Ranks that ended up alike: in the same state, at the same kind of call from the same place,
// though perhaps in different groups.
typedef struct {
    weir_ids ranks; // ascending
} weir_rank_fold;

// Each of `waiting` waits for each of `awaited`.
typedef struct {
    weir_id column;
    weir_ids waiting; // ranks, ascending
    weir_ids awaited; // ranks, ascending; empty if every member is there
    bool in_cycle;
} weir_grid_wait;

typedef enum {
    WEIR_CAUSE_MISMATCH,  // the column's members disagree
    WEIR_CAUSE_CYCLE,     // ranks wait for each other
    WEIR_CAUSE_ABSENT,    // awaited ranks are in no collective
    WEIR_CAUSE_NO_RECORD, // awaited ranks left no history
    WEIR_CAUSE_OUTDATED,  // the histories of awaited ranks end before they did
    WEIR_CAUSE_ALL_THERE, // every known member has entered, and none has finished
} weir_cause_kind;

// Where a chain of waits ends, or where ranks first disagree.
typedef struct {
    weir_cause_kind kind;
    weir_id column;
    weir_ids ranks;    // ascending: those that it is about
    weir_ids culprits; // those of them that the evidence blames
    weir_ids cycle;    // ranks, each waiting for the next and the last for the first
    bool by_history;   // earlier rows chose the culprits
    bool doubtful;     // a sound run could leave the same evidence
} weir_cause;

typedef WEIR_VEC(weir_cause) weir_causes;

typedef struct {
    weir_ids columns; // in sequence
    int64_t *reached; // for each member: the last sequence number that it entered, or -1
} weir_grid_group;

typedef struct {
    weir_collectives table;
    // A group's columns are in sequence; those of different groups are mingled by time of entry.
    WEIR_VEC(weir_column) columns;
    weir_grid_row *rows;            // for each row of the table
    weir_grid_group *groups;        // for each group of the table
    weir_grid_rank *ranks;          // for each rank
    WEIR_VEC(weir_rank_fold) folds; // culprits first, and then by lowest rank
    WEIR_VEC(weir_grid_wait) waits; // by column
    weir_causes causes;             // the doubtful last

    // The first bad cell, or WEIR_NONE twice. Its column's `field` is what differs, if anything.
    weir_id bad_column;
    int32_t bad_rank;
} weir_grid;

// The grid is in the arena, and borrows what the table points to. Its size follows the rows, not
// ranks times columns.
WEIR_MUST_USE weir_error *weir_grid_build(weir_arena *arena, const weir_collectives *table,
                                          weir_grid *out);

// Takes logarithmic time.
weir_grid_cell weir_grid_cell_at(const weir_grid *grid, int32_t rank, weir_id column);

// Lower case: "dtype".
const char *weir_difference_name(weir_disagreement field);
// "all_reduce of f32 [64,8]"
weir_label weir_request_label(const weir_request *request);
// "collective 8 of group 3 (dp0)", "transfer 2 of 0->1"
weir_label weir_column_label(const weir_grid *grid, weir_id column);

#endif
