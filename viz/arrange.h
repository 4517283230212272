// Orders and spaces the cells of one open group, whose layers are already chosen. Graphviz does it,
// in a child process with a deadline; it is given numbers only, never a name from a file.
#ifndef WEIR_VIZ_ARRANGE_H
#define WEIR_VIZ_ARRANGE_H

#include "core/base/map.h"

#define WEIR_CELL_GAP 18.0

// A box, or the room for an edge to pass through a layer.
typedef struct {
    int32_t layer;
    double width;
    double x; // of its centre: the result
} weir_cell;

// From a cell to one in the next layer. A heavier link is kept straighter.
typedef struct {
    weir_id from, to;
    int32_t weight;
} weir_cell_link;

typedef struct {
    int32_t layer_count;
    WEIR_VEC(weir_cell) cells;
    WEIR_VEC(weir_cell_link) links;
    weir_ids ordered; // cells of one layer that must stand from left to right
} weir_arrangement;

// Remembers its results, so groups that are alike are arranged once. Zeroed is ready. One thread at
// a time may use it.
typedef struct {
    const char *program; // NULL: what WEIR_DOT names, or "dot"
    int64_t patience_ns; // for one group; 0 is WEIR_DOT_SECONDS, or 3 seconds
    int32_t launches;    // of the program, so far

    // Asked before each group; true ends the layout with WEIR_CANCELLED. May be NULL.
    bool (*is_unwanted)(void *asker);
    void *asker;

    weir_arena arena;
    weir_map known;
    WEIR_VEC(struct weir_known_arrangement) results;
} weir_arranger;

// No two cells of a layer overlap afterwards. If Graphviz is missing, fails or takes too long, a
// simpler method is used and `trouble` is set to the reason, which lives as long as the arranger.
WEIR_MUST_USE weir_error *weir_arrange(weir_arranger *arranger, weir_arrangement *arrangement,
                                       const char **trouble);
void weir_arranger_free(weir_arranger *arranger);

#endif
