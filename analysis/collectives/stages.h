// The stages of weir_grid_build, in order, and what they share.
#ifndef WEIR_ANALYSIS_COLLECTIVES_STAGES_H
#define WEIR_ANALYSIS_COLLECTIVES_STAGES_H

#include "analysis/collectives/grid.h"

// Fills in each column's `field` and `usual`, marks the odd rows, and adds the mismatches.
WEIR_MUST_USE weir_error *weir_grid_compare(weir_arena *arena, weir_grid *grid);
// Settles columns, and fills in the states of rows and ranks, and the waits.
WEIR_MUST_USE weir_error *weir_grid_find_waits(weir_arena *arena, weir_grid *grid);
// Adds the causes that lie with awaited ranks, and then the cycles, which weir_grid_find_cycles
// proposes.
WEIR_MUST_USE weir_error *weir_grid_find_causes(weir_arena *arena, weir_grid *grid);
WEIR_MUST_USE weir_error *weir_grid_find_cycles(weir_arena *arena, weir_grid *grid,
                                                weir_causes *out);

static inline bool weir_cannot_work(weir_disagreement field) {
    return field >= WEIR_DIFFERS_IN_SIZE;
}

static inline bool weir_is_unfinished(const weir_collective *row) {
    return row->state < WEIR_PART_RETIRED;
}

// Whether the rank's history may lack its last rows.
static inline bool weir_lacks_history(const weir_grid *grid, int32_t rank) {
    return grid->table.ranks.at[rank].extent >= WEIR_HISTORY_CUT_OFF;
}

// Whether one member can finish the collective before another has entered it.
bool weir_has_root(const weir_request *request);
// The rank's row in the column, or WEIR_NONE.
weir_id weir_column_row(const weir_grid *grid, weir_id column, int32_t rank);

#endif
