// The one painter, for the window and for every kind of file.
#ifndef WEIR_VIZ_PAINT_H
#define WEIR_VIZ_PAINT_H

#include "viz/palette.h"
#include "viz/type.h"

typedef struct {
    const weir_drawing *drawing;
    const weir_overlay *overlay; // of the drawing's fold
    const weir_palette *palette;
    weir_typesetter *typesetter;
    weir_pick selected, hovered;
    double zoom; // text is left out where it would be too small to read
} weir_painting;

// Draws in the drawing's units, and only what is within cairo's clip. It does not paint the ground.
void weir_paint(const weir_painting *painting, cairo_t *cr);
// Draws again the label on a box's edge, for a caller that has drawn on that edge.
void weir_paint_label_of(const weir_painting *painting, const weir_box *box, cairo_t *cr);
// All that it can draw, a finding's note included.
weir_rect weir_paint_bounds(const weir_painting *painting);
// Where the note on the finding's subject is. False if there is none.
bool weir_paint_note_area(const weir_painting *painting, weir_rect *out);

// For legends.
weir_colour weir_lens_colour(const weir_palette *palette, weir_lens_kind kind);

#endif
