// The sizes that layout and painting must agree on.
#ifndef WEIR_VIZ_METRICS_H
#define WEIR_VIZ_METRICS_H

#include "viz/drawing.h"
#include "viz/type.h"

enum {
    WEIR_HEADING_HEIGHT = 28,
    WEIR_LINE_HEIGHT = 16,
    WEIR_TEXT_INSET = 11,
    WEIR_WORD_GAP = 7,
    WEIR_EXPANDER_WIDTH = 26,
    WEIR_BADGE_WIDTH = 18,
    WEIR_GROUP_HEIGHT = 38,
    WEIR_TAG_HEIGHT = 18,
    WEIR_TAG_INSET = 7,
    WEIR_TAG_GAP = 5,
    WEIR_SLOT_PITCH = 9,
    WEIR_MOST_DRAWN_SLOTS = 6, // more are shown as a bar and a count
    WEIR_BAR_WIDTH = 18,
};

// Of a box's expander, title and caption.
double weir_heading_width(weir_typesetter *typesetter, const weir_item *item);
// How many slots the tag shows. A control edge with a slot for every queued call shows none.
int32_t weir_tag_slots(const weir_diagram *diagram, const weir_tag *tag);
// These give a size, at the origin. The box is not open.
weir_rect weir_box_size(weir_typesetter *typesetter, const weir_fold *fold, weir_id item);
weir_rect weir_tag_size(weir_typesetter *typesetter, const weir_diagram *diagram,
                        const weir_tag *tag);

#endif
