#include <glib.h>

#include "viz/timeline/parts.h"

enum {
    LABEL_PADDING = 4,
    NARROWEST_LABEL = 10,
    CORNER = 7,
    OPEN_END = 22,
};

static double strength(const weir_ink *ink, weir_pass pass) {
    return ink->palette->tint + (pass == WEIR_PASS_BACKWARD ? 0.34 : 0.08);
}

// Backward has a filled corner and an update has a bar, so that neither is told by colour alone.
void weir_paint_work(const weir_ink *ink, weir_rect area, weir_colour colour, weir_pass pass) {
    if (area.width < 3) {
        weir_ink_block(ink, area, weir_ink_wash(ink, colour, 0.8));
        return;
    }
    area.width -= 1;
    weir_ink_block(ink, area, weir_ink_wash(ink, colour, strength(ink, pass)));
    weir_ink_block(ink, (weir_rect){area.x, area.y, 1, area.height}, colour);
    if (pass == WEIR_PASS_UPDATE) {
        weir_ink_block(ink, (weir_rect){area.x, area.y, area.width, 2}, colour);
    } else if (pass == WEIR_PASS_BACKWARD && area.width >= 2 * CORNER) {
        cairo_move_to(ink->cr, area.x, area.y);
        cairo_rel_line_to(ink->cr, CORNER, 0);
        cairo_rel_line_to(ink->cr, -CORNER, CORNER);
        weir_pen_fill(ink->cr, weir_mix(colour, ink->palette->text, 0.35));
    }
}

// With pointed ends, as in the plan.
void weir_paint_meeting(const weir_ink *ink, weir_rect area, weir_colour colour) {
    if (area.width < 2 * CORNER) {
        weir_ink_block(ink, area, weir_ink_wash(ink, colour, area.width < 3 ? 0.8 : 0.4));
        return;
    }
    weir_pen_chamfered(ink->cr, weir_rect_grown(area, -0.5), 4);
    weir_pen_coat(ink->cr, (weir_coat){weir_ink_wash(ink, colour, 0.12), colour, 1});
}

// Lower than a firing, between two ticks.
void weir_paint_crowd(const weir_ink *ink, weir_rect area, weir_colour colour) {
    double inset = area.height > 18 ? round(area.height / 6) : 1;
    weir_ink_block(ink, (weir_rect){area.x, area.y + inset, area.width, area.height - 2 * inset},
                   weir_ink_wash(ink, colour, area.width < 6 ? 0.7 : ink->palette->tint + 0.2));
    if (area.width < 6)
        return;
    weir_ink_block(ink, (weir_rect){area.x, area.y, 1, area.height}, colour);
    weir_ink_block(ink, (weir_rect){weir_rect_right(area) - 1, area.y, 1, area.height}, colour);
}

void weir_paint_waiting(const weir_ink *ink, weir_rect area, weir_colour colour) {
    weir_ink_block(ink, area, weir_ink_wash(ink, colour, area.width < 8 ? 0.16 : 0.05));
    if (area.width >= 8)
        weir_ink_hatch(ink, area, weir_ink_wash(ink, colour, 0.5));
}

// Of all that never ended, only what the finding is about has its colour.
static bool is_failure(const weir_timeline_brush *brush, weir_id row, const weir_span *span) {
    const weir_finding *finding = brush->painting->finding;
    int32_t rank = brush->timeline->rows.at[row].rank;
    if (span->end_ns != WEIR_NEVER || !finding || finding->warning)
        return false;
    WEIR_EACH (const weir_wait, wait, finding->waits)
        if (wait->task == span->task && span->task != WEIR_NONE)
            return true;
    return weir_ids_find(&finding->culprit_ranks, rank) != WEIR_NONE &&
           (span->kind == WEIR_SPAN_FIRING || brush->timeline->grid);
}

static weir_colour colour_of(const weir_timeline_brush *brush, const weir_span *span) {
    const weir_palette *palette = brush->palette;
    if (span->kind == WEIR_SPAN_COLLECTIVE)
        return weir_ink_hue(brush->ink,
                            brush->timeline->grid->table.rows.at[span->collective].group);
    if (span->mixed || span->kind == WEIR_SPAN_SCOPE)
        return palette->looks[WEIR_LOOK_MOVEMENT];
    const weir_timeline_graph *graph = &brush->timeline->graphs.at[span->graph];
    if (graph->micro_batches > 1)
        return weir_task_is_micro(graph, span->task) ? weir_ink_hue(brush->ink, span->micro_batch)
                                                     : palette->looks[WEIR_LOOK_PORT];
    if (span->kind == WEIR_SPAN_PHASE)
        return weir_ink_hue(brush->ink, weir_task_pass(graph->plan, span->task));
    return palette->looks[graph->diagram.nodes.at[span->task].look];
}

