#include "viz/paint.h"

#include "viz/brush.h"

#define LEGIBLE_ZOOM 0.3
// From farther away than this, boxes are plain blocks and nothing else is drawn.
#define SHAPELY_ZOOM 0.1

enum {
    ARROW_LENGTH = 6,
    STUB_LENGTH = 9,
    ROUTE_CORNER = 16,
    FEW_BRIDGES = 4,
    LEAST_FRAME_PIXELS = 12,
    // Strokes, rings and badges reach this far beyond the rectangles that are tested against the
    // clip.
    OVERHANG = 24,
    MARGIN = 28,
};

double weir_brush_text(const weir_brush *brush, weir_font font, weir_colour colour,
                       const char *text, weir_point at) {
    if (!brush->legible || !*text)
        return 0;
    weir_pen_colour(brush->cr, colour);
    return weir_type_line(brush->painting->typesetter, brush->cr, font, text, at);
}

static weir_point towards(weir_point from, weir_point to, double length) {
    double share = length / fmax(hypot(to.x - from.x, to.y - from.y), 1e-9);
    return (weir_point){from.x + (to.x - from.x) * share, from.y + (to.y - from.y) * share};
}

weir_route weir_brush_route(const weir_brush *brush, weir_doors from, weir_doors to, bool around,
                            double short_by) {
    weir_route route = around && brush->legible ? weir_route_around(brush->drawing, from, to)
                                                : weir_route_across(from, to);
    const weir_point *last = &route.at[route.count - 1];
    cairo_move_to(brush->cr, route.at[0].x, route.at[0].y);
    for (const weir_point *at = route.at + 1; at < last; at++) {
        double before = hypot(at->x - at[-1].x, at->y - at[-1].y);
        double after = hypot(at[1].x - at->x, at[1].y - at->y);
        weir_point in = towards(*at, at[-1], fmin(ROUTE_CORNER, before / 2));
        weir_point out =
            towards(*at, at[1], at + 1 == last ? after - short_by : fmin(ROUTE_CORNER, after / 2));
        cairo_line_to(brush->cr, in.x, in.y);
        cairo_curve_to(brush->cr, (in.x + 2 * at->x) / 3, (in.y + 2 * at->y) / 3,
                       (out.x + 2 * at->x) / 3, (out.y + 2 * at->y) / 3, out.x, out.y);
    }
    return route;
}

static void trace_whole_stub(const weir_brush *brush, const weir_flow *flow, bool around) {
    weir_rect tag = brush->drawing->tags.at[flow->tag].rect;
    weir_doors from = weir_side_doors(tag, tag.height / 2);
    weir_point tip = flow->points.at[1];
    from.at[2] = (weir_door){{weir_rect_centre(tag).x, weir_rect_bottom(tag)}, {0, 1}};
    weir_brush_route(brush, from, (weir_doors){{{{tip.x + 0.5, tip.y}, {0, -1}}}}, around,
                     ARROW_LENGTH);
}

static void trace_lane(const weir_brush *brush, const weir_flow *flow) {
    cairo_t *cr = brush->cr;
    weir_point at = {flow->points.at[0].x + 0.5, flow->points.at[0].y};
    cairo_move_to(cr, at.x, at.y);
    for (int32_t i = 1; i < flow->points.count; i++) {
        weir_point to = {flow->points.at[i].x + 0.5, flow->points.at[i].y};
        if (i + 1 == flow->points.count)
            to.y -= ARROW_LENGTH;
        double reach = (to.y - at.y) * 0.6;
        if (at.x == to.x)
            cairo_line_to(cr, to.x, to.y);
        else
            cairo_curve_to(cr, at.x, at.y + reach, to.x, to.y - reach, to.x, to.y);
        at = to;
    }
}

