#include "viz/place.h"

#include <stdlib.h>

#include "viz/layers.h"
#include "viz/metrics.h"

enum {
    FRAME_PADDING = 14,
    FRAME_MARGIN = 8,
    LANE_WIDTH = 4,
    ENTRY_INSET = 18,
    SHORTEST_GAP = 17,
    LONGEST_GAP = 64,
    SIDEWAYS_PER_GAP = 6,
    STRAIGHT = 8, // link weights
    LEAVING = 2,
    JOINING = 1,
};

typedef struct {
    weir_arrangement arrangement; // its first cells are the children, in order
    double *top, *bottom;         // of each layer, from the frame's top
    // The cells of the tag being routed, in consecutive layers. Its flows share them.
    weir_id trunk_tag;
    weir_ids trunk;
} group;

typedef struct {
    weir_id cell;  // in its parent
    double anchor; // from its left side: where the cell's centre is
    double height; // with its tags
    double spread; // how far from the anchor its edges leave
    group *inside; // if it is open
} placing;

typedef struct {
    weir_id box, cell; // an open box, and one of the cells in it
} waypoint;

typedef WEIR_VEC(waypoint) route;

typedef struct {
    weir_drawing *drawing;
    weir_arena *arena;
    weir_typesetter *typesetter;
    weir_layers layers;
    placing *boxes;
    route *routes;     // for each flow
    weir_id *heads_to; // for each tag: one more than a cell that it feeds, or 0
} placer;

static weir_error *add_cells(placer *p) {
    for (weir_id id = 0; id < p->drawing->boxes.count; id++) {
        const weir_box *box = &p->drawing->boxes.at[id];
        if (box->open) {
            WEIR_ALLOC(p->arena, p->boxes[id].inside, 1);
            p->boxes[id].inside->trunk_tag = WEIR_NONE;
            p->boxes[id].inside->arrangement.layer_count = p->layers.last[id] + 1;
        }
        if (box->parent != WEIR_NONE) {
            weir_arrangement *around = &p->boxes[box->parent].inside->arrangement;
            p->boxes[id].cell = around->cells.count;
            if (weir_box_column(p->drawing, id) != WEIR_NO_COLUMN)
                WEIR_PUSH(p->arena, around->ordered, around->cells.count);
            WEIR_PUSH(p->arena, around->cells, (weir_cell){.layer = p->layers.layer[id]});
        }
    }
    return NULL;
}

// A skip connection bends where it leaves and joins, so that both it and the main line are
// straight. Of the edges from one place in the heading, the first is taken to be the main line.
static int32_t link_weight(const placer *p, weir_id box, weir_id from, weir_id to) {
    const weir_arrangement *arrangement = &p->boxes[box].inside->arrangement;
    int32_t children = p->drawing->boxes.at[box].children.count, links = arrangement->links.count;
    bool from_child = from < children, to_child = to < children;
    if (arrangement->cells.at[from].layer == 0)
        return to_child && (links == 0 || arrangement->links.at[links - 1].from != from) ? STRAIGHT
                                                                                         : JOINING;
    if (from_child == to_child || arrangement->cells.at[to].layer == p->layers.last[box])
        return STRAIGHT;
    return from_child ? LEAVING : JOINING;
}

static weir_error *link_cells(placer *p, weir_id box, weir_id tag, weir_id from, weir_id to) {
    const weir_ids *children = &p->drawing->boxes.at[box].children;
    weir_cell_link link = {from, to, link_weight(p, box, from, to)};
    WEIR_PUSH(p->arena, p->boxes[box].inside->arrangement.links, link);
    if (from < children->count && children->at[from] == p->drawing->tags.at[tag].box)
        p->heads_to[tag] = to + 1;
    return NULL;
}

static weir_error *add_lane(placer *p, group *g, int32_t layer) {
    WEIR_PUSH(p->arena, g->trunk, g->arrangement.cells.count);
    WEIR_PUSH(p->arena, g->arrangement.cells, (weir_cell){.layer = layer, .width = LANE_WIDTH});
    return NULL;
}

