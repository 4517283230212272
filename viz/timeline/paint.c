#include <glib.h>
#include <stdlib.h>

#include "viz/timeline/parts.h"

enum {
    // With more in sight than these, only those that matter are drawn.
    MOST_ARROWS = 160,
    MOST_PATH_PIECES = 300,
    STUB_LENGTH = 14,
    ARROWHEAD = 6,
};

weir_timeline_painting weir_timeline_painting_of(weir_timeline_view view, const weir_scene *scene) {
    return (weir_timeline_painting){.view = view,
                                    .scene = scene,
                                    .selected = WEIR_NO_SPAN,
                                    .hovered = WEIR_NO_SPAN,
                                    .task = WEIR_NONE,
                                    .rank = WEIR_NONE,
                                    .cursor_ns = -1};
}

// Cairo's coordinates overflow far from the surface.
static double x_of(const weir_timeline_brush *brush, int64_t time_ns) {
    return weir_clamp(weir_timeline_x(brush->view, (double)time_ns), -30000, 30000);
}

void weir_paint_loose_end(const weir_ink *ink, weir_point centre) {
    weir_pen_circle(ink->cr, centre, 3.5);
    weir_pen_fill(ink->cr, ink->palette->ground);
    weir_pen_circle(ink->cr, centre, 3.5);
    weir_pen_stroke(ink->cr, ink->palette->alarm, 1.6, WEIR_SOLID);
}

void weir_paint_whisker(const weir_ink *ink, weir_point centre, double reach, weir_colour colour) {
    weir_ink_block(ink, (weir_rect){centre.x - reach, centre.y, 2 * reach, 1}, colour);
    for (int side = -1; side <= 1; side += 2)
        weir_ink_block(ink, (weir_rect){centre.x + side * reach, centre.y - 3, 1, 7}, colour);
}

static int by_start(const void *a, const void *b) {
    double left = ((const weir_stretch *)a)->from, right = ((const weir_stretch *)b)->from;
    return (left > right) - (left < right);
}

// Adds a line to the path, but for the stretches that would strike through a label.
static void trace_behind_labels(const weir_timeline_brush *brush, weir_point a, weir_point b) {
    weir_stretch hidden[WEIR_MOST_GUARDED_LABELS + 1];
    size_t count = 0;
    WEIR_EACH (const weir_rect, label, *brush->written)
        count += weir_line_within(a, b, *label, &hidden[count]);
    qsort(hidden, count, sizeof *hidden, by_start);
    hidden[count++] = (weir_stretch){1, 1};
    double share = 0;
    for (const weir_stretch *gap = hidden; gap < hidden + count; gap++) {
        if (gap->from > share) {
            cairo_move_to(brush->ink->cr, a.x + (b.x - a.x) * share, a.y + (b.y - a.y) * share);
            cairo_line_to(brush->ink->cr, a.x + (b.x - a.x) * gap->from,
                          a.y + (b.y - a.y) * gap->from);
        }
        share = fmax(share, gap->to);
    }
}

static void paint_upright(const weir_timeline_brush *brush, double x, double top, double bottom,
                          weir_colour colour) {
    trace_behind_labels(brush, (weir_point){round(x) + 0.5, top},
                        (weir_point){round(x) + 0.5, bottom});
    weir_pen_stroke(brush->ink->cr, colour, 1, WEIR_SOLID);
}

static void paint_arrow(const weir_timeline_brush *brush, const weir_arrow *arrow,
                        weir_colour colour) {
    cairo_t *cr = brush->ink->cr;
    weir_rect a = weir_timeline_row_area(brush->view, arrow->from.row);
    weir_rect b = weir_timeline_row_area(brush->view, arrow->to.row);
    bool down = b.y > a.y;
    weir_point from = {x_of(brush, arrow->from.time_ns), down ? weir_rect_bottom(a) - 2 : a.y + 2};
    weir_point to = {x_of(brush, arrow->to.time_ns), down ? b.y + 2 : weir_rect_bottom(b) - 2};
    weir_point *missing = arrow->to.time_ns == WEIR_NEVER     ? &to
                          : arrow->from.time_ns == WEIR_NEVER ? &from
                                                              : NULL;
    // A stub that ends in a ring, towards the rank that did not come.
    if (missing) {
        weir_point known = missing == &to ? from : to;
        *missing = (weir_point){known.x + STUB_LENGTH,
                                known.y + (missing->y > known.y ? 1 : -1) * STUB_LENGTH / 2.0};
        colour = brush->palette->alarm;
    }
    double length = fmax(hypot(to.x - from.x, to.y - from.y), 1);
    trace_behind_labels(brush, from, to);
    weir_pen_stroke(cr, colour, 1, !missing && arrow->uncertain ? WEIR_DASHED : WEIR_SOLID);
    weir_pen_arrowhead(cr, to, (weir_point){(to.x - from.x) / length, (to.y - from.y) / length},
                       ARROWHEAD);
    weir_pen_fill(cr, colour);
    if (missing) {
        weir_paint_loose_end(brush->ink, *missing);
    } else if (arrow->uncertain && brush->scene->skew_ns > 0) {
        double reach = fmin(x_of(brush, arrow->to.time_ns + brush->scene->skew_ns) - to.x, 2000);
        weir_paint_whisker(brush->ink, to, reach, colour);
    }
}