// A short line at each end, which stops at a ring.
static void paint_stubs(const weir_brush *brush, const weir_flow *flow, weir_colour colour) {
    weir_rect tag = brush->drawing->tags.at[flow->tag].rect;
    weir_point out = {weir_rect_right(tag) - 7, weir_rect_bottom(tag)}, in = flow->points.at[1];
    cairo_move_to(brush->cr, out.x, out.y);
    cairo_line_to(brush->cr, out.x, out.y + STUB_LENGTH - 4);
    weir_pen_circle(brush->cr, (weir_point){out.x, out.y + STUB_LENGTH - 2}, 2.2);
    cairo_move_to(brush->cr, in.x + 0.5, in.y - ARROW_LENGTH);
    cairo_line_to(brush->cr, in.x + 0.5, in.y - STUB_LENGTH);
    weir_pen_circle(brush->cr, (weir_point){in.x + 0.5, in.y - STUB_LENGTH - 2}, 2.2);
    weir_pen_stroke(brush->cr, colour, 1.1, WEIR_SOLID);
}

static bool within(const weir_drawing *drawing, weir_id box, weir_id item) {
    for (; box > 0; box = drawing->boxes.at[box].parent)
        if (box == drawing->box_of[item])
            return true;
    return false;
}

static bool is_lit(const weir_brush *brush, const weir_flow *flow) {
    const weir_drawing *drawing = brush->drawing;
    weir_pick pick = brush->painting->selected;
    // A finding selects its subject, whose stubs would be drawn across the arrows of its waits.
    const weir_finding *finding = brush->overlay->finding;
    if (flow->stub && finding && finding->waits.count > 1 && drawing->fold->diagram->plan &&
        pick.wire == WEIR_NONE && pick.item == brush->overlay->subject.item)
        return false;
    if (pick.wire != WEIR_NONE)
        return drawing->tag_of[pick.wire] == flow->tag;
    return pick.item != WEIR_NONE &&
           within(drawing, flow->target, pick.item) !=
               within(drawing, drawing->tags.at[flow->tag].box, pick.item);
}

static void paint_flow(const weir_brush *brush, const weir_flow *flow, bool lit, bool around) {
    static const weir_dash dashes[] = {[WEIR_WIRE_DATA] = WEIR_SOLID,
                                       [WEIR_WIRE_CONTROL] = WEIR_DOTTED,
                                       [WEIR_WIRE_QUEUE] = WEIR_DASHED};
    const weir_tag *tag = &brush->drawing->tags.at[flow->tag];
    const weir_wire *wire = &brush->drawing->fold->diagram->wires.at[tag->wires.at[0]];
    bool marked = weir_tag_is_marked(brush->overlay, tag);
    const bool *on_path = brush->overlay->lens.critical;
    const weir_box *boxes = brush->drawing->boxes.at;
    bool critical = on_path[boxes[tag->box].item] && on_path[boxes[flow->target].item];
    weir_colour colour = marked                    ? brush->palette->alarm
                         : lit                     ? brush->palette->accent
                         : critical && !flow->stub ? brush->palette->text
                                                   : brush->palette->wire;
    if (flow->stub && !lit) {
        paint_stubs(brush, flow, colour);
    } else {
        if (flow->stub)
            trace_whole_stub(brush, flow, around);
        else
            trace_lane(brush, flow);
        weir_pen_stroke(brush->cr, colour,
                        critical                                 ? 2.4
                        : lit || wire->kind == WEIR_WIRE_CONTROL ? 1.8
                                                                 : 1.2,
                        brush->legible ? dashes[wire->kind] : WEIR_SOLID);
    }
    weir_point tip = flow->points.at[flow->points.count - 1];
    weir_pen_arrowhead(brush->cr, (weir_point){tip.x + 0.5, tip.y}, (weir_point){0, 1},
                       ARROW_LENGTH + 0.5);
    weir_pen_fill(brush->cr, colour);
}

static void paint_flows(const weir_brush *brush, bool lit) {
    int32_t stubs = 0;
    WEIR_EACH (const weir_flow, flow, brush->drawing->flows)
        if (weir_brush_sees(brush,
                            weir_rect_grown(flow->bounds, flow->stub && lit ? WEIR_DETOUR : 1)) &&
            is_lit(brush, flow) == lit)
            paint_flow(brush, flow, lit, flow->stub && stubs++ < WEIR_MOST_ROUTED);
}

