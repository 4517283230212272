#include "viz/brush.h"

#include <inttypes.h>

#define CORNER 8.0

// On the pixel grid at a zoom of 1.
static weir_rect crisp(weir_rect rect) {
    return weir_rect_grown(rect, -0.5);
}

static bool state_of(const weir_brush *brush, weir_id item, weir_task_state *state) {
    return brush->overlay->has_state && weir_tally_state(&brush->overlay->tallies[item], state);
}

static void paint_heading(const weir_brush *brush, const weir_box *box, double y,
                          weir_colour strong, weir_colour dim) {
    const weir_item *item = &brush->drawing->fold->items.at[box->item];
    double x = box->rect.x + (item->kind == WEIR_ITEM_NODE ? WEIR_TEXT_INSET : WEIR_EXPANDER_WIDTH);
    if (item->kind == WEIR_ITEM_NODE && !brush->overlay->has_state &&
        brush->drawing->fold->diagram->nodes.at[box->item].lines.count == 0)
        x = weir_rect_centre(box->rect).x -
            (weir_heading_width(brush->painting->typesetter, item) - WEIR_TEXT_INSET) / 2;
    x += weir_brush_text(brush, WEIR_FONT_TITLE, strong, item->title, (weir_point){x, y});
    weir_brush_text(brush, WEIR_FONT_BODY, dim, item->caption, (weir_point){x + WEIR_WORD_GAP, y});
}

static void paint_expander(const weir_brush *brush, const weir_box *box, double y) {
    double x = box->rect.x + 14;
    cairo_move_to(brush->cr, x - (box->open ? 4 : 2), y - (box->open ? 2 : 4));
    cairo_line_to(brush->cr, x + (box->open ? 0 : 2), y + (box->open ? 2 : 0));
    cairo_line_to(brush->cr, x + (box->open ? 4 : -2), y + (box->open ? -2 : 4));
    weir_pen_stroke(brush->cr, brush->palette->dim_text, 1.7, WEIR_SOLID);
}

static weir_point badge_centre(const weir_box *box, double y) {
    return (weir_point){weir_rect_right(box->rect) - WEIR_BADGE_WIDTH + 3, y};
}

void weir_paint_frame(const weir_brush *brush, const weir_box *box) {
    const weir_palette *palette = brush->palette;
    const weir_item *item = &brush->drawing->fold->items.at[box->item];
    double y = box->rect.y + WEIR_HEADING_HEIGHT / 2.0 + 1;
    weir_pen_box(
        brush->cr, crisp(box->rect), CORNER + 2,
        (weir_coat){
            weir_mix(palette->ground, palette->text, item->depth % 2 ? 0.04 : 0.01),
            weir_mix(palette->ground, palette->text, item->kind == WEIR_ITEM_RANK ? 0.4 : 0.16),
            1});
    if (!brush->legible)
        return;
    paint_expander(brush, box, y);
    paint_heading(brush, box, y, palette->text, palette->dim_text);
}

// Along the foot of a closed group: how much of it is done, or with no run, what it is made of.
static void paint_strip(const weir_brush *brush, const weir_box *box) {
    const weir_palette *palette = brush->palette;
    const weir_item *item = &brush->drawing->fold->items.at[box->item];
    weir_rect strip = {box->rect.x + WEIR_TEXT_INSET, weir_rect_bottom(box->rect) - 9,
                       box->rect.width - 2 * WEIR_TEXT_INSET, 3};
    const weir_tally *tally = &brush->overlay->tallies[box->item];
    int32_t counted = 0;
    for (int32_t state = 0; state < WEIR_STATE_COUNT; state++)
        counted += tally->in[state];
    double done = counted ? (double)tally->in[WEIR_STATE_DONE] / counted : 1;
    double x = strip.x, edge = strip.x + strip.width * done;
    if (done < 1) {
        weir_pen_box(brush->cr, strip, 1.5,
                     (weir_coat){weir_mix(palette->card, palette->text, 0.14)});
    }
    for (int32_t look = 0; look < WEIR_LOOK_COUNT; look++) {
        double width = (edge - strip.x) * item->looks[look] / item->node_count;
        if (width > 1) {
            weir_pen_box(brush->cr, (weir_rect){x, strip.y, width - 1, strip.height}, 1.5,
                         (weir_coat){palette->looks[look]});
        }
        x += width;
    }
}

// The critical path is told by its weight.
static weir_coat coat_of(const weir_brush *brush, const weir_box *box, weir_colour fill,
                         weir_colour edge, bool dashed) {
    bool marked = brush->overlay->item_marks[box->item] != 0;
    bool critical = brush->overlay->lens.critical[box->item];
    return (weir_coat){fill,
                       marked     ? brush->palette->alarm
                       : critical ? brush->palette->text
                                  : edge,
                       critical ? 2.2
                       : marked ? 1.6
                                : 1,
                       dashed ? WEIR_DASHED : WEIR_SOLID};
}

