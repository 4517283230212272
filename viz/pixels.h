// The commonest shapes, written straight into the pixels that a cairo context draws on. A picture
// has thousands of them, and cairo's general method takes several times as long over each.
//
// Each draws in the context's units and within its clip, which must be a rectangle. It returns
// false and draws nothing unless the target is an opaque image that is only moved and evenly
// scaled.
#ifndef WEIR_VIZ_PIXELS_H
#define WEIR_VIZ_PIXELS_H

#include "viz/pen.h"

bool weir_pixels_box(cairo_t *cr, weir_rect rect, double radius, weir_coat coat);
// Only if the rectangle lies on whole pixels.
bool weir_pixels_block(cairo_t *cr, weir_rect rect, weir_colour colour);
// Slanting lines, one pixel in `period`. Only at a scale of 1.
bool weir_pixels_hatch(cairo_t *cr, weir_rect rect, int period, weir_colour colour);
// The context's path, with round ends and corners. The path stays.
bool weir_pixels_stroke(cairo_t *cr, weir_colour colour, double width);

#endif