// Routes a flow through one open box, between two children; WEIR_NONE is the heading or the foot.
static weir_error *cross(placer *p, weir_id flow, weir_id box, weir_id from, weir_id to) {
    group *g = p->boxes[box].inside;
    weir_id tag = p->drawing->flows.at[flow].tag;
    if (g->trunk_tag != tag) {
        g->trunk_tag = tag;
        g->trunk.count = 0;
        if (from == WEIR_NONE)
            WEIR_TRY(add_lane(p, g, 0));
        else
            WEIR_PUSH(p->arena, g->trunk, p->boxes[from].cell);
    }
    int32_t first = from == WEIR_NONE ? 0 : p->layers.layer[from];
    int32_t last = to == WEIR_NONE ? p->layers.last[box] : p->layers.layer[to] - 1;
    for (int32_t i = 0; i <= last - first; i++) {
        if (i == g->trunk.count) {
            WEIR_TRY(add_lane(p, g, first + i));
            WEIR_TRY(link_cells(p, box, tag, g->trunk.at[i - 1], g->trunk.at[i]));
        }
        WEIR_PUSH(p->arena, p->routes[flow], (waypoint){box, g->trunk.at[i]});
    }
    return to == WEIR_NONE ? NULL
                           : link_cells(p, box, tag, g->trunk.at[last - first], p->boxes[to].cell);
}

static weir_error *descend(placer *p, weir_id flow, weir_id top, weir_id box) {
    if (box == top)
        return NULL;
    weir_id parent = p->drawing->boxes.at[box].parent;
    WEIR_TRY(descend(p, flow, top, parent));
    return cross(p, flow, parent, WEIR_NONE, box);
}

static weir_error *route_flow(placer *p, weir_id id) {
    const weir_flow *flow = &p->drawing->flows.at[id];
    const weir_box *boxes = p->drawing->boxes.at;
    weir_id from, to;
    weir_flow_siblings(p->drawing, flow, &from, &to);
    for (weir_id box = p->drawing->tags.at[flow->tag].box; box != from; box = boxes[box].parent)
        WEIR_TRY(cross(p, id, boxes[box].parent, box, WEIR_NONE));
    WEIR_TRY(cross(p, id, boxes[from].parent, from, to));
    return descend(p, id, to, flow->target);
}

static double tags_width(const weir_drawing *drawing, const weir_box *box) {
    double width = 0;
    WEIR_EACH (const weir_id, tag, box->tags)
        width += drawing->tags.at[*tag].rect.width + (width > 0 ? WEIR_TAG_GAP : 0);
    return width;
}

static void measure_closed(placer *p, weir_id id) {
    weir_drawing *drawing = p->drawing;
    weir_box *box = &drawing->boxes.at[id];
    box->rect = weir_box_size(p->typesetter, drawing->fold, box->item);
    WEIR_EACH (const weir_id, tag, box->tags)
        drawing->tags.at[*tag].rect =
            weir_tag_size(p->typesetter, drawing->fold->diagram, &drawing->tags.at[*tag]);
    p->boxes[id].anchor = box->rect.width / 2;
    p->boxes[id].spread = box->tags.count > 1 ? tags_width(drawing, box) / 2 : 0;
    p->boxes[id].height = box->rect.height + (box->tags.count ? WEIR_TAG_GAP + WEIR_TAG_HEIGHT : 0);
}

// Sets the layers' heights and the gaps, which grow where edges have far to go sideways.
static weir_error *stack_layers(placer *p, weir_id id) {
    const weir_box *box = &p->drawing->boxes.at[id];
    group *g = p->boxes[id].inside;
    const weir_cell *cells = g->arrangement.cells.at;
    int32_t last = p->layers.last[id];
    double *heights = NULL, *gaps = NULL;
    WEIR_ALLOC(p->arena, heights, last + 1);
    WEIR_ALLOC(p->arena, gaps, last + 1);
    WEIR_ALLOC(p->arena, g->top, last + 1);
    WEIR_ALLOC(p->arena, g->bottom, last + 1);
    WEIR_EACH (const weir_id, child, box->children) {
        int32_t layer = p->layers.layer[*child];
        heights[layer] = fmax(heights[layer], p->boxes[*child].height);
        gaps[layer] = fmax(gaps[layer], SHORTEST_GAP + p->boxes[*child].spread / SIDEWAYS_PER_GAP);
    }
    WEIR_EACH (const weir_cell_link, link, g->arrangement.links) {
        double *gap = &gaps[cells[link->from].layer];
        *gap = fmax(*gap, SHORTEST_GAP +
                              fabs(cells[link->from].x - cells[link->to].x) / SIDEWAYS_PER_GAP);
    }
    heights[0] = WEIR_HEADING_HEIGHT - 8;
    double y = 0;
    for (int32_t layer = 0; layer <= last; layer++) {
        g->top[layer] = y;
        g->bottom[layer] = y + heights[layer];
        y = g->bottom[layer] + round(weir_clamp(gaps[layer], SHORTEST_GAP, LONGEST_GAP));
    }
    return NULL;
}