static void paint_group(const weir_brush *brush, const weir_box *box) {
    const weir_palette *palette = brush->palette;
    weir_task_state state = WEIR_STATE_DONE;
    bool has_state = state_of(brush, box->item, &state);
    weir_colour hue = palette->text, edge = weir_mix(palette->card, hue, 0.3);
    double strength = 0.03;
    if (weir_lens_tint(brush, box->item, &hue, &strength))
        edge = weir_mix(palette->card, hue, 0.8);
    if (state == WEIR_STATE_RUNNING) {
        edge = hue = palette->accent;
        strength = 0.14;
    }
    weir_pen_box(brush->cr, crisp(box->rect), CORNER,
                 coat_of(brush, box, weir_mix(palette->card, hue, strength), edge,
                         brush->drawing->fold->items.at[box->item].left_out));
    paint_strip(brush, box);
    if (!brush->legible)
        return;
    double y = box->rect.y + 16;
    paint_expander(brush, box, y);
    paint_heading(brush, box, y, palette->text, palette->dim_text);
    if (has_state)
        weir_pen_state(brush->cr, badge_centre(box, y), state, palette->states[state]);
}

static void paint_shape(cairo_t *cr, weir_rect rect, weir_look look, weir_coat coat) {
    bool round = look == WEIR_LOOK_PORT || look == WEIR_LOOK_CALLER;
    if (look == WEIR_LOOK_BOXING) {
        weir_pen_chamfered(cr, crisp(rect), 7);
        weir_pen_coat(cr, coat);
    } else {
        weir_pen_box(cr, crisp(rect), round ? WEIR_HEADING_HEIGHT / 2.0 : CORNER - 1, coat);
    }
}

static void paint_lines(const weir_brush *brush, const weir_box *box,
                        const weir_diagram_node *node) {
    cairo_t *cr = brush->cr;
    weir_rect body = box->rect;
    body.y += WEIR_HEADING_HEIGHT;
    body.height -= WEIR_HEADING_HEIGHT;
    cairo_save(cr);
    cairo_rectangle(cr, body.x, body.y, body.width, body.height);
    cairo_clip(cr);
    paint_shape(cr, box->rect, node->look, (weir_coat){brush->palette->card});
    cairo_restore(cr);
    for (int32_t i = 0; i < node->lines.count; i++)
        weir_brush_text(
            brush, WEIR_FONT_SMALL, brush->palette->dim_text, node->lines.at[i],
            (weir_point){body.x + WEIR_TEXT_INSET, body.y + 2 + (i + 0.5) * WEIR_LINE_HEIGHT});
}

static void paint_node(const weir_brush *brush, const weir_box *box) {
    const weir_palette *palette = brush->palette;
    const weir_diagram_node *node = &brush->drawing->fold->diagram->nodes.at[box->item];
    weir_task_state state = WEIR_STATE_DONE;
    bool has_state = state_of(brush, box->item, &state);
    bool running = state == WEIR_STATE_RUNNING, marked = brush->overlay->item_marks[box->item] != 0;
    weir_colour hue = palette->looks[node->look];
    double strength = palette->tint, fade = state == WEIR_STATE_PENDING && !marked ? 0.5 : 1;
    if (!marked && weir_lens_tint(brush, box->item, &hue, &strength) &&
        weir_lens_has_amounts(brush->overlay->lens.kind))
        fade = 1;
    hue = marked ? palette->alarm : running ? palette->accent : hue;
    strength = brush->legible ? strength : fmin(0.3 + 2 * strength, 1);
    weir_colour fill = weir_mix(palette->card, hue, running ? 1 : strength * fade);
    if (!brush->legible || node->lines.count > 0) {
        paint_shape(brush->cr, box->rect, node->look, (weir_coat){fill});
        fill = WEIR_NO_COLOUR;
    }
    if (!brush->legible)
        return;
    if (node->lines.count > 0)
        paint_lines(brush, box, node);
    bool dashed = node->look == WEIR_LOOK_OPAQUE || node->look == WEIR_LOOK_RELAYOUT;
    weir_colour edge = weir_mix(palette->card, hue, running ? 1 : 0.8 * fade);
    paint_shape(brush->cr, box->rect, node->look, coat_of(brush, box, fill, edge, dashed));
    double y = box->rect.y + WEIR_HEADING_HEIGHT / 2.0;
    paint_heading(brush, box, y, running ? palette->ground : palette->text,
                  running ? palette->ground : palette->dim_text);
    if (has_state)
        weir_pen_state(brush->cr, badge_centre(box, y), state,
                       running ? palette->ground : palette->states[state]);
}

