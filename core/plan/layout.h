// How a register's elements are ordered in memory. Backends choose among these; the caller's
// tensors are always plain.
#ifndef WEIR_CORE_PLAN_LAYOUT_H
#define WEIR_CORE_PLAN_LAYOUT_H

#include <stdbool.h>

#include "weir/meta.h"

typedef enum {
    WEIR_LAYOUT_PLAIN,         // row-major
    WEIR_LAYOUT_CHANNELS_LAST, // N, H, W, C of a tensor [N,C,H,W]
    WEIR_LAYOUT_COUNT,
} weir_layout;

const char *weir_layout_name(weir_layout layout);
bool weir_layout_fits(weir_layout layout, const weir_meta *meta);
// Where, in elements, the layout keeps the element that a plain tensor has at `index`.
int64_t weir_layout_position(weir_layout layout, const weir_meta *meta, int64_t index);

#endif
