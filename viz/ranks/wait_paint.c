#include "viz/ranks/wait_graph.h"

enum {
    PADDING = 11,
    LINE = 17,
    ARROWHEAD = 8,
};

weir_colour weir_fate_colour(const weir_palette *palette, weir_fate fate, bool blamed) {
    if (blamed || fate == WEIR_FATE_DEAD || fate == WEIR_FATE_DEADLOCKED)
        return palette->alarm;
    return palette->states[fate == WEIR_FATE_IDLE      ? WEIR_STATE_DONE
                           : fate == WEIR_FATE_RUNNING ? WEIR_STATE_RUNNING
                                                       : WEIR_STATE_BLOCKED];
}

static void add_line(cairo_t *cr, weir_point centre, double x, double y, double dx, double dy) {
    cairo_move_to(cr, centre.x + x, centre.y + y);
    cairo_rel_line_to(cr, dx, dy);
}

void weir_paint_fate(const weir_ink *ink, weir_point centre, weir_fate fate, weir_colour colour) {
    cairo_t *cr = ink->cr;
    switch (fate) {
    case WEIR_FATE_DEAD:
        add_line(cr, centre, -4, -4, 8, 8);
        add_line(cr, centre, -4, 4, 8, -8);
        break;
    case WEIR_FATE_UNKNOWN:
        weir_ink_text(ink, (weir_lettering){WEIR_FONT_TITLE, colour, WEIR_ALIGN_CENTRE}, "?",
                      (weir_rect){centre.x - 7, centre.y - 7, 14, 14});
        return;
    case WEIR_FATE_FINISHED:
        add_line(cr, centre, -4.5, 0, 8, 0);
        add_line(cr, centre, 4, -4.5, 0, 9);
        break;
    case WEIR_FATE_FAULTY:
        weir_pen_arrowhead(cr, (weir_point){centre.x, centre.y - 5}, (weir_point){0, -1}, 9);
        break;
    case WEIR_FATE_STUCK:
        weir_pen_box(cr, (weir_rect){centre.x - 4.5, centre.y - 4.5, 9, 9}, 1.5,
                     (weir_coat){colour});
        return;
    case WEIR_FATE_SLOW:
        weir_pen_circle(cr, centre, 5);
        add_line(cr, centre, 0, -2.5, 0, 2.5);
        cairo_rel_line_to(cr, 2, 1.2);
        break;
    case WEIR_FATE_ODD:
        add_line(cr, centre, -4.5, -2, 9, 0);
        add_line(cr, centre, -4.5, 2, 9, 0);
        add_line(cr, centre, 2, -5, -4, 10);
        break;
    case WEIR_FATE_ABSENT:
        weir_pen_circle(cr, centre, 4.5);
        add_line(cr, centre, -5, 5, 10, -10);
        break;
    case WEIR_FATE_DEADLOCKED:
        weir_pen_arrowhead(cr, (weir_point){centre.x + 4.5, centre.y + 1.5}, (weir_point){0, 1}, 5);
        weir_pen_fill(cr, colour);
        cairo_arc(cr, centre.x, centre.y, 4.5, 0.9, 2 * M_PI - 0.6);
        break;
    case WEIR_FATE_WAITING: weir_pen_state(cr, centre, WEIR_STATE_BLOCKED, colour); return;
    case WEIR_FATE_RUNNING: weir_pen_state(cr, centre, WEIR_STATE_RUNNING, colour); return;
    case WEIR_FATE_IDLE: weir_pen_state(cr, centre, WEIR_STATE_DONE, colour); return;
    }
    weir_pen_stroke(cr, colour, 1.6, WEIR_SOLID);
}

