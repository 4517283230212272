// Gives positions to a drawing's boxes, tags and flows. Each open group is arranged alone,
// innermost first, and is then one cell of its parent.
//
// An edge has a cell of its own in every layer that it passes, a group's heading and foot among
// them, and moves sideways only between layers. So it reaches the real node and crosses no box.
#ifndef WEIR_VIZ_PLACE_H
#define WEIR_VIZ_PLACE_H

#include "viz/drawing.h"

WEIR_MUST_USE weir_error *weir_drawing_place(weir_drawing *drawing, weir_arena *scratch,
                                             weir_arranger *arranger);

#endif
