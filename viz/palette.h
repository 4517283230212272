// The colours of a picture, in the two themes. Red is kept for findings.
#ifndef WEIR_VIZ_PALETTE_H
#define WEIR_VIZ_PALETTE_H

#include "viz/overlay.h"

typedef uint32_t weir_colour; // 0xRRGGBB

typedef struct {
    weir_colour ground, card, text, dim_text, wire, accent, alarm;
    double tint; // how much of a look's colour a heading takes
    weir_colour looks[WEIR_LOOK_COUNT];
    weir_colour states[WEIR_STATE_COUNT];
} weir_palette;

const weir_palette *weir_palette_of(bool dark);
// `share` of the way from one colour to the other.
weir_colour weir_mix(weir_colour from, weir_colour to, double share);

#endif