// Fits the frame around the cells, leaving the title room to the left of the edges that come in.
static void fit_frame(placer *p, weir_id id) {
    weir_box *box = &p->drawing->boxes.at[id];
    group *g = p->boxes[id].inside;
    double title = weir_heading_width(p->typesetter, &p->drawing->fold->items.at[box->item]);
    box->heading_width = title;
    double left = INFINITY, right = -INFINITY, entries = 0, entry_sum = 0;
    for (weir_id i = 0; i < g->arrangement.cells.count; i++) {
        const weir_cell *cell = &g->arrangement.cells.at[i];
        double from = cell->x - cell->width / 2, to = cell->x + cell->width / 2;
        if (i < box->children.count && p->boxes[box->children.at[i]].inside) {
            from = cell->x - p->boxes[box->children.at[i]].anchor;
            to = from + p->drawing->boxes.at[box->children.at[i]].rect.width;
        }
        left = fmin(left, cell->layer == 0 ? from - title - 6 : from - FRAME_PADDING);
        right = fmax(right, to + FRAME_PADDING);
        entries += cell->layer == 0;
        entry_sum += cell->layer == 0 ? cell->x : 0;
    }
    if (left > right)
        left = right = 0;
    double least = id == 0 ? 0 : title + WEIR_BADGE_WIDTH + WEIR_TEXT_INSET;
    box->rect.width = ceil(fmax(right - left, least));
    box->rect.height = p->boxes[id].height = g->bottom[p->layers.last[id]];
    left = floor(left - (box->rect.width - (right - left)) / 2);
    WEIR_EACH (weir_cell, cell, g->arrangement.cells)
        cell->x = round(cell->x - left);
    p->boxes[id].anchor =
        round(entries && !weir_box_column(p->drawing, id) ? entry_sum / entries - left
                                                          : box->rect.width / 2);
    WEIR_EACH (const weir_cell, cell, g->arrangement.cells)
        if (cell->layer == p->layers.last[id])
            p->boxes[id].spread = fmax(p->boxes[id].spread, fabs(cell->x - p->boxes[id].anchor));
}

static weir_error *measure_open(placer *p, weir_id id, weir_arranger *arranger) {
    weir_drawing *drawing = p->drawing;
    weir_arrangement *arrangement = &p->boxes[id].inside->arrangement;
    WEIR_EACH (const weir_id, child, drawing->boxes.at[id].children) {
        const weir_box *box = &drawing->boxes.at[*child];
        double anchor = p->boxes[*child].anchor;
        double width = 2 * fmax(anchor, box->rect.width - anchor);
        arrangement->cells.at[p->boxes[*child].cell].width =
            box->open || weir_box_column(drawing, *child)
                ? fmax(width, tags_width(drawing, box)) + 2 * FRAME_MARGIN
                : fmax(width, tags_width(drawing, box));
    }
    WEIR_TRY(weir_arrange(arranger, arrangement, &drawing->trouble));
    WEIR_TRY(stack_layers(p, id));
    fit_frame(p, id);
    return NULL;
}

static double heading_of(const placer *p, weir_id tag) {
    weir_id parent = p->drawing->boxes.at[p->drawing->tags.at[tag].box].parent;
    weir_id cell = p->heads_to[tag] - 1;
    return cell < 0 ? INFINITY : p->boxes[parent].inside->arrangement.cells.at[cell].x;
}

static int by_heading(const void *left, const void *right, void *data) {
    weir_id a = *(const weir_id *)left, b = *(const weir_id *)right;
    double x = heading_of(data, a), y = heading_of(data, b);
    return x != y ? (x < y ? -1 : 1) : a - b;
}