static void write_guarded(const weir_timeline_brush *brush, weir_lettering how, const char *text,
                          weir_rect room) {
    double width = weir_ink_text(brush->ink, how, text, room);
    if (width > 0 && brush->written->count < WEIR_MOST_GUARDED_LABELS)
        brush->written->at[brush->written->count++] =
            (weir_rect){room.x + (room.width - width) * how.align / 2 - 1,
                        weir_rect_centre(room).y - 7, width + 2, 14};
}

// Text on hatching needs a plate. That of a long span stays in sight.
static void paint_label(const weir_timeline_brush *brush, weir_id row, const weir_span *span,
                        weir_rect area, weir_colour colour, bool plate) {
    const weir_ink *ink = brush->ink;
    double padding = area.width < 30 ? 1 : LABEL_PADDING;
    double left = fmax(area.x, brush->plot.x) + padding;
    weir_rect room = {left, area.y,
                      fmin(weir_rect_right(area), weir_rect_right(brush->plot)) - left -
                          (span->end_ns == WEIR_NEVER ? OPEN_END : padding),
                      area.height};
    if (room.width < NARROWEST_LABEL - 2 * padding || area.height < 13)
        return;
    const weir_row *record = &brush->timeline->rows.at[row];
    weir_label label = weir_span_label(brush->timeline, record, span, false);
    double width = weir_ink_width(ink, WEIR_FONT_SMALL, label.chars);
    if (width > room.width) {
        label = weir_span_label(brush->timeline, record, span, true);
        width = weir_ink_width(ink, WEIR_FONT_SMALL, label.chars);
    }
    if (width > room.width && span->kind == WEIR_SPAN_FIRING && span->count == 1 &&
        brush->timeline->graphs.at[span->graph].unrolled) {
        label = weir_label_printf("%d", span->micro_batch);
        width = weir_ink_width(ink, WEIR_FONT_SMALL, label.chars);
    }
    if (width > room.width && (span->count > 1 || room.width < 34))
        return;
    bool centred = span->end_ns != WEIR_NEVER && width < room.width;
    if (plate)
        weir_ink_block(ink,
                       (weir_rect){room.x + (centred ? (room.width - width) / 2 : 0) - 2,
                                   weir_rect_centre(area).y - 7, fmin(width, room.width) + 4, 14},
                       weir_ink_wash(ink, colour, 0.05));
    write_guarded(
        brush,
        (weir_lettering){WEIR_FONT_SMALL, colour, centred ? WEIR_ALIGN_CENTRE : WEIR_ALIGN_LEFT},
        label.chars, room);
}

// Chevrons, where something that never ended leaves the picture.
static void paint_open_end(const weir_timeline_brush *brush, weir_rect area, weir_colour colour) {
    cairo_t *cr = brush->ink->cr;
    double right = weir_rect_right(brush->plot), y = weir_rect_centre(area).y;
    cairo_rectangle(cr, area.x + 0.5, area.y + 0.5, area.width, area.height - 1);
    weir_pen_stroke(cr, colour, 1, WEIR_SOLID);
    if (area.x > right - OPEN_END)
        return;
    weir_ink_block(brush->ink, (weir_rect){right - OPEN_END, area.y + 1, OPEN_END, area.height - 2},
                   weir_ink_wash(brush->ink, colour, 0.15));
    for (int i = 0; i < 2; i++) {
        cairo_move_to(cr, right - 16 + 6 * i, y - 3.5);
        cairo_rel_line_to(cr, 3.5, 3.5);
        cairo_rel_line_to(cr, -3.5, 3.5);
    }
    weir_pen_stroke(cr, colour, 1.5, WEIR_SOLID);
}

static void paint_idle(const weir_timeline_brush *brush, weir_id row, const weir_span *span,
                       weir_rect area) {
    const weir_palette *palette = brush->palette;
    weir_colour colour = is_failure(brush, row, span) ? palette->alarm
                         : span->end_ns == WEIR_NEVER ? palette->states[WEIR_STATE_BLOCKED]
                                                      : palette->wire;
    if (span->kind == WEIR_SPAN_GAP) {
        cairo_rectangle(brush->ink->cr, area.x + 0.5, area.y + 0.5, area.width - 1,
                        area.height - 1);
        weir_pen_stroke(brush->ink->cr, palette->states[WEIR_STATE_BLOCKED], 1, WEIR_DASHED);
    } else {
        weir_paint_waiting(brush->ink, area, colour);
    }
    if (span->end_ns == WEIR_NEVER)
        paint_open_end(brush, area, colour);
    paint_label(brush, row, span, area, colour == palette->wire ? palette->dim_text : colour, true);
}

static bool is_meeting(const weir_timeline_brush *brush, const weir_span *span) {
    return span->kind == WEIR_SPAN_FIRING &&
           brush->timeline->graphs.at[span->graph].plan->tasks.at[span->task].meeting != WEIR_NONE;
}

