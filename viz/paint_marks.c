#include "viz/brush.h"

#include <string.h>

enum {
    NOTE_GAP = 26,
    NOTE_PADDING = 11,
    NOTE_ROW = 19,
    NOTE_LABEL_WIDTH = 62,
    LONGEST_NOTE = 44,
    BADGE_RADIUS = 9,
};

// Moves the note to the right until it hides no box.
static weir_rect clear_of_boxes(const weir_drawing *drawing, weir_rect note) {
    for (bool moved = true; moved;) {
        moved = false;
        WEIR_EACH (const weir_box, box, drawing->boxes) {
            weir_rect taken = box->rect;
            WEIR_EACH (const weir_id, tag, box->tags)
                taken = weir_rect_union(taken, drawing->tags.at[*tag].rect);
            if (!box->open && weir_rects_overlap(taken, note)) {
                note.x = weir_rect_right(taken) + NOTE_GAP;
                moved = true;
            }
        }
    }
    return note;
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
    *out = clear_of_boxes(painting->drawing,
                          (weir_rect){weir_rect_right(subject) + NOTE_GAP,
                                      subject.y + (WEIR_HEADING_HEIGHT - height) / 2,
                                      ceil(text) + NOTE_LABEL_WIDTH + 2 * NOTE_PADDING, height});
    return true;
}

static void paint_note(const weir_brush *brush) {
    const weir_palette *palette = brush->palette;
    const weir_finding *finding = brush->overlay->finding;
    weir_rect note, subject;
    if (!weir_paint_note_area(brush->painting, &note) ||
        !weir_drawing_locate(brush->drawing, brush->overlay->subject, &subject))
        return;
    double y = weir_rect_centre(note).y, x = note.x + NOTE_PADDING;
    cairo_move_to(brush->cr, weir_rect_right(subject), y);
    cairo_line_to(brush->cr, note.x, y);
    weir_pen_stroke(brush->cr, palette->alarm, 1.4, WEIR_SOLID);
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

// From the task that waits to the one that could release it: across, or else around their left.
static void paint_wait(const weir_brush *brush, weir_wait wait) {
    const weir_drawing *drawing = brush->drawing;
    if (wait.task == WEIR_NONE || wait.awaited == WEIR_NONE ||
        drawing->box_of[wait.task] == drawing->box_of[wait.awaited])
        return;
    weir_rect a = drawing->boxes.at[drawing->box_of[wait.task]].rect;
    weir_rect b = drawing->boxes.at[drawing->box_of[wait.awaited]].rect;
    bool rightwards = b.x > weir_rect_right(a), leftwards = weir_rect_right(b) < a.x;
    weir_point from = {rightwards ? weir_rect_right(a) + 2 : a.x - 2, a.y + 19};
    weir_point to = {leftwards ? weir_rect_right(b) + 3 : b.x - 3, b.y + 13};
    double reach =
        rightwards || leftwards ? fabs(to.x - from.x) / 2 : fmin(30 + fabs(to.y - from.y) / 6, 70);
    double leaving = rightwards ? 1 : -1, arriving = leftwards ? -1 : 1;
    cairo_move_to(brush->cr, from.x, from.y);
    cairo_curve_to(brush->cr, from.x + leaving * reach, from.y, to.x - arriving * (reach + 8), to.y,
                   to.x - arriving * 8, to.y);
    weir_pen_stroke(brush->cr, brush->palette->alarm, 1.8, WEIR_DASHED);
    weir_pen_arrowhead(brush->cr, to, (weir_point){arriving, 0}, 9);
    weir_pen_fill(brush->cr, brush->palette->alarm);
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
    WEIR_EACH (const weir_wait, wait, brush->overlay->finding->waits)
        paint_wait(brush, weir_wait_within(brush->drawing->fold->diagram, wait));
    paint_note(brush);
    WEIR_EACH (const weir_box, box, brush->drawing->boxes)
        if (!box->open && brush->overlay->item_marks[box->item] &&
            weir_brush_sees(brush, box->rect))
            paint_badge(brush, box, brush->overlay->item_marks[box->item]);
}