static void paint_bridge(const weir_brush *brush, const weir_bridge *bridge, int32_t *routed) {
    weir_rect a = brush->drawing->boxes.at[bridge->first].rect;
    weir_rect b = brush->drawing->boxes.at[bridge->second].rect;
    if (!weir_brush_sees(brush, weir_rect_grown(weir_rect_union(a, b), WEIR_DETOUR)) ||
        weir_wait_joins(brush, bridge->first, bridge->second))
        return;
    // Among many, only the selection's stand out.
    weir_id selected = brush->painting->selected.item;
    bool strong = brush->drawing->bridges.count <= FEW_BRIDGES ||
                  (selected != WEIR_NONE && (brush->drawing->box_of[selected] == bridge->first ||
                                             brush->drawing->box_of[selected] == bridge->second));
    weir_colour colour =
        weir_mix(brush->palette->ground, brush->palette->looks[WEIR_LOOK_BOXING], strong ? 1 : 0.4);
    weir_route route =
        weir_brush_route(brush, weir_side_doors(a, a.height / 2), weir_side_doors(b, b.height / 2),
                         (*routed)++ < WEIR_MOST_ROUTED, 0);
    weir_pen_stroke(brush->cr, colour, strong ? 2 : 1, WEIR_SOLID);
    weir_pen_circle(brush->cr, route.at[0], 4);
    weir_pen_circle(brush->cr, route.at[route.count - 1], 4);
    weir_pen_fill(brush->cr, colour);
}

// Between the headings of a step's parts, which stand side by side.
static void paint_column_arrows(const weir_brush *brush, const weir_box *group) {
    const weir_box *before = NULL;
    WEIR_EACH (const weir_id, id, group->children) {
        const weir_box *box = &brush->drawing->boxes.at[*id];
        if (weir_box_column(brush->drawing, *id) == WEIR_NO_COLUMN)
            continue;
        if (before) {
            weir_point tip = {box->rect.x - 4, box->rect.y + 15.5};
            cairo_move_to(brush->cr, weir_rect_right(before->rect) + 4, tip.y);
            cairo_line_to(brush->cr, tip.x - ARROW_LENGTH, tip.y);
            weir_pen_stroke(brush->cr, brush->palette->wire, 2.5, WEIR_SOLID);
            weir_pen_arrowhead(brush->cr, tip, (weir_point){1, 0}, 9);
            weir_pen_fill(brush->cr, brush->palette->wire);
        }
        before = box;
    }
}

static void paint_ring(const weir_brush *brush, weir_pick pick, bool selected) {
    const weir_drawing *drawing = brush->drawing;
    weir_rect rect;
    if (!weir_drawing_locate(drawing, pick, &rect))
        return;
    weir_colour colour = brush->palette->accent;
    bool round = pick.wire != WEIR_NONE && drawing->tag_of[pick.wire] != WEIR_NONE;
    if (pick.item != WEIR_NONE) {
        const weir_box *box = &drawing->boxes.at[drawing->box_of[pick.item]];
        const weir_diagram *diagram = drawing->fold->diagram;
        rect = box->rect;
        if (!box->open && brush->overlay->item_marks[box->item])
            colour = brush->palette->alarm;
        round = box->item < diagram->nodes.count &&
                (diagram->nodes.at[box->item].look == WEIR_LOOK_PORT ||
                 diagram->nodes.at[box->item].look == WEIR_LOOK_CALLER);
    }
    weir_pen_box(brush->cr, weir_rect_grown(rect, 2.5), round ? 16.5 : 10,
                 (weir_coat){WEIR_NO_COLOUR,
                             weir_mix(brush->palette->ground, colour, selected ? 1 : 0.4),
                             fmax(2, 1.5 / brush->painting->zoom)});
}

