#include "viz/brush.h"

#include <string.h>

enum {
    NOTE_GAP = 30,
    NOTE_STEP = 16,
    NOTE_STEPS = 24, // that are tried in each direction
    NOTE_PADDING = 11,
    NOTE_ROW = 19,
    NOTE_LABEL_WIDTH = 62,
    LONGEST_NOTE = 44,
    BADGE_RADIUS = 9,
    WAIT_ARROWHEAD = 9,
};

// The nearest place to the subject at which the note hides nothing, by preference on its right.
static weir_rect place_note(const weir_drawing *drawing, weir_rect subject, weir_rect size) {
    double level = subject.y + (WEIR_HEADING_HEIGHT - size.height) / 2, least = INFINITY;
    weir_rect best = {weir_rect_right(drawing->boxes.at[0].rect) + NOTE_GAP, level, size.width,
                      size.height};
    for (int32_t row = 0; row <= 2 * NOTE_STEPS; row++) {
        double down = (row % 2 ? -(row + 1) : row) * NOTE_STEP / 2.0;
        for (int32_t column = 0; column <= 2 * NOTE_STEPS + 1; column++) {
            bool left = column % 2;
            double gap = NOTE_GAP + (column - left) * NOTE_STEP / 2.0;
            double cost = gap + 2 * fabs(down) + (left ? size.width / 2 : 0);
            weir_rect note = {left ? subject.x - gap - size.width : weir_rect_right(subject) + gap,
                              level + down, size.width, size.height};
            if (cost < least && weir_drawing_is_clear(drawing, weir_rect_grown(note, 4))) {
                least = cost;
                best = note;
            }
        }
    }
    return best;
}

// A sentence is left to the verdict, where it has room.
static bool fits_note(const char *text) {
    return text && strlen(text) <= LONGEST_NOTE && !strchr(text, '`');
}

bool weir_paint_note_area(const weir_painting *painting, weir_rect *out) {
    const weir_finding *finding = painting->overlay->finding;
    weir_rect subject;
    if (!finding || !fits_note(finding->expected) || !fits_note(finding->actual) ||
        !weir_drawing_locate(painting->drawing, painting->overlay->subject, &subject))
        return false;
    double text = fmax(weir_type_width(painting->typesetter, WEIR_FONT_BODY, finding->expected),
                       weir_type_width(painting->typesetter, WEIR_FONT_TITLE, finding->actual));
    double height = 2 * NOTE_ROW + NOTE_PADDING + 1;
    *out = place_note(painting->drawing, subject,
                      (weir_rect){0, 0, ceil(text) + NOTE_LABEL_WIDTH + 2 * NOTE_PADDING, height});
    return true;
}

static void paint_note(const weir_brush *brush) {
    const weir_palette *palette = brush->palette;
    const weir_finding *finding = brush->overlay->finding;
    weir_rect note;
    if (!weir_paint_note_area(brush->painting, &note))
        return;
    double y = weir_rect_centre(note).y, x = note.x + NOTE_PADDING;
    weir_pen_box(brush->cr, weir_rect_grown(note, -0.5), 9,
                 (weir_coat){weir_mix(palette->ground, palette->alarm, 0.08), palette->alarm, 1});
    double upper = y - NOTE_ROW / 2.0, lower = y + NOTE_ROW / 2.0;
    weir_brush_text(brush, WEIR_FONT_BODY, palette->dim_text, "expected", (weir_point){x, upper});
    weir_brush_text(brush, WEIR_FONT_BODY, palette->dim_text, "actual", (weir_point){x, lower});
    x += NOTE_LABEL_WIDTH;
    weir_brush_text(brush, WEIR_FONT_BODY, palette->text, finding->expected,
                    (weir_point){x, upper});
    weir_brush_text(brush, WEIR_FONT_TITLE, palette->alarm, finding->actual,
                    (weir_point){x, lower});
}

static void paint_leader(const weir_brush *brush) {
    weir_rect note, subject;
    if (!weir_paint_note_area(brush->painting, &note) ||
        !weir_drawing_locate(brush->drawing, brush->overlay->subject, &subject))
        return;
    double down = WEIR_HEADING_HEIGHT / 2.0;
    double level =
        weir_clamp(subject.y + down - note.y, NOTE_PADDING - 4, note.height - NOTE_PADDING + 4);
    weir_brush_route(brush, weir_side_doors(subject, down), weir_side_doors(note, level), true, 0);
    weir_pen_stroke(brush->cr, brush->palette->alarm, 1.4, WEIR_SOLID);
}

