// The shapes that pictures are made of.
#ifndef WEIR_VIZ_PEN_H
#define WEIR_VIZ_PEN_H

#include <cairo.h>

#include "viz/palette.h"

typedef enum {
    WEIR_SOLID,
    WEIR_DASHED,
    WEIR_DOTTED,
} weir_dash;

#define WEIR_NO_COLOUR ((weir_colour)UINT32_MAX)

typedef struct {
    weir_colour fill; // or WEIR_NO_COLOUR
    weir_colour edge;
    double edge_width; // 0 for no edge
    weir_dash dash;
} weir_coat;

void weir_pen_colour(cairo_t *cr, weir_colour colour);

// These add to the path.
void weir_pen_rounded(cairo_t *cr, weir_rect rect, double radius);
void weir_pen_chamfered(cairo_t *cr, weir_rect rect, double corner);
void weir_pen_circle(cairo_t *cr, weir_point centre, double radius);
// `direction` has a length of 1.
void weir_pen_arrowhead(cairo_t *cr, weir_point tip, weir_point direction, double length);

// These use the path up.
void weir_pen_fill(cairo_t *cr, weir_colour colour);
void weir_pen_stroke(cairo_t *cr, weir_colour colour, double width, weir_dash dash);
void weir_pen_coat(cairo_t *cr, weir_coat coat);

// A whole rectangle with round corners, far quicker than by way of the path.
void weir_pen_box(cairo_t *cr, weir_rect rect, double radius, weir_coat coat);

// Each state has a shape of its own, about 12 across, so that none is told by colour alone.
void weir_pen_state(cairo_t *cr, weir_point centre, weir_task_state state, weir_colour colour);

#endif
