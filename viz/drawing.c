// Decides what is visible. place.c then gives it positions.
#include "viz/drawing.h"

#include <stdlib.h>

#include "viz/metrics.h"
#include "viz/place.h"
#include "viz/route.h"

enum {
    MOST_NODE_TAGS = 6,
    MOST_GROUP_TAGS = 3,
    MOST_BRANCHES = 8, // a tag that feeds more boxes has stubs
};

static weir_error *add_boxes(weir_drawing *drawing, const bool *open) {
    const weir_fold *fold = drawing->fold;
    WEIR_ALLOC(&drawing->arena, drawing->box_of, fold->items.count);
    WEIR_EACH (const weir_id, id, fold->order) {
        const weir_item *item = &fold->items.at[*id];
        weir_id parent = *id == fold->root ? WEIR_NONE : drawing->box_of[item->parent];
        if (parent != WEIR_NONE && !drawing->boxes.at[parent].open) {
            drawing->box_of[*id] = parent;
            continue;
        }
        drawing->box_of[*id] = drawing->boxes.count;
        bool is_open = parent == WEIR_NONE || (item->kind != WEIR_ITEM_NODE && open[*id]);
        WEIR_PUSH(&drawing->arena, drawing->boxes,
                  (weir_box){.item = *id, .parent = parent, .open = is_open});
        if (parent != WEIR_NONE)
            WEIR_PUSH(&drawing->arena, drawing->boxes.at[parent].children, drawing->box_of[*id]);
    }
    for (weir_id id = 0; id < fold->diagram->nodes.count; id++)
        drawing->box_of[id] = drawing->box_of[fold->diagram->nodes.at[id].host];
    return NULL;
}

// A box's wires get tags in this order, so that an undrained queue is never among "the rest".
typedef enum {
    UNDRAINED_QUEUE,
    CARRIES_DATA,
    CONTROL_ONLY,
    FOR_LATER, // it leaves a group only for another part of the training step
    HIDDEN,
} prominence;

// No edge joins what a narrowed fold keeps to the rest.
static bool is_cut_off(const weir_drawing *drawing, weir_id from, weir_id to) {
    return drawing->fold->items.at[from].left_out != drawing->fold->items.at[to].left_out;
}

static prominence prominence_of(const weir_drawing *drawing, const weir_wire *wire) {
    if (wire->from == WEIR_NONE)
        return HIDDEN;
    if (wire->kind == WEIR_WIRE_QUEUE && wire->to.count == 0)
        return UNDRAINED_QUEUE;
    weir_id box = drawing->box_of[wire->from];
    bool shown = drawing->boxes.at[box].item == wire->from;
    bool for_later = false;
    WEIR_EACH (const weir_id, to, wire->to) {
        if (drawing->box_of[*to] == box || is_cut_off(drawing, wire->from, *to))
            continue;
        bool crosses = weir_crosses_columns(drawing->fold->diagram, wire->from, *to);
        shown |= !crosses;
        for_later |= crosses;
    }
    if (!shown)
        return for_later ? FOR_LATER : HIDDEN;
    return wire->kind == WEIR_WIRE_CONTROL ? CONTROL_ONLY : CARRIES_DATA;
}

// "12 for backward"
static const char *label_for_later(weir_drawing *drawing, const weir_tag *tag) {
    const weir_diagram *diagram = drawing->fold->diagram;
    const char *section = NULL;
    WEIR_EACH (const weir_id, id, tag->wires)
        WEIR_EACH (const weir_id, to, diagram->wires.at[*id].to)
            if (weir_crosses_columns(diagram, diagram->wires.at[*id].from, *to)) {
                const char *its = diagram->nodes.at[*to].section;
                section = !section || weir_same_text(section, its) ? its : "later";
            }
    return weir_arena_printf(&drawing->arena, "%d for %s", tag->wires.count, section);
}

static weir_error *tag_wire(weir_drawing *drawing, weir_id id, bool for_later) {
    const weir_wire *wire = &drawing->fold->diagram->wires.at[id];
    weir_box *box = &drawing->boxes.at[drawing->box_of[wire->from]];
    int32_t most = box->item == wire->from ? MOST_NODE_TAGS : MOST_GROUP_TAGS;
    if (for_later
            ? !box->tags.count || !drawing->tags.at[box->tags.at[box->tags.count - 1]].for_later
            : box->tags.count < most) {
        WEIR_PUSH(&drawing->arena, box->tags, drawing->tags.count);
        WEIR_PUSH(&drawing->arena, drawing->tags,
                  (weir_tag){.box = drawing->box_of[wire->from],
                             .label = wire->label,
                             .for_later = for_later});
    }
    drawing->tag_of[id] = box->tags.at[box->tags.count - 1];
    WEIR_PUSH(&drawing->arena, drawing->tags.at[drawing->tag_of[id]].wires, id);
    return NULL;
}

