// Puts the children of each open group into layers, so that edges run downwards.
#ifndef WEIR_VIZ_LAYERS_H
#define WEIR_VIZ_LAYERS_H

#include "viz/drawing.h"

// A group's layer 0 is its heading, where edges come in, and its last is where they leave.
typedef struct {
    int32_t *layer; // for each box, within its parent
    int32_t *last;  // for each open box
} weir_layers;

// Also makes stubs of the flows that would run upwards or be too long.
WEIR_MUST_USE weir_error *weir_layers_assign(weir_arena *arena, weir_drawing *drawing,
                                             weir_layers *out);

// The two siblings that a flow passes between: they are, or hold, its ends.
void weir_flow_siblings(const weir_drawing *drawing, const weir_flow *flow, weir_id *from,
                        weir_id *to);

#endif
