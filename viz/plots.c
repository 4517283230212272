#include "viz/plots.h"

#include <inttypes.h>

enum {
    AXIS_HEIGHT = 17,
    AXIS_WIDTH = 50,
    INSET = 7,
    MOST_DOTS = 24,
    LARGEST_CELL = 22,
};

static void write_small(const weir_ink *ink, weir_align align, weir_label text, weir_rect room) {
    weir_ink_text(ink, (weir_lettering){WEIR_FONT_SMALL, ink->palette->dim_text, align}, text.chars,
                  room);
}

static weir_label number(double value) {
    return weir_label_printf(value == round(value) && fabs(value) < 1e7 ? "%.0f" : "%.3g", value);
}

// Draws the line under `plot`, with a text below each end.
static void paint_axis(const weir_ink *ink, weir_rect plot, weir_label left, weir_label right) {
    weir_rect room = {plot.x, weir_rect_bottom(plot) + 2, plot.width, AXIS_HEIGHT - 2};
    weir_ink_block(ink, (weir_rect){plot.x, weir_rect_bottom(plot), plot.width, 1},
                   weir_mix(ink->palette->card, ink->palette->text, 0.25));
    write_small(ink, WEIR_ALIGN_LEFT, left, room);
    write_small(ink, WEIR_ALIGN_RIGHT, right, room);
}

static void paint_cross(const weir_ink *ink, weir_point at, double reach, weir_colour colour) {
    for (int side = -1; side <= 1; side += 2) {
        cairo_move_to(ink->cr, at.x - reach, at.y - side * reach);
        cairo_line_to(ink->cr, at.x + reach, at.y + side * reach);
    }
    weir_pen_stroke(ink->cr, colour, 1.5, WEIR_SOLID);
}

typedef struct {
    weir_rect plot;
    double first, steps, low, high;
} scale;

static scale scale_of(weir_rect area, const weir_history *history) {
    scale s = {{area.x + AXIS_WIDTH, area.y, area.width - AXIS_WIDTH, area.height - AXIS_HEIGHT},
               (double)history->points[0].step,
               (double)(history->points[history->count - 1].step - history->points[0].step),
               INFINITY,
               -INFINITY};
    for (int32_t i = 0; i < history->count; i++)
        if (isfinite(history->points[i].low) && isfinite(history->points[i].high)) {
            s.low = fmin(s.low, history->points[i].low);
            s.high = fmax(s.high, history->points[i].high);
        }
    return s;
}

static weir_point place(const scale *s, int64_t step, double value) {
    weir_rect inner = weir_rect_grown(s->plot, -INSET);
    double up = s->high > s->low ? (value / 2 - s->low / 2) / (s->high / 2 - s->low / 2) : 0.5;
    double across = s->steps > 0 ? ((double)step - s->first) / s->steps : 0.5;
    return (weir_point){inner.x + inner.width * weir_clamp(across, 0, 1),
                        weir_rect_bottom(inner) - inner.height * weir_clamp(up, 0, 1)};
}

static void trace_point(cairo_t *cr, const scale *s, const weir_history_point *point,
                        double value) {
    if (isfinite(point->middle))
        cairo_line_to(cr, place(s, point->step, value).x, place(s, point->step, value).y);
}

static void paint_series(const weir_ink *ink, const scale *s, const weir_history *history) {
    const weir_history_point *first = history->points, *end = first + history->count;
    for (const weir_history_point *point = first; point < end; point++)
        trace_point(ink->cr, s, point, point->high);
    for (int32_t i = history->count - 1; i >= 0; i--)
        trace_point(ink->cr, s, &first[i], first[i].low);
    cairo_close_path(ink->cr);
    weir_colour band = weir_mix(ink->palette->card, ink->palette->accent, 0.22);
    weir_pen_coat(ink->cr, (weir_coat){band, band, 1});
    for (const weir_history_point *point = first; point < end; point++)
        trace_point(ink->cr, s, point, point->middle);
    weir_pen_stroke(ink->cr, ink->palette->accent, 1.6, WEIR_SOLID);
    for (const weir_history_point *point = first; point < end; point++) {
        weir_point at = place(s, point->step, isfinite(point->middle) ? point->middle : s->high);
        if (point->flagged) {
            paint_cross(ink, at, 3.5, ink->palette->alarm);
        } else if (history->count <= MOST_DOTS) {
            weir_pen_circle(ink->cr, at, 2.5);
            weir_pen_fill(ink->cr, ink->palette->accent);
        }
    }
}