weir_colour weir_distant_colour(const weir_brush *brush, const weir_box *box) {
    const weir_palette *palette = brush->palette;
    const weir_fold *fold = brush->drawing->fold;
    if (box->open)
        return weir_mix(palette->ground, palette->text,
                        fold->items.at[box->item].depth % 2 ? 0.07 : 0.03);
    weir_colour hue = box->item < fold->diagram->nodes.count
                          ? palette->looks[fold->diagram->nodes.at[box->item].look]
                          : palette->wire;
    double strength = palette->tint;
    weir_lens_tint(brush, box->item, &hue, &strength);
    return weir_mix(palette->card, hue, fmin(0.3 + 2 * strength, 1));
}

void weir_paint_box(const weir_brush *brush, const weir_box *box) {
    if (brush->drawing->fold->items.at[box->item].kind == WEIR_ITEM_NODE)
        paint_node(brush, box);
    else
        paint_group(brush, box);
    if (brush->overlay->breakpoints[box->item]) {
        // A stop sign, on the box's left edge.
        weir_point centre = {box->rect.x, box->rect.y + WEIR_HEADING_HEIGHT / 2.0};
        for (int corner = 0; corner < 8; corner++)
            cairo_line_to(brush->cr, centre.x + 7 * cos((corner + 0.5) * M_PI_4),
                          centre.y + 7 * sin((corner + 0.5) * M_PI_4));
        cairo_close_path(brush->cr);
        weir_pen_coat(brush->cr, (weir_coat){brush->palette->text, brush->palette->ground, 1});
    }
}

static void paint_slots(const weir_brush *brush, weir_point at, weir_id wire, weir_colour fill) {
    const weir_palette *palette = brush->palette;
    int32_t slots = brush->drawing->fold->diagram->wires.at[wire].slots;
    int64_t used = brush->overlay->has_state ? brush->overlay->slots_in_use[wire] : 0;
    if (slots <= WEIR_MOST_DRAWN_SLOTS) {
        for (int32_t i = 0; i < slots; i++) {
            weir_pen_box(
                brush->cr, crisp((weir_rect){round(at.x) + i * WEIR_SLOT_PITCH, at.y - 4, 8, 8}),
                1.5,
                (weir_coat){i < used ? fill : palette->card, i < used ? fill : palette->wire, 1});
        }
        return;
    }
    weir_rect bar = {round(at.x), at.y - 4, WEIR_BAR_WIDTH, 8};
    weir_pen_box(brush->cr, crisp(bar), 2,
                 (weir_coat){palette->card, used > 0 ? fill : palette->wire, 1});
    if (used > 0) {
        bar.width = weir_clamp(WEIR_BAR_WIDTH * (double)used / slots, 3, WEIR_BAR_WIDTH);
        weir_pen_box(brush->cr, bar, 2, (weir_coat){fill});
    }
    weir_label count = brush->overlay->has_state ? weir_label_printf("%" PRId64 "/%d", used, slots)
                                                 : weir_label_printf("%d", slots);
    weir_brush_text(brush, WEIR_FONT_SMALL, used > 0 ? fill : palette->dim_text, count.chars,
                    (weir_point){at.x + WEIR_BAR_WIDTH + WEIR_TAG_GAP, at.y});
}

void weir_paint_tag(const weir_brush *brush, const weir_tag *tag) {
    const weir_palette *palette = brush->palette;
    const weir_wire *wire = &brush->drawing->fold->diagram->wires.at[tag->wires.at[0]];
    weir_rect box = brush->drawing->boxes.at[tag->box].rect;
    weir_point centre = weir_rect_centre(tag->rect);
    bool marked = weir_tag_is_marked(brush->overlay, tag);
    cairo_move_to(brush->cr, weir_clamp(centre.x, box.x + 14, weir_rect_right(box) - 14) + 0.5,
                  weir_rect_bottom(box));
    cairo_line_to(brush->cr, centre.x + 0.5,
                  brush->legible ? tag->rect.y : weir_rect_bottom(tag->rect));
    weir_pen_stroke(brush->cr, marked ? palette->alarm : palette->wire, 1.2, WEIR_SOLID);
    if (!brush->legible)
        return;
    weir_colour fill = marked ? weir_mix(palette->ground, palette->alarm, 0.14)
                              : weir_mix(palette->ground, palette->text, 0.085);
    weir_colour edge = marked                          ? palette->alarm
                       : wire->kind == WEIR_WIRE_QUEUE ? palette->wire
                                                       : fill;
    weir_pen_box(brush->cr, crisp(tag->rect), WEIR_TAG_HEIGHT / 2.0, (weir_coat){fill, edge, 1});
    weir_point at = {tag->rect.x + WEIR_TAG_INSET, centre.y};
    at.x +=
        WEIR_TAG_GAP + weir_brush_text(brush, WEIR_FONT_SMALL,
                                       marked ? palette->alarm : palette->dim_text, tag->label, at);
    if (weir_tag_slots(brush->drawing->fold->diagram, tag) > 0)
        paint_slots(brush, at, tag->wires.at[0], marked ? palette->alarm : palette->accent);
}
