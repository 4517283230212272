#include "viz/metrics.h"

enum {
    NARROWEST_NODE = 96,
    NARROWEST_GROUP = 176,
};

double weir_heading_width(weir_typesetter *typesetter, const weir_item *item) {
    double width = item->kind == WEIR_ITEM_NODE ? WEIR_TEXT_INSET : WEIR_EXPANDER_WIDTH;
    width += weir_type_width(typesetter, WEIR_FONT_TITLE, item->title);
    if (*item->caption)
        width += WEIR_WORD_GAP + weir_type_width(typesetter, WEIR_FONT_BODY, item->caption);
    return width;
}

static double even(double width) {
    return 2 * ceil(width / 2);
}

weir_rect weir_box_size(weir_typesetter *typesetter, const weir_fold *fold, weir_id item) {
    double width =
        weir_heading_width(typesetter, &fold->items.at[item]) + WEIR_BADGE_WIDTH + WEIR_TEXT_INSET;
    if (fold->items.at[item].kind != WEIR_ITEM_NODE)
        return (weir_rect){0, 0, even(fmax(width, NARROWEST_GROUP)), WEIR_GROUP_HEIGHT};
    const weir_diagram_node *node = &fold->diagram->nodes.at[item];
    WEIR_EACH (const char *const, line, node->lines)
        width =
            fmax(width, weir_type_width(typesetter, WEIR_FONT_SMALL, *line) + 2 * WEIR_TEXT_INSET);
    double lines = node->lines.count ? node->lines.count * WEIR_LINE_HEIGHT + 6 : 0;
    return (weir_rect){0, 0, even(fmax(width, NARROWEST_NODE)), WEIR_HEADING_HEIGHT + lines};
}

int32_t weir_tag_slots(const weir_diagram *diagram, const weir_tag *tag) {
    const weir_wire *wire = &diagram->wires.at[tag->wires.at[0]];
    bool roomy_control = wire->kind == WEIR_WIRE_CONTROL && wire->slots >= WEIR_CALL_QUEUE_SLOTS;
    return tag->wires.count > 1 || tag->for_later || roomy_control ? 0 : wire->slots;
}

weir_rect weir_tag_size(weir_typesetter *typesetter, const weir_diagram *diagram,
                        const weir_tag *tag) {
    double width = weir_type_width(typesetter, WEIR_FONT_SMALL, tag->label) + 2 * WEIR_TAG_INSET;
    int32_t slots = weir_tag_slots(diagram, tag);
    if (slots > WEIR_MOST_DRAWN_SLOTS)
        width += WEIR_BAR_WIDTH + 2 * WEIR_TAG_GAP +
                 weir_type_width(typesetter, WEIR_FONT_SMALL,
                                 weir_label_printf("%d/%d", slots, slots).chars);
    else if (slots > 0)
        width += WEIR_TAG_GAP + slots * WEIR_SLOT_PITCH - 2;
    return (weir_rect){0, 0, even(width), WEIR_TAG_HEIGHT};
}