static void position(placer *p, weir_id id) {
    weir_drawing *drawing = p->drawing;
    weir_box *box = &drawing->boxes.at[id];
    const group *g = p->boxes[box->parent].inside;
    weir_rect frame = drawing->boxes.at[box->parent].rect;
    double centre = frame.x + g->arrangement.cells.at[p->boxes[id].cell].x;
    box->spine = centre;
    box->rect.x = centre - p->boxes[id].anchor;
    box->rect.y = frame.y + g->top[p->layers.layer[id]];
    if (box->tags.count > 1)
        qsort_r(box->tags.at, (size_t)box->tags.count, sizeof(weir_id), by_heading, p);
    double x = round(centre - tags_width(drawing, box) / 2);
    WEIR_EACH (const weir_id, tag, box->tags) {
        weir_rect *rect = &drawing->tags.at[*tag].rect;
        rect->x = x;
        rect->y = weir_rect_bottom(box->rect) + WEIR_TAG_GAP;
        x += rect->width + WEIR_TAG_GAP;
    }
}

static weir_error *extend(weir_drawing *drawing, weir_flow *flow, weir_point to) {
    weir_rect dot = {to.x, to.y, 0, 0};
    flow->bounds = flow->points.count ? weir_rect_union(flow->bounds, dot) : dot;
    WEIR_PUSH(&drawing->arena, flow->points, to);
    return NULL;
}

static weir_error *trace_flow(placer *p, weir_id id) {
    weir_drawing *drawing = p->drawing;
    weir_flow *flow = &drawing->flows.at[id];
    weir_rect tag = drawing->tags.at[flow->tag].rect, target = drawing->boxes.at[flow->target].rect;
    double x = weir_rect_centre(tag).x;
    WEIR_TRY(extend(drawing, flow, (weir_point){x, weir_rect_bottom(tag)}));
    WEIR_EACH (const waypoint, at, p->routes[id]) {
        const weir_box *frame = &drawing->boxes.at[at->box];
        const group *g = p->boxes[at->box].inside;
        const weir_cell *cell = &g->arrangement.cells.at[at->cell];
        if (at->cell >= frame->children.count) {
            x = frame->rect.x + cell->x;
            WEIR_TRY(extend(drawing, flow, (weir_point){x, frame->rect.y + g->top[cell->layer]}));
        }
        WEIR_TRY(extend(drawing, flow, (weir_point){x, frame->rect.y + g->bottom[cell->layer]}));
    }
    double right = weir_rect_right(target) - ENTRY_INSET;
    x = flow->stub ? target.x + ENTRY_INSET + 4 : weir_clamp(x, target.x + ENTRY_INSET, right);
    return extend(drawing, flow, (weir_point){x, target.y});
}

static weir_error *place(placer *p, weir_arranger *arranger) {
    weir_drawing *drawing = p->drawing;
    WEIR_ALLOC(p->arena, p->boxes, drawing->boxes.count);
    WEIR_ALLOC(p->arena, p->routes, drawing->flows.count);
    WEIR_ALLOC(p->arena, p->heads_to, drawing->tags.count);
    WEIR_TRY(weir_layers_assign(p->arena, drawing, &p->layers));
    WEIR_TRY(add_cells(p));
    for (weir_id id = 0; id < drawing->flows.count; id++)
        if (!drawing->flows.at[id].stub)
            WEIR_TRY(route_flow(p, id));
    for (weir_id id = drawing->boxes.count - 1; id >= 0; id--) {
        if (p->boxes[id].inside)
            WEIR_TRY(measure_open(p, id, arranger));
        else
            measure_closed(p, id);
    }
    for (weir_id id = 1; id < drawing->boxes.count; id++)
        position(p, id);
    for (weir_id id = 0; id < drawing->flows.count; id++)
        WEIR_TRY(trace_flow(p, id));
    if (drawing->trouble)
        WEIR_NEED(drawing->trouble = weir_arena_strdup(&drawing->arena, drawing->trouble));
    return NULL;
}

weir_error *weir_drawing_place(weir_drawing *drawing, weir_arena *scratch,
                               weir_arranger *arranger) {
    placer p = {.drawing = drawing, .arena = scratch, .typesetter = weir_typesetter_create()};
    weir_error *error = place(&p, arranger);
    weir_typesetter_destroy(p.typesetter);
    return error;
}