static bool is_in_sight(const weir_timeline_brush *brush, const weir_arrow *arrow) {
    return (double)MAX(arrow->from.time_ns, arrow->to.time_ns) >= brush->view->from_ns &&
           (double)MIN(arrow->from.time_ns, arrow->to.time_ns) <= brush->view->to_ns &&
           MAX(arrow->from.row, arrow->to.row) >= brush->first_row &&
           MIN(arrow->from.row, arrow->to.row) < brush->end_row;
}

static bool touches(const weir_span_pick *pick, const weir_arrow *arrow) {
    for (int end = 0; end < 2; end++) {
        weir_anchor anchor = end ? arrow->to : arrow->from;
        if (anchor.row == pick->row && pick->span.count == 1 &&
            anchor.time_ns >= pick->span.start_ns && anchor.time_ns <= pick->span.end_ns)
            return true;
    }
    return false;
}

static void paint_arrows(const weir_timeline_brush *brush) {
    int32_t in_sight = 0, unmatched = 0;
    WEIR_EACH (const weir_arrow, arrow, brush->scene->arrows)
        in_sight += is_in_sight(brush, arrow);
    WEIR_EACH (const weir_arrow, arrow, brush->scene->arrows) {
        if (!is_in_sight(brush, arrow))
            continue;
        bool open = MAX(arrow->from.time_ns, arrow->to.time_ns) == WEIR_NEVER;
        if (touches(&brush->painting->selected, arrow) || touches(&brush->painting->hovered, arrow))
            paint_arrow(brush, arrow, brush->palette->accent);
        else if (in_sight <= MOST_ARROWS || (open && unmatched++ < MOST_ARROWS))
            paint_arrow(
                brush, arrow,
                weir_ink_wash(brush->ink, brush->palette->dim_text, in_sight > 24 ? 0.5 : 0.8));
    }
}

static void paint_critical_path(const weir_timeline_brush *brush) {
    weir_point last = {0};
    int32_t links = 0;
    WEIR_EACH (const weir_path_piece, piece, brush->scene->critical_path) {
        double y = weir_rect_bottom(weir_timeline_row_area(brush->view, piece->row)) - 2;
        double left = x_of(brush, piece->start_ns), right = x_of(brush, piece->end_ns);
        if (right >= brush->plot.x && left <= brush->view->width) {
            weir_ink_block(brush->ink, (weir_rect){left, y, right - left, 2}, brush->palette->text);
            if (piece->joined && links++ < MOST_PATH_PIECES)
                paint_upright(brush, left, last.y, y,
                              weir_ink_wash(brush->ink, brush->palette->text, 0.55));
        }
        last = (weir_point){right, y};
    }
}

static void paint_outline(const weir_timeline_brush *brush, const weir_span_pick *pick,
                          weir_colour colour, double width) {
    if (pick->row == WEIR_NONE)
        return;
    weir_rect area = weir_timeline_span_area(brush->view, pick->row, &pick->span);
    weir_pen_box(brush->ink->cr, weir_rect_grown(area, width == 1 ? 0.5 : 0), 2,
                 (weir_coat){WEIR_NO_COLOUR, colour, width});
}

static void paint_cursor(const weir_timeline_brush *brush) {
    double x = round(x_of(brush, brush->painting->cursor_ns));
    if (brush->painting->cursor_ns < 0 || x < brush->plot.x || x > brush->view->width)
        return;
    paint_upright(brush, x, brush->plot.y, weir_rect_bottom(brush->plot), brush->palette->accent);
    weir_pen_arrowhead(brush->ink->cr, (weir_point){x + 0.5, brush->plot.y + 6}, (weir_point){0, 1},
                       8);
    weir_pen_fill(brush->ink->cr, brush->palette->accent);
}

void weir_timeline_paint(const weir_timeline_painting *painting, const weir_ink *ink) {
    const weir_timeline_view *view = &painting->view;
    weir_rect plot = weir_timeline_plot(view);
    weir_scene_request sight = weir_timeline_request(view, 0);
    weir_written written = {0};
    weir_timeline_brush brush = {painting,     view, view->timeline,  painting->scene, ink,
                                 ink->palette, plot, sight.first_row, sight.end_row,   &written};
    weir_paint_ruler(&brush);
    weir_ink_clip(ink, (weir_rect){0, plot.y, view->width, plot.height});
    weir_paint_row_names(&brush);
    cairo_restore(ink->cr);
    if (brush.scene) {
        weir_ink_clip(ink, plot);
        for (weir_id row = brush.first_row; row < brush.end_row; row++)
            weir_paint_row(&brush, row);
        if (!painting->hides_critical_path)
            paint_critical_path(&brush);
        paint_arrows(&brush);
        paint_outline(&brush, &painting->hovered, ink->palette->text, 1);
        paint_outline(&brush, &painting->selected, ink->palette->accent, 2);
        cairo_restore(ink->cr);
    }
    paint_cursor(&brush);
    weir_paint_legend(&brush);
}