static void paint_card(const weir_ink *ink, const weir_card *card, bool selected, bool hovered) {
    const weir_palette *palette = ink->palette;
    weir_colour colour = weir_fate_colour(palette, card->fate, card->blamed);
    bool alarming = colour == palette->alarm;
    weir_colour edge = alarming ? colour : weir_ink_wash(ink, palette->wire, hovered ? 1 : 0.6);
    weir_rect rect = weir_rect_grown(card->rect, -0.5);
    // Several ranks are a stack of cards.
    if (card->ranks.count > 1) {
        weir_pen_box(ink->cr, (weir_rect){rect.x + 5, rect.y + 4, rect.width - 10, rect.height}, 9,
                     (weir_coat){palette->card, edge, 1});
    }
    if (card->ranks.count > 0)
        weir_pen_rounded(ink->cr, rect, 9);
    else
        weir_pen_chamfered(ink->cr, rect, 7);
    weir_pen_coat(ink->cr,
                  (weir_coat){weir_mix(palette->card, colour, alarming ? 0.09 : 0), edge, 1,
                              card->fate == WEIR_FATE_UNKNOWN ? WEIR_DASHED : WEIR_SOLID});
    if (selected) {
        weir_pen_box(ink->cr, weir_rect_grown(card->rect, 2.5), 12,
                     (weir_coat){WEIR_NO_COLOUR, palette->accent, 2});
    }
    weir_rect line = {card->rect.x + PADDING, card->rect.y + 7, card->rect.width - 2 * PADDING,
                      LINE};
    weir_ink_text(ink, (weir_lettering){WEIR_FONT_TITLE, palette->text}, card->title, line);
    line.y += LINE + 1;
    weir_paint_fate(ink, (weir_point){line.x + 5, weir_rect_centre(line).y}, card->fate, colour);
    weir_rect rest = {line.x + 16, line.y, line.width - 16, LINE};
    double taken =
        4 + weir_ink_text(ink, (weir_lettering){WEIR_FONT_SMALL, colour}, card->state, rest);
    rest.x += taken;
    rest.width -= taken;
    bool fits = weir_ink_width(ink, WEIR_FONT_SMALL, card->doing) <= rest.width;
    weir_lettering plain = {WEIR_FONT_SMALL, palette->text},
                   dim = {WEIR_FONT_SMALL, palette->dim_text};
    const char *note = card->loops ? "they wait for each other" : card->note;
    line.y += LINE;
    weir_ink_text(ink, plain, card->doing, fits ? rest : line);
    dim.align = fits ? WEIR_ALIGN_LEFT : WEIR_ALIGN_RIGHT;
    weir_ink_text(ink, dim, note, fits ? line : rest);
    if (card->blamed)
        weir_ink_badge(ink, (weir_point){weir_rect_right(card->rect) - 16, card->rect.y + 16},
                       palette->alarm, "!");
}

static void paint_line(const weir_ink *ink, const weir_wait_edge *edge, weir_colour colour) {
    weir_point to = edge->end, last = edge->bends[1];
    double length = fmax(hypot(to.x - last.x, to.y - last.y), 1);
    weir_point heading = {(to.x - last.x) / length, (to.y - last.y) / length};
    cairo_move_to(ink->cr, edge->start.x, edge->start.y);
    cairo_curve_to(ink->cr, edge->bends[0].x, edge->bends[0].y, last.x, last.y,
                   to.x - heading.x * (ARROWHEAD - 1), to.y - heading.y * (ARROWHEAD - 1));
    weir_pen_stroke(ink->cr, colour, edge->in_cycle ? 2.4 : 1.4, WEIR_SOLID);
    weir_pen_arrowhead(ink->cr, to, heading, ARROWHEAD + edge->in_cycle * 2);
    weir_pen_fill(ink->cr, colour);
}

static void paint_label(const weir_ink *ink, const weir_wait_edge *edge, weir_colour colour,
                        bool marked) {
    const weir_palette *palette = ink->palette;
    double text = fmax(weir_ink_width(ink, WEIR_FONT_SMALL, edge->what),
                       weir_ink_width(ink, WEIR_FONT_SMALL, edge->where));
    weir_rect rect = edge->label;
    rect.width = fmin(rect.width, 2 * ceil(text / 2) + 16);
    rect.x += (edge->label.width - rect.width) / 2;
    weir_pen_box(
        ink->cr, weir_rect_grown(rect, -0.5), 7,
        (weir_coat){weir_ink_wash(ink, colour, 0.1),
                    marked ? palette->accent : weir_ink_wash(ink, colour, edge->in_cycle ? 1 : 0.3),
                    1});
    weir_rect line = {rect.x + 5, rect.y + 2, rect.width - 10, rect.height / 2 - 2};
    weir_ink_text(ink, (weir_lettering){WEIR_FONT_SMALL, palette->text, WEIR_ALIGN_CENTRE},
                  edge->what, line);
    line.y += line.height;
    weir_ink_text(ink, (weir_lettering){WEIR_FONT_SMALL, palette->dim_text, WEIR_ALIGN_CENTRE},
                  edge->where, line);
}

void weir_wait_graph_paint(const weir_wait_graph *graph, weir_wait_pick selected,
                           weir_wait_pick hovered, const weir_ink *ink) {
    const weir_palette *palette = ink->palette;
    WEIR_EACH (const weir_wait_edge, edge, graph->edges) {
        const weir_card *from = &graph->cards.at[edge->from], *to = &graph->cards.at[edge->to];
        bool lit = edge->from == hovered.card || edge->from == selected.card;
        // One that does not lead towards the cause is background.
        weir_colour plain = weir_ink_wash(ink, palette->wire, to->layer < from->layer ? 1 : 0.4);
        paint_line(ink, edge, edge->in_cycle ? palette->alarm : lit ? palette->accent : plain);
    }
    for (weir_id id = 0; id < graph->cards.count; id++)
        paint_card(ink, &graph->cards.at[id], id == selected.card, id == hovered.card);
    for (weir_id id = 0; id < graph->edges.count; id++) {
        const weir_wait_edge *edge = &graph->edges.at[id];
        if (edge->label.width > 0)
            paint_label(ink, edge, edge->in_cycle ? palette->alarm : palette->wire,
                        id == selected.edge || id == hovered.edge);
    }
}
