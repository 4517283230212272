// Finds a way around the boxes for a line that the layout gave no lane: a wait, a meeting, a stub
// that is shown whole, the leader of a note.
#ifndef WEIR_VIZ_ROUTE_H
#define WEIR_VIZ_ROUTE_H

#include "viz/drawing.h"

enum {
    WEIR_MOST_DOORS = 3,
    WEIR_MOST_ROUTE_POINTS = 24,
};

// A point on an outline, and the direction, of length 1, in which a line leaves it.
typedef struct {
    weir_point at, outwards;
} weir_door;

// An end of a line may use any of these. Those past the last are zero.
typedef struct {
    weir_door at[WEIR_MOST_DOORS];
} weir_doors;

// Straight pieces from a door to a door.
typedef struct {
    weir_point at[WEIR_MOST_ROUTE_POINTS];
    int32_t count;
} weir_route;

// On the left and the right of the rectangle, this far below its top.
weir_doors weir_side_doors(weir_rect rect, double down);

// The shortest route that crosses no closed box, tag or heading. Where very many are in the way it
// avoids only some. Routes are remembered with the drawing, and any thread may ask.
weir_route weir_route_around(const weir_drawing *drawing, weir_doors from, weir_doors to);
// The shortest whatever it crosses, which costs nothing to find.
weir_route weir_route_across(weir_doors from, weir_doors to);
// Whether the rectangle covers no closed box, tag or heading.
bool weir_drawing_is_clear(const weir_drawing *drawing, weir_rect rect);

weir_route_memory *weir_route_memory_create(void);
void weir_route_memory_destroy(weir_route_memory *memory);

#endif
