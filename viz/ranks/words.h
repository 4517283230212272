// Reading a grid of collectives, and the few words in which pictures speak of it.
#ifndef WEIR_VIZ_RANKS_WORDS_H
#define WEIR_VIZ_RANKS_WORDS_H

#include "analysis/collectives/grid.h"
#include "core/plan/machine.h"

// Those of the run, or of a plan that has more.
int32_t weir_ranks_in(const weir_trace_contents *contents);
// The grid of the steps around this one, or of WEIR_LAST_STEPS, in the arena.
WEIR_MUST_USE weir_error *weir_grid_read(weir_arena *arena, weir_trace *trace, int64_t step,
                                         weir_grid **out);
// NULL if nobody waits in the column.
const weir_grid_wait *weir_wait_in(const weir_grid *grid, weir_id column);
// The column with this sequence number in a group of this name that has the rank, which may be -1
// for any; or WEIR_NONE.
weir_id weir_find_column(const weir_grid *grid, const char *group, int64_t sequence, int32_t rank);
// The row that speaks for a column: the usual one, or else its first.
const weir_collective *weir_usual_row(const weir_grid *grid, weir_id column);

// The task that is needed, or if that is a receive, its send.
weir_id weir_awaited_task(const weir_plan *plan, const weir_need *need);

// "ranks 0-5, 7 and 9", or "512 ranks" if that would be long.
weir_label weir_ranks_label(const weir_ids *ranks);
// Its description where it has one, and its name.
weir_label weir_group_label(const weir_group *group);
// A list of one shape loses its outer brackets.
weir_label weir_shapes_label(const char *shapes);
// "AR" for an all_reduce.
weir_label weir_type_initials(const char *type);
// "train.py:12", without the folders.
const char *weir_short_source(const weir_collective *row);

#endif
