// The calls of two ranks, of one run or of two, lined up side by side.
#ifndef WEIR_VIZ_RANKS_PAIRING_H
#define WEIR_VIZ_RANKS_PAIRING_H

#include "analysis/collectives/grid.h"

typedef struct {
    const weir_grid *grid;
    int32_t rank;
} weir_caller;

typedef struct {
    const weir_collective *rows[2]; // one may be NULL
    const char *difference;         // "dtype", "only one made it"; NULL if they agree
} weir_call_pair;

typedef struct {
    WEIR_VEC(weir_call_pair) pairs;
    int32_t first_difference; // or WEIR_NONE
} weir_pairing;

// There are two callers. Ranks of one run start from the first collective that they share, since
// each may have kept a different stretch. The result is in the arena.
WEIR_MUST_USE weir_error *weir_pair_calls(weir_arena *arena, const weir_caller *callers,
                                          weir_pairing *out);
// A rank that is best compared with this one: a fellow member of the first bad collective.
int32_t weir_usual_peer(const weir_grid *grid, int32_t rank);

#endif