static weir_error *add_tags(weir_drawing *drawing, weir_arena *scratch) {
    const weir_diagram *diagram = drawing->fold->diagram;
    weir_ids turns[HIDDEN] = {0};
    WEIR_ALLOC(&drawing->arena, drawing->tag_of, diagram->wires.count);
    for (weir_id id = 0; id < diagram->wires.count; id++) {
        drawing->tag_of[id] = WEIR_NONE;
        prominence turn = prominence_of(drawing, &diagram->wires.at[id]);
        if (turn != HIDDEN)
            WEIR_PUSH(scratch, turns[turn], id);
    }
    for (prominence turn = UNDRAINED_QUEUE; turn < HIDDEN; turn++)
        WEIR_EACH (const weir_id, id, turns[turn])
            WEIR_TRY(tag_wire(drawing, *id, turn == FOR_LATER));
    WEIR_EACH (weir_tag, tag, drawing->tags) {
        if (tag->for_later)
            WEIR_NEED(tag->label = label_for_later(drawing, tag));
        else if (tag->wires.count > 1)
            WEIR_NEED(tag->label = weir_arena_printf(&drawing->arena, "%d more", tag->wires.count));
    }
    return NULL;
}

// One flow from each tag to each box that it feeds. A tag's flows are adjacent.
static weir_error *add_flows(weir_drawing *drawing, weir_arena *scratch) {
    weir_id *reached = NULL; // for each box: one more than the last tag that fed it
    WEIR_ALLOC(scratch, reached, drawing->boxes.count);
    for (weir_id id = 0; id < drawing->tags.count; id++) {
        const weir_tag *tag = &drawing->tags.at[id];
        int32_t first = drawing->flows.count, branches = 0;
        WEIR_EACH (const weir_id, wire_id, tag->wires) {
            const weir_wire *wire = &drawing->fold->diagram->wires.at[*wire_id];
            WEIR_EACH (const weir_id, to, wire->to) {
                weir_id target = drawing->box_of[*to];
                if (target == tag->box || reached[target] == id + 1 ||
                    is_cut_off(drawing, wire->from, *to))
                    continue;
                reached[target] = id + 1;
                bool stub =
                    wire->backward || weir_crosses_columns(drawing->fold->diagram, wire->from, *to);
                branches += !stub;
                WEIR_PUSH(&drawing->arena, drawing->flows,
                          (weir_flow){.tag = id, .target = target, .stub = stub});
            }
        }
        for (int32_t i = first; branches > MOST_BRANCHES && i < drawing->flows.count; i++) {
            drawing->flows.at[i].aside = !drawing->flows.at[i].stub;
            drawing->flows.at[i].stub = true;
        }
    }
    return NULL;
}

static int by_boxes(const void *left, const void *right) {
    const weir_bridge *a = left, *b = right;
    return a->first != b->first ? a->first - b->first : a->second - b->second;
}

// A closed rank that repeats another is left out, or all that one's meetings would lead to it.
static bool is_bridged(const weir_drawing *drawing, weir_id box) {
    const weir_item *item = &drawing->fold->items.at[drawing->boxes.at[box].item];
    return !item->left_out && !(item->repeats && (item->rank < 0 || item->kind == WEIR_ITEM_RANK));
}

static weir_error *add_bridges(weir_drawing *drawing) {
    WEIR_EACH (const weir_ids, members, drawing->fold->diagram->meetings) {
        weir_id before = WEIR_NONE;
        WEIR_EACH (const weir_id, member, *members) {
            weir_id box = drawing->box_of[*member];
            if (!is_bridged(drawing, box))
                continue;
            if (before != WEIR_NONE && before != box)
                WEIR_PUSH(&drawing->arena, drawing->bridges, (weir_bridge){before, box});
            before = box;
        }
    }
    weir_bridge *bridges = drawing->bridges.at;
    if (!bridges)
        return NULL;
    qsort(bridges, (size_t)drawing->bridges.count, sizeof *bridges, by_boxes);
    int32_t kept = 1;
    for (int32_t i = 1; i < drawing->bridges.count; i++)
        if (by_boxes(&bridges[i], &bridges[kept - 1]) != 0)
            bridges[kept++] = bridges[i];
    drawing->bridges.count = kept;
    return NULL;
}

