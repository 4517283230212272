#include "viz/pen.h"

#include "viz/pixels.h"

void weir_pen_colour(cairo_t *cr, weir_colour colour) {
    cairo_set_source_rgb(cr, (colour >> 16) / 255.0, ((colour >> 8) & 0xff) / 255.0,
                         (colour & 0xff) / 255.0);
}

void weir_pen_rounded(cairo_t *cr, weir_rect rect, double radius) {
    radius = fmin(radius, fmin(rect.width, rect.height) / 2);
    weir_rect inner = weir_rect_grown(rect, -radius);
    cairo_new_sub_path(cr);
    cairo_arc(cr, weir_rect_right(inner), inner.y, radius, -M_PI_2, 0);
    cairo_arc(cr, weir_rect_right(inner), weir_rect_bottom(inner), radius, 0, M_PI_2);
    cairo_arc(cr, inner.x, weir_rect_bottom(inner), radius, M_PI_2, M_PI);
    cairo_arc(cr, inner.x, inner.y, radius, M_PI, 3 * M_PI_2);
    cairo_close_path(cr);
}

void weir_pen_chamfered(cairo_t *cr, weir_rect rect, double corner) {
    double middle = weir_rect_centre(rect).y, right = weir_rect_right(rect);
    cairo_move_to(cr, rect.x, middle);
    cairo_line_to(cr, rect.x + corner, rect.y);
    cairo_line_to(cr, right - corner, rect.y);
    cairo_line_to(cr, right, middle);
    cairo_line_to(cr, right - corner, weir_rect_bottom(rect));
    cairo_line_to(cr, rect.x + corner, weir_rect_bottom(rect));
    cairo_close_path(cr);
}

void weir_pen_circle(cairo_t *cr, weir_point centre, double radius) {
    cairo_new_sub_path(cr);
    cairo_arc(cr, centre.x, centre.y, radius, 0, 2 * M_PI);
}

void weir_pen_arrowhead(cairo_t *cr, weir_point tip, weir_point direction, double length) {
    weir_point base = {tip.x - direction.x * length, tip.y - direction.y * length};
    double half = length * 0.55;
    cairo_move_to(cr, tip.x, tip.y);
    cairo_line_to(cr, base.x + direction.y * half, base.y - direction.x * half);
    cairo_line_to(cr, base.x - direction.y * half, base.y + direction.x * half);
    cairo_close_path(cr);
}

void weir_pen_fill(cairo_t *cr, weir_colour colour) {
    weir_pen_colour(cr, colour);
    cairo_fill(cr);
}

void weir_pen_stroke(cairo_t *cr, weir_colour colour, double width, weir_dash dash) {
    static const double patterns[][2] = {[WEIR_DASHED] = {5, 4}, [WEIR_DOTTED] = {0.5, 4}};
    if (dash == WEIR_SOLID && weir_pixels_stroke(cr, colour, width)) {
        cairo_new_path(cr);
        return;
    }
    weir_pen_colour(cr, colour);
    cairo_set_line_width(cr, width);
    cairo_set_line_cap(cr, dash == WEIR_DASHED ? CAIRO_LINE_CAP_BUTT : CAIRO_LINE_CAP_ROUND);
    cairo_set_line_join(cr, CAIRO_LINE_JOIN_ROUND);
    cairo_set_dash(cr, patterns[dash], dash == WEIR_SOLID ? 0 : 2, 0);
    cairo_stroke(cr);
}

void weir_pen_coat(cairo_t *cr, weir_coat coat) {
    if (coat.fill != WEIR_NO_COLOUR) {
        weir_pen_colour(cr, coat.fill);
        cairo_fill_preserve(cr);
    }
    if (coat.edge_width > 0)
        weir_pen_stroke(cr, coat.edge, coat.edge_width, coat.dash);
    cairo_new_path(cr);
}

void weir_pen_box(cairo_t *cr, weir_rect rect, double radius, weir_coat coat) {
    if (coat.dash == WEIR_SOLID && weir_pixels_box(cr, rect, radius, coat))
        return;
    weir_pen_rounded(cr, rect, radius);
    weir_pen_coat(cr, coat);
}

void weir_pen_state(cairo_t *cr, weir_point centre, weir_task_state state, weir_colour colour) {
    double x = centre.x, y = centre.y;
    switch (state) {
    case WEIR_STATE_PENDING:
        weir_pen_box(cr, (weir_rect){x - 4, y - 4, 8, 8}, 4,
                     (weir_coat){WEIR_NO_COLOUR, colour, 1.2});
        break;
    case WEIR_STATE_READY:
        weir_pen_arrowhead(cr, (weir_point){x + 4.5, y}, (weir_point){1, 0}, 8);
        weir_pen_stroke(cr, colour, 1.5, WEIR_SOLID);
        break;
    case WEIR_STATE_RUNNING:
        weir_pen_arrowhead(cr, (weir_point){x + 5.5, y}, (weir_point){1, 0}, 10);
        weir_pen_fill(cr, colour);
        break;
    case WEIR_STATE_BLOCKED:
        weir_pen_rounded(cr, (weir_rect){x - 4, y - 5, 3, 10}, 1);
        weir_pen_rounded(cr, (weir_rect){x + 1, y - 5, 3, 10}, 1);
        weir_pen_fill(cr, colour);
        break;
    case WEIR_STATE_DONE:
        cairo_move_to(cr, x - 4.5, y + 0.5);
        cairo_line_to(cr, x - 1.5, y + 3.5);
        cairo_line_to(cr, x + 4.5, y - 3.5);
        weir_pen_stroke(cr, colour, 1.9, WEIR_SOLID);
        break;
    }
}