static weir_rect after_waiting(const weir_timeline_brush *brush, const weir_span *span,
                               weir_rect area) {
    double right = weir_rect_right(area);
    area.x =
        weir_clamp(round(weir_timeline_x(brush->view, (double)(span->start_ns + span->waited_ns))),
                   area.x, right - 1);
    area.width = right - area.x;
    return area;
}

static void paint_span(const weir_timeline_brush *brush, weir_id row, const weir_span *span) {
    weir_rect area = weir_timeline_span_area(brush->view, row, span);
    if (span->kind == WEIR_SPAN_WAIT || span->kind == WEIR_SPAN_BUBBLE ||
        span->kind == WEIR_SPAN_GAP) {
        if (area.width >= 2 || span->kind == WEIR_SPAN_GAP)
            paint_idle(brush, row, span, area);
        return;
    }
    weir_colour colour = colour_of(brush, span);
    // A queued call goes under the wait that holds it up.
    if (span->kind == WEIR_SPAN_COLLECTIVE &&
        brush->timeline->grid->rows[span->collective].state == WEIR_CELL_QUEUED) {
        weir_ink_block(brush->ink,
                       (weir_rect){area.x, weir_rect_bottom(area), fmax(area.width, 2), 4}, colour);
        return;
    }
    if (span->count > 1)
        weir_paint_crowd(brush->ink, area, colour);
    else if (span->kind == WEIR_SPAN_COLLECTIVE)
        weir_paint_work(brush->ink, (weir_rect){area.x, area.y, fmax(area.width, 2), area.height},
                        colour, WEIR_PASS_FORWARD);
    else if (is_meeting(brush, span))
        weir_paint_meeting(brush->ink, area = after_waiting(brush, span, area), colour);
    else
        weir_paint_work(
            brush->ink, area, colour,
            span->kind == WEIR_SPAN_SCOPE
                ? WEIR_PASS_FORWARD
                : weir_task_pass(brush->timeline->graphs.at[span->graph].plan, span->task));
    if (span->end_ns == WEIR_NEVER)
        paint_open_end(brush, area, is_failure(brush, row, span) ? brush->palette->alarm : colour);
    paint_label(brush, row, span, area, brush->palette->text, false);
    const weir_timeline_painting *painting = brush->painting;
    if (span->kind == WEIR_SPAN_FIRING && span->count == 1 && span->task == painting->task &&
        span->graph == painting->graph) {
        cairo_rectangle(brush->ink->cr, area.x + 0.5, area.y + 0.5, area.width - 1,
                        area.height - 1);
        weir_pen_stroke(brush->ink->cr, brush->palette->accent, 1, WEIR_SOLID);
    }
}

static bool is_in_sight(const weir_timeline_brush *brush, const weir_span *span) {
    return (double)span->end_ns >= brush->view->from_ns &&
           (double)span->start_ns <= brush->view->to_ns;
}

static void paint_memory(const weir_timeline_brush *brush, weir_id row) {
    const weir_scene_row *content = &brush->scene->rows[row];
    const weir_span *peak = NULL;
    weir_colour colour = brush->palette->looks[WEIR_LOOK_REDUCTION];
    weir_colour wash = weir_ink_wash(brush->ink, colour, 0.32);
    WEIR_EACH (const weir_span, span, content->layers[WEIR_LAYER_WORK]) {
        if (!is_in_sight(brush, span) || span->bytes <= 0)
            continue;
        weir_rect area = weir_timeline_span_area(brush->view, row, span);
        double height = ceil((area.height - 2) * (double)span->bytes / (double)content->peak_bytes);
        weir_ink_block(brush->ink,
                       (weir_rect){area.x, weir_rect_bottom(area) - height, area.width, height},
                       wash);
        peak = !peak || span->bytes > peak->bytes ? span : peak;
    }
    if (!peak)
        return;
    weir_rect area = weir_timeline_span_area(brush->view, row, peak);
    weir_label label = weir_bytes_label(peak->bytes);
    double width = weir_ink_width(brush->ink, WEIR_FONT_SMALL, label.chars);
    double x = fmax(area.x, brush->plot.x);
    weir_ink_block(brush->ink, (weir_rect){x, area.y + 2, 1, area.height - 2}, colour);
    x = x + width + 8 > weir_rect_right(brush->plot) ? x - width - 4 : x + 5;
    write_guarded(brush, (weir_lettering){WEIR_FONT_SMALL, brush->palette->dim_text}, label.chars,
                  (weir_rect){x, weir_rect_bottom(area) - 16, width + 1, 16});
}

void weir_paint_row(const weir_timeline_brush *brush, weir_id row) {
    if (brush->timeline->rows.at[row].kind == WEIR_ROW_MEMORY) {
        paint_memory(brush, row);
        return;
    }
    for (weir_layer layer = 0; layer < WEIR_LAYER_COUNT; layer++)
        WEIR_EACH (const weir_span, span, brush->scene->rows[row].layers[layer])
            if (is_in_sight(brush, span))
                paint_span(brush, row, span);
}
