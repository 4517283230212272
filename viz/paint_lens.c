// A lens's colours, and the label that says the same in words.
#include "viz/brush.h"
#include "viz/ink.h"

enum {
    PILL_HEIGHT = 15,
    PILL_INSET = 5,
    PILL_OVERHANG = 6,
};

// Smaller shares than this are not labelled, so that the large ones stand out.
#define LEAST_LABELLED 0.02

weir_colour weir_lens_colour(const weir_palette *palette, weir_lens_kind kind) {
    return kind == WEIR_LENS_NON_FINITE ? palette->alarm
           : kind == WEIR_LENS_MEMORY   ? palette->looks[WEIR_LOOK_REDUCTION]
           : kind == WEIR_LENS_WAIT     ? palette->looks[WEIR_LOOK_ARITHMETIC]
                                        : palette->looks[WEIR_LOOK_ACTIVATION];
}

// A closed column or rank holds so much that all else would look alike beside it.
static bool is_major(const weir_fold *fold, weir_id item) {
    weir_item_kind kind = fold->items.at[item].kind;
    return kind != WEIR_ITEM_NODE && kind != WEIR_ITEM_SCOPE && kind != WEIR_ITEM_PART;
}

double weir_largest_amount(const weir_drawing *drawing, const weir_lens *lens) {
    double largest = 0;
    if (weir_lens_has_amounts(lens->kind))
        WEIR_EACH (const weir_box, box, drawing->boxes)
            if (!box->open && !is_major(drawing->fold, box->item))
                largest = fmax(largest, lens->amounts[box->item]);
    return largest;
}

static double share_of(const weir_brush *brush, weir_id item) {
    const weir_fold *fold = brush->drawing->fold;
    const double *amounts = brush->overlay->lens.amounts;
    double full = is_major(fold, item) ? amounts[fold->root] : brush->largest_amount;
    return amounts[item] <= 0 ? 0 : amounts[item] / fmax(full, amounts[item]);
}

bool weir_lens_tint(const weir_brush *brush, weir_id item, weir_colour *hue, double *strength) {
    const weir_lens *lens = &brush->overlay->lens;
    if (lens->kind == WEIR_LENS_KIND)
        return false;
    bool is_plain = lens->kind == WEIR_LENS_PLACEMENT ? lens->placements[item] <= WEIR_SELF
                                                      : lens->amounts[item] <= 0;
    if (is_plain) {
        *hue = brush->palette->wire;
        *strength = 0.06;
    } else if (lens->kind == WEIR_LENS_PLACEMENT) {
        *hue = weir_ink_hue(&(weir_ink){.palette = brush->palette}, lens->placements[item] - 1);
        *strength = brush->palette->tint;
    } else {
        *hue = weir_lens_colour(brush->palette, lens->kind);
        *strength = lens->kind == WEIR_LENS_NON_FINITE ? 0.25 : 0.06 + 0.5 * share_of(brush, item);
    }
    return true;
}

// An op has its placement on a line of its own.
static weir_label label_of(const weir_brush *brush, weir_id item) {
    const weir_lens *lens = &brush->overlay->lens;
    const weir_diagram *diagram = brush->drawing->fold->diagram;
    if (lens->kind != WEIR_LENS_PLACEMENT) {
        bool matters = lens->kind == WEIR_LENS_NON_FINITE ? lens->amounts[item] > 0
                                                          : share_of(brush, item) >= LEAST_LABELLED;
        return matters ? weir_amount_label(lens->kind, lens->amounts[item]) : (weir_label){{0}};
    }
    if (lens->placements[item] == WEIR_MIXED_PLACEMENTS)
        return weir_label_printf("mixed");
    if (item < diagram->nodes.count || lens->placements[item] <= WEIR_SELF)
        return (weir_label){{0}};
    return weir_placement_label(&diagram->job->placements.at[lens->placements[item]]);
}

void weir_paint_lens_label(const weir_brush *brush, const weir_box *box) {
    weir_colour hue;
    double strength;
    if (!brush->legible || !weir_lens_tint(brush, box->item, &hue, &strength))
        return;
    weir_label label = label_of(brush, box->item);
    if (!*label.chars)
        return;
    double width =
        ceil(weir_type_width(brush->painting->typesetter, WEIR_FONT_SMALL, label.chars)) +
        2 * PILL_INSET;
    weir_rect pill = {weir_rect_right(box->rect) + PILL_OVERHANG - width + 0.5, box->rect.y - 10.5,
                      width, PILL_HEIGHT};
    weir_pen_box(brush->cr, pill, PILL_HEIGHT / 2.0, (weir_coat){brush->palette->ground, hue, 1});
    weir_brush_text(brush, WEIR_FONT_SMALL, brush->palette->text, label.chars,
                    (weir_point){pill.x + PILL_INSET, weir_rect_centre(pill).y});
}
