// What the parts of the painter share.
#ifndef WEIR_VIZ_BRUSH_H
#define WEIR_VIZ_BRUSH_H

#include "viz/metrics.h"
#include "viz/paint.h"
#include "viz/pen.h"
#include "viz/route.h"

enum {
    // A route is drawn if the rectangle of its ends is this near to what is in sight.
    WEIR_DETOUR = 300,
    // Of each sort of line in a frame, only so many are led around the boxes.
    WEIR_MOST_ROUTED = 32,
};

typedef struct {
    cairo_t *cr;
    const weir_painting *painting;
    const weir_drawing *drawing;
    const weir_overlay *overlay;
    const weir_palette *palette;
    weir_rect visible;
    bool legible;
    double largest_amount; // of the lens, among the boxes
} weir_brush;

static inline bool weir_brush_sees(const weir_brush *brush, weir_rect rect) {
    return weir_rects_overlap(brush->visible, rect);
}

// Draws a line of text if it would be legible, and returns its width if so.
double weir_brush_text(const weir_brush *brush, weir_font font, weir_colour colour,
                       const char *text, weir_point at);

// Adds a line between two things to the path, and returns its route. The line stops `short_by`
// before its end, for an arrowhead. From afar, and with `around` false, it avoids nothing.
weir_route weir_brush_route(const weir_brush *brush, weir_doors from, weir_doors to, bool around,
                            double short_by);

void weir_paint_frame(const weir_brush *brush, const weir_box *box);
void weir_paint_box(const weir_brush *brush, const weir_box *box);
// Of a box that is too small to have a shape.
weir_colour weir_distant_colour(const weir_brush *brush, const weir_box *box);
void weir_paint_tag(const weir_brush *brush, const weir_tag *tag);
// That which has the lens's full colour.
double weir_largest_amount(const weir_drawing *drawing, const weir_lens *lens);
// The colour that the lens gives a box, and how much of it. False if boxes are coloured by kind.
bool weir_lens_tint(const weir_brush *brush, weir_id item, weir_colour *hue, double *strength);
void weir_paint_lens_label(const weir_brush *brush, const weir_box *box);
// The arrows of a finding's waits and the leader of its note, which go under the boxes.
void weir_paint_waits(const weir_brush *brush);
// Whether one of those arrows joins the two boxes.
bool weir_wait_joins(const weir_brush *brush, weir_id first, weir_id second);
// Badges and the note.
void weir_paint_marks(const weir_brush *brush);

#endif
