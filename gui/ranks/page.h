// What the parts of the ranks page share.
#ifndef WEIR_GUI_RANKS_PAGE_H
#define WEIR_GUI_RANKS_PAGE_H

#include "gui/pages/board.h"
#include "gui/pages/parts.h"
#include "viz/ranks/matrix.h"

typedef struct {
    WeirState *state;
    GtkWidget *holder, *divider;
    bool stale;   // it is to be read, once the page is on show
    bool in_grid; // the arrow keys move there, and not among the cards
    GCancellable *reading;

    weir_arena *shared;
    const weir_wait_graph *graph; // NULL until it is read
    GtkWidget *wait_board, *summary;
    weir_point wait_size, wait_scroll;
    weir_wait_pick hovered_wait;

    const weir_grid *grid; // the graph's, or that of the steps around the cursor
    int64_t step;          // that it was read for, or WEIR_LAST_STEPS
    GtkWidget *grid_pane, *grid_board, *groups;
    weir_id group;
    bool *open; // for each card
    weir_matrix matrix;
    weir_matrix_view view;
    weir_spot selected, hovered;
    bool opening;  // the view is to go to the first bad cell, once it has a size
    bool updating; // widgets are being changed to match
} weir_ranks_pane;

// Either may be WEIR_NONE.
void weir_ranks_pane_select(weir_ranks_pane *pane, const weir_grid *grid, int32_t rank,
                            weir_id column);

// wait_pane.c
GtkWidget *weir_wait_pane_new(weir_ranks_pane *pane);
// Scrolls to the selected rank's card.
void weir_wait_pane_follow(weir_ranks_pane *pane);
// These return whether there was somewhere to go.
bool weir_wait_pane_walk(weir_ranks_pane *pane, weir_point direction);
bool weir_wait_pane_go_to_awaited(weir_ranks_pane *pane);

// grid_pane.c
GtkWidget *weir_grid_pane_new(weir_ranks_pane *pane);
// After the grid has changed. With `afresh` it forgets the group and the place that it was at.
void weir_grid_pane_load(weir_ranks_pane *pane, bool afresh);
// Scrolls to the selection, in another group if need be.
void weir_grid_pane_follow(weir_ranks_pane *pane);
weir_matrix_painting weir_grid_pane_painting(const weir_ranks_pane *pane);
bool weir_grid_pane_walk(weir_ranks_pane *pane, weir_point direction);
void weir_grid_pane_toggle(weir_ranks_pane *pane);
void weir_grid_pane_widen(weir_ranks_pane *pane, bool wide);
void weir_grid_pane_move(void *owner, weir_point by);

#endif
