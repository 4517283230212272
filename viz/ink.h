// What the timeline and the ranks view paint with. They are laid out in pixels and never scaled,
// so text is cut to its room rather than left out.
#ifndef WEIR_VIZ_INK_H
#define WEIR_VIZ_INK_H

#include "viz/figure.h"
#include "viz/pen.h"

typedef struct {
    cairo_t *cr;
    weir_typesetter *typesetter;
    const weir_palette *palette;
} weir_ink;

typedef enum {
    WEIR_ALIGN_LEFT,
    WEIR_ALIGN_CENTRE,
    WEIR_ALIGN_RIGHT,
} weir_align;

typedef struct {
    weir_font font;
    weir_colour colour;
    weir_align align;
} weir_lettering;

// One line, at half the height of `room`, with its end cut off if it is too wide. Returns the width
// that it took, which is 0 if not even its start would fit.
double weir_ink_text(const weir_ink *ink, weir_lettering how, const char *text, weir_rect room);
double weir_ink_width(const weir_ink *ink, weir_font font, const char *text);

// On whole pixels, which are filled many times faster.
void weir_ink_block(const weir_ink *ink, weir_rect rect, weir_colour colour);
// Slanting lines, for time that is spent waiting.
void weir_ink_hatch(const weir_ink *ink, weir_rect rect, weir_colour colour);
// A filled disc with a short text in it.
void weir_ink_badge(const weir_ink *ink, weir_point centre, weir_colour colour, const char *text);
// Limits drawing to the rectangle until cairo_restore.
void weir_ink_clip(const weir_ink *ink, weir_rect rect);

// The ground with this share of a colour in it.
weir_colour weir_ink_wash(const weir_ink *ink, weir_colour colour, double share);
// Colours that tell numbered things apart, and repeat after some. None is that of a finding.
weir_colour weir_ink_hue(const weir_ink *ink, int64_t number);

// As weir_figure_render, for a painter that uses ink. `style` needs no typesetter and no painter.
WEIR_MUST_USE weir_error *weir_ink_render(weir_figure style,
                                          void (*paint)(const void *subject, const weir_ink *ink),
                                          const void *subject, const char *name, weir_text *bytes);

#endif