// The box of the task that waits, and that of the one that could release it, if they are two.
static bool boxes_of_wait(const weir_drawing *drawing, const weir_wait *wait, weir_bridge *out) {
    weir_wait here = weir_wait_within(drawing->fold->diagram, wait);
    if (here.task == WEIR_NONE || here.awaited == WEIR_NONE)
        return false;
    *out = (weir_bridge){drawing->box_of[here.task], drawing->box_of[here.awaited]};
    return out->first != out->second;
}

bool weir_wait_joins(const weir_brush *brush, weir_id first, weir_id second) {
    const weir_overlay *overlay = brush->overlay;
    const weir_box *boxes = brush->drawing->boxes.at;
    weir_bridge ends;
    if (!overlay->item_marks[boxes[first].item] && !overlay->item_marks[boxes[second].item])
        return false;
    WEIR_EACH (const weir_wait, wait, overlay->finding->waits)
        if (boxes_of_wait(brush->drawing, wait, &ends) &&
            ((ends.first == first && ends.second == second) ||
             (ends.first == second && ends.second == first)))
            return true;
    return false;
}

// It leaves a box lower than it enters one, so that a chain can be followed through the box.
static void paint_wait(const weir_brush *brush, weir_rect waiter, weir_rect awaited, bool around) {
    weir_doors to = weir_side_doors(weir_rect_grown(awaited, 3), 14);
    to.at[2] = (weir_door){{weir_rect_right(awaited) - 16, awaited.y - 3}, {0, -1}};
    weir_route route =
        weir_brush_route(brush, weir_side_doors(waiter, 21), to, around, WAIT_ARROWHEAD - 1);
    weir_pen_stroke(brush->cr, brush->palette->alarm, 1.8, WEIR_DASHED);
    const weir_point *tip = &route.at[route.count - 1];
    weir_pen_arrowhead(brush->cr, *tip,
                       tip->y > tip[-1].y ? (weir_point){0, 1}
                                          : (weir_point){copysign(1, tip->x - tip[-1].x), 0},
                       WAIT_ARROWHEAD);
    weir_pen_fill(brush->cr, brush->palette->alarm);
}

void weir_paint_waits(const weir_brush *brush) {
    if (!brush->overlay->finding)
        return;
    int32_t routed = 0;
    WEIR_EACH (const weir_wait, wait, brush->overlay->finding->waits) {
        weir_bridge ends;
        if (!boxes_of_wait(brush->drawing, wait, &ends))
            continue;
        weir_rect waiter = brush->drawing->boxes.at[ends.first].rect;
        weir_rect awaited = brush->drawing->boxes.at[ends.second].rect;
        if (weir_brush_sees(brush, weir_rect_grown(weir_rect_union(waiter, awaited), WEIR_DETOUR)))
            paint_wait(brush, waiter, awaited, routed++ < WEIR_MOST_ROUTED);
    }
    paint_leader(brush);
}

static void paint_badge(const weir_brush *brush, const weir_box *box, int32_t mark) {
    weir_label text = mark > 0 ? weir_label_printf("%d", mark) : weir_label_printf("!");
    double width = weir_type_width(brush->painting->typesetter, WEIR_FONT_TITLE, text.chars);
    double radius = fmax(BADGE_RADIUS, 5 / brush->painting->zoom);
    weir_point centre = {box->rect.x - 1, box->rect.y - 2};
    weir_rect badge = weir_rect_grown((weir_rect){centre.x, centre.y, 0, 0}, radius);
    badge.width = fmax(badge.width, width + 8);
    weir_pen_box(brush->cr, badge, radius,
                 (weir_coat){brush->palette->alarm, brush->palette->ground, 1});
    weir_brush_text(brush, WEIR_FONT_TITLE, brush->palette->ground, text.chars,
                    (weir_point){weir_rect_centre(badge).x - width / 2, centre.y});
}

void weir_paint_marks(const weir_brush *brush) {
    if (!brush->overlay->finding)
        return;
    paint_note(brush);
    WEIR_EACH (const weir_box, box, brush->drawing->boxes)
        if (!box->open && brush->overlay->item_marks[box->item] &&
            weir_brush_sees(brush, box->rect))
            paint_badge(brush, box, brush->overlay->item_marks[box->item]);
}
