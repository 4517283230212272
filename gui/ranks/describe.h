// What the inspector says of ranks and collectives.
#ifndef WEIR_GUI_RANKS_DESCRIBE_H
#define WEIR_GUI_RANKS_DESCRIBE_H

#include "gui/sheet.h"
#include "viz/ranks/wait_graph.h"

// The state's rank and collective, or else all ranks. `graph` may be NULL. Returns true.
bool weir_describe_focus(weir_sheet *sheet, const weir_grid *grid, const weir_wait_graph *graph);
// A rank's part of a collective, with its stack.
void weir_describe_collective(weir_sheet *sheet, const weir_grid *grid, const weir_collective *row,
                              const char *title);

#endif