// Each takes whole pixels, and one that would only cover the one before is left out.
static void paint_from_afar(const weir_brush *brush) {
    double pixel = 1 / brush->painting->zoom;
    weir_rect before = {0};
    cairo_set_antialias(brush->cr, CAIRO_ANTIALIAS_NONE);
    WEIR_EACH (const weir_box, box, brush->drawing->boxes) {
        if (box->parent == WEIR_NONE || !weir_brush_sees(brush, box->rect) ||
            (box->open && box->rect.height < LEAST_FRAME_PIXELS * pixel))
            continue;
        weir_rect rect = {box->rect.x, floor(box->rect.y / pixel) * pixel,
                          fmax(box->rect.width, pixel), fmax(box->rect.height, pixel)};
        if (!box->open && rect.y == before.y && fabs(rect.x - before.x) < pixel)
            continue;
        before = box->open ? (weir_rect){0} : rect;
        cairo_rectangle(brush->cr, rect.x, rect.y, rect.width, rect.height);
        weir_pen_fill(brush->cr, weir_distant_colour(brush, box));
    }
    cairo_set_antialias(brush->cr, CAIRO_ANTIALIAS_DEFAULT);
    weir_paint_waits(brush);
}

static void paint_from_near(const weir_brush *brush) {
    const weir_drawing *drawing = brush->drawing;
    WEIR_EACH (const weir_box, box, drawing->boxes)
        if (box->open && box->parent != WEIR_NONE && weir_brush_sees(brush, box->rect))
            weir_paint_frame(brush, box);
    WEIR_EACH (const weir_box, box, drawing->boxes)
        if (box->open && weir_brush_sees(brush, box->rect))
            paint_column_arrows(brush, box);
    paint_flows(brush, false);
    paint_flows(brush, true);
    int32_t routed = 0;
    WEIR_EACH (const weir_bridge, bridge, drawing->bridges)
        paint_bridge(brush, bridge, &routed);
    weir_paint_waits(brush);
    WEIR_EACH (const weir_tag, tag, drawing->tags)
        if (weir_brush_sees(brush, tag->rect))
            weir_paint_tag(brush, tag);
    WEIR_EACH (const weir_box, box, drawing->boxes)
        if (!box->open && weir_brush_sees(brush, box->rect))
            weir_paint_box(brush, box);
}

static weir_brush brush_for(const weir_painting *painting, cairo_t *cr) {
    const weir_drawing *drawing = painting->drawing;
    double left, top, right, bottom;
    cairo_clip_extents(cr, &left, &top, &right, &bottom);
    return (weir_brush){
        .cr = cr,
        .painting = painting,
        .drawing = drawing,
        .overlay = painting->overlay,
        .palette = painting->palette,
        .visible = weir_rect_grown((weir_rect){left, top, right - left, bottom - top}, OVERHANG),
        .legible = painting->zoom >= LEGIBLE_ZOOM,
        .largest_amount = weir_largest_amount(drawing, &painting->overlay->lens),
    };
}

void weir_paint_label_of(const weir_painting *painting, const weir_box *box, cairo_t *cr) {
    weir_brush brush = brush_for(painting, cr);
    weir_paint_lens_label(&brush, box);
}

void weir_paint(const weir_painting *painting, cairo_t *cr) {
    const weir_drawing *drawing = painting->drawing;
    weir_brush brush = brush_for(painting, cr);
    cairo_save(cr);
    (painting->zoom < SHAPELY_ZOOM ? paint_from_afar : paint_from_near)(&brush);
    paint_ring(&brush, painting->hovered, false);
    paint_ring(&brush, painting->selected, true);
    WEIR_EACH (const weir_box, box, drawing->boxes)
        if (!box->open && weir_brush_sees(&brush, box->rect))
            weir_paint_lens_label(&brush, box);
    weir_paint_marks(&brush);
    cairo_restore(cr);
}

weir_rect weir_paint_bounds(const weir_painting *painting) {
    weir_rect bounds = painting->drawing->boxes.at[0].rect, note;
    if (weir_paint_note_area(painting, &note))
        bounds = weir_rect_union(bounds, weir_rect_grown(note, 12));
    double sides = MARGIN;
    for (int32_t i = 0; painting->overlay->finding && i < painting->overlay->finding->waits.count;
         i++)
        if (painting->overlay->finding->waits.at[i].awaited != WEIR_NONE)
            sides = 2 * MARGIN; // for the arrow
    return (weir_rect){bounds.x - sides, bounds.y, bounds.width + 2 * sides, bounds.height + 12};
}