void weir_plot_history(const weir_ink *ink, weir_rect area, const weir_history *history,
                       int64_t cursor) {
    scale s = scale_of(area, history);
    double x = round(place(&s, cursor, 0).x) + 0.5;
    cairo_move_to(ink->cr, x, s.plot.y);
    cairo_line_to(ink->cr, x, weir_rect_bottom(s.plot));
    weir_pen_stroke(ink->cr, ink->palette->wire, 1, WEIR_DASHED);
    paint_series(ink, &s, history);
    paint_axis(ink, s.plot, weir_label_printf("step %" PRId64, history->points[0].step),
               weir_label_printf("%" PRId64, history->points[history->count - 1].step));
    for (int end = 0; end < (s.high > s.low ? 2 : s.high == s.low); end++) {
        double value = end ? s.low : s.high;
        write_small(ink, WEIR_ALIGN_RIGHT, number(value),
                    (weir_rect){area.x - 6, place(&s, 0, value).y - 8, AXIS_WIDTH + 4, 16});
    }
}

int64_t weir_history_step_at(weir_rect area, const weir_history *history, double x) {
    scale s = scale_of(area, history);
    int64_t nearest = history->points[0].step;
    for (int32_t i = 1; i < history->count; i++)
        if (fabs(place(&s, history->points[i].step, 0).x - x) < fabs(place(&s, nearest, 0).x - x))
            nearest = history->points[i].step;
    return nearest;
}

// Heights go by the square root, or a ReLU's zeros would flatten all else.
void weir_plot_histogram(const weir_ink *ink, weir_rect area, const weir_histogram *histogram) {
    area.height -= AXIS_HEIGHT;
    double tallest = 1, pitch = area.width / WEIR_HISTOGRAM_BINS;
    for (int bin = 0; bin < WEIR_HISTOGRAM_BINS; bin++)
        tallest = fmax(tallest, (double)histogram->bins[bin]);
    for (int bin = 0; bin < WEIR_HISTOGRAM_BINS; bin++) {
        double height = ceil(area.height * sqrt((double)histogram->bins[bin] / tallest));
        double left = round(bin * pitch), right = round((bin + 1) * pitch) - 1;
        if (height > 0)
            weir_ink_block(
                ink,
                (weir_rect){area.x + left, weir_rect_bottom(area) - height, right - left, height},
                ink->palette->accent);
    }
    if (histogram->min <= histogram->max)
        paint_axis(ink, area, number(histogram->min), number(histogram->max));
    else
        paint_axis(ink, area, weir_label_printf("no finite element"), (weir_label){{0}});
}

static weir_colour heat_colour(const weir_ink *ink, double share) {
    const weir_palette *palette = ink->palette;
    return weir_mix(weir_mix(palette->card, palette->text, 0.05),
                    palette->looks[share < 0 ? WEIR_LOOK_LINEAR : WEIR_LOOK_ACTIVATION],
                    sqrt(fmin(fabs(share), 1)));
}

static void paint_heat_key(const weir_ink *ink, weir_rect room, double largest) {
    weir_rect ramp = {round(weir_rect_centre(room).x) - 40, room.y + 5, 80, 7};
    for (int x = 0; x < 80; x += 2)
        weir_ink_block(ink, (weir_rect){ramp.x + x, ramp.y, 2, ramp.height},
                       heat_colour(ink, (x - 39) / 39.0));
    room.width = ramp.x - room.x - 6;
    write_small(ink, WEIR_ALIGN_RIGHT, number(0 - largest), room);
    room.x = weir_rect_right(ramp) + 6;
    write_small(ink, WEIR_ALIGN_LEFT, number(largest), room);
}

void weir_plot_heat_map(const weir_ink *ink, weir_rect area, const weir_heat_map *map) {
    area.height -= AXIS_HEIGHT + 2;
    weir_point cell = {area.width / map->columns, area.height / map->rows};
    // Not so stretched that a picture could not be made out.
    cell.x = fmin(cell.x, fmax(2 * cell.y, LARGEST_CELL / 4.0));
    double left = area.x + (area.width - cell.x * map->columns) / 2;
    for (int non_finite = 0; non_finite <= 1; non_finite++)
        for (int32_t i = 0; i < map->rows * map->columns; i++) {
            int32_t row = i / map->columns, column = i % map->columns;
            if ((isnan(map->cells[i]) != 0) != non_finite)
                continue;
            weir_rect rect = {round(left + column * cell.x), round(area.y + row * cell.y)};
            rect.width = round(left + (column + 1) * cell.x) - rect.x;
            rect.height = round(area.y + (row + 1) * cell.y) - rect.y;
            if (non_finite)
                paint_cross(ink, weir_rect_centre(rect), 2.5, ink->palette->alarm);
            else
                weir_ink_block(
                    ink, rect,
                    heat_colour(ink, map->largest > 0 ? map->cells[i] / map->largest : 0));
        }
    paint_heat_key(ink,
                   (weir_rect){area.x, weir_rect_bottom(area) + 3, area.width, AXIS_HEIGHT - 1},
                   map->largest);
}
