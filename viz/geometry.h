// Points and rectangles in a picture, whose unit is one pixel at a zoom of 1. Y grows downwards.
#ifndef WEIR_VIZ_GEOMETRY_H
#define WEIR_VIZ_GEOMETRY_H

#include <math.h>
#include <stdbool.h>

typedef struct {
    double x, y;
} weir_point;

typedef struct {
    double x, y, width, height;
} weir_rect;

static inline double weir_rect_right(weir_rect rect) {
    return rect.x + rect.width;
}

static inline double weir_rect_bottom(weir_rect rect) {
    return rect.y + rect.height;
}

static inline weir_point weir_rect_centre(weir_rect rect) {
    return (weir_point){rect.x + rect.width / 2, rect.y + rect.height / 2};
}

static inline weir_rect weir_rect_grown(weir_rect rect, double by) {
    return (weir_rect){rect.x - by, rect.y - by, rect.width + 2 * by, rect.height + 2 * by};
}

static inline weir_rect weir_rect_union(weir_rect a, weir_rect b) {
    double x = fmin(a.x, b.x), y = fmin(a.y, b.y);
    return (weir_rect){x, y, fmax(weir_rect_right(a), weir_rect_right(b)) - x,
                       fmax(weir_rect_bottom(a), weir_rect_bottom(b)) - y};
}

static inline bool weir_rects_overlap(weir_rect a, weir_rect b) {
    return a.x < weir_rect_right(b) && b.x < weir_rect_right(a) && a.y < weir_rect_bottom(b) &&
           b.y < weir_rect_bottom(a);
}

static inline bool weir_rect_holds(weir_rect rect, weir_point point) {
    return point.x >= rect.x && point.x <= weir_rect_right(rect) && point.y >= rect.y &&
           point.y <= weir_rect_bottom(rect);
}

// With no call to fmin or fmax, which are not inlined. `low` wins if the two cross.
static inline double weir_clamp(double value, double low, double high) {
    value = value < high ? value : high;
    return value > low ? value : low;
}

// A part of a line, as shares of its length.
typedef struct {
    double from, to;
} weir_stretch;

// Whether the line from `a` to `b` passes through the rectangle's inside, and if so where.
static inline bool weir_line_within(weir_point a, weir_point b, weir_rect rect, weir_stretch *out) {
    *out = (weir_stretch){0, 1};
    for (int axis = 0; axis < 2; axis++) {
        double along = axis ? b.y - a.y : b.x - a.x, low = axis ? rect.y - a.y : rect.x - a.x;
        double high = low + (axis ? rect.height : rect.width);
        if ((low >= 0 && low >= along) || (high <= 0 && high <= along))
            return false;
        if (along == 0)
            continue;
        out->from = weir_clamp((along > 0 ? low : high) / along, out->from, 1);
        out->to = weir_clamp((along > 0 ? high : low) / along, 0, out->to);
    }
    return out->from < out->to;
}

#endif