static weir_error *build(weir_drawing *drawing, weir_arena *scratch, const bool *open,
                         weir_arranger *arranger) {
    WEIR_TRY(add_boxes(drawing, open));
    WEIR_TRY(add_tags(drawing, scratch));
    WEIR_TRY(add_flows(drawing, scratch));
    WEIR_TRY(add_bridges(drawing));
    return weir_drawing_place(drawing, scratch, arranger);
}

weir_error *weir_drawing_create(const weir_fold *fold, const bool *open, weir_arranger *arranger,
                                weir_drawing **out) {
    weir_drawing *drawing = calloc(1, sizeof *drawing);
    WEIR_NEED(drawing);
    drawing->fold = fold;
    drawing->routes = weir_route_memory_create();
    weir_arena scratch = {0};
    weir_error *error = build(drawing, &scratch, open, arranger);
    weir_arena_free(&scratch);
    if (error)
        weir_drawing_destroy(drawing);
    *out = error ? NULL : drawing;
    return error;
}

weir_drawing *weir_drawing_share(weir_drawing *drawing) {
    atomic_fetch_add(&drawing->sharers, 1);
    return drawing;
}

void weir_drawing_destroy(weir_drawing *drawing) {
    if (!drawing || atomic_fetch_sub(&drawing->sharers, 1) > 0)
        return;
    weir_route_memory_destroy(drawing->routes);
    weir_arena_free(&drawing->arena);
    free(drawing);
}

static weir_rect handle_of(const weir_box *box) {
    weir_rect rect = box->rect;
    if (box->open)
        rect.height = WEIR_HEADING_HEIGHT;
    return rect;
}

weir_pick weir_drawing_pick(const weir_drawing *drawing, weir_point at, bool *on_expander) {
    *on_expander = false;
    WEIR_EACH (const weir_tag, tag, drawing->tags)
        if (tag->wires.count == 1 && weir_rect_holds(tag->rect, at))
            return (weir_pick){WEIR_NONE, tag->wires.at[0]};
    for (weir_id id = drawing->boxes.count - 1; id > 0; id--) {
        const weir_box *box = &drawing->boxes.at[id];
        if (weir_rect_holds(handle_of(box), at)) {
            *on_expander = drawing->fold->items.at[box->item].kind != WEIR_ITEM_NODE &&
                           at.x < box->rect.x + WEIR_EXPANDER_WIDTH;
            return (weir_pick){box->item, WEIR_NONE};
        }
    }
    return WEIR_NO_PICK;
}

bool weir_drawing_locate(const weir_drawing *drawing, weir_pick pick, weir_rect *out) {
    if (pick.wire != WEIR_NONE) {
        if (drawing->tag_of[pick.wire] != WEIR_NONE) {
            *out = drawing->tags.at[drawing->tag_of[pick.wire]].rect;
            return true;
        }
        pick.item = weir_wire_owner(drawing->fold->diagram, pick.wire);
    }
    if (pick.item == WEIR_NONE)
        return false;
    *out = handle_of(&drawing->boxes.at[drawing->box_of[pick.item]]);
    return true;
}

weir_id weir_drawing_neighbour(const weir_drawing *drawing, weir_id item, weir_point direction) {
    if (item == WEIR_NONE)
        return drawing->boxes.count > 1 ? drawing->boxes.at[1].item : WEIR_NONE;
    weir_rect from = handle_of(&drawing->boxes.at[drawing->box_of[item]]);
    weir_id nearest = WEIR_NONE;
    double least = INFINITY;
    for (weir_id id = 1; id < drawing->boxes.count; id++) {
        weir_rect to = handle_of(&drawing->boxes.at[id]);
        // The gaps between the two, which are negative where they overlap.
        double gap_x = fmax(to.x - weir_rect_right(from), from.x - weir_rect_right(to));
        double gap_y = fmax(to.y - weir_rect_bottom(from), from.y - weir_rect_bottom(to));
        double ahead = direction.x ? gap_x : gap_y, aside = direction.x ? gap_y : gap_x;
        bool behind = (to.x - from.x) * direction.x + (to.y - from.y) * direction.y <= 0;
        double cost = ahead + (aside > 0 ? 60 + 3 * aside : 0);
        if (!behind && ahead >= 0 && cost < least) {
            least = cost;
            nearest = drawing->boxes.at[id].item;
        }
    }
    return nearest;
}
