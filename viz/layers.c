#include "viz/layers.h"

enum {
    SHORTEST_ROW = 4,
};

typedef struct {
    weir_ids next;   // the siblings that it feeds
    int32_t waiting; // edges from siblings that have no layer yet
    bool fed;        // by anything, sibling or not
    bool is_group;
    bool comes_last;
    bool settled;
    weir_id leader; // the sibling whose layer it shares: the first column, or else itself
} vertex;

static int32_t depth_of(const weir_drawing *drawing, weir_id box) {
    return drawing->fold->items.at[drawing->boxes.at[box].item].depth;
}

void weir_flow_siblings(const weir_drawing *drawing, const weir_flow *flow, weir_id *from,
                        weir_id *to) {
    *from = drawing->tags.at[flow->tag].box;
    *to = flow->target;
    while (drawing->boxes.at[*from].parent != drawing->boxes.at[*to].parent) {
        weir_id *deeper = depth_of(drawing, *from) > depth_of(drawing, *to) ? from : to;
        *deeper = drawing->boxes.at[*deeper].parent;
    }
}

// Folding can make cycles, and the edges into the child that is taken first then turn upwards. That
// is the earliest, unless it is a group that would leap to the top for the sake of an op that it
// alone feeds, as when a batch norm's output is recomputed ahead of its gradient.
static weir_id break_cycle(const weir_ids *children, vertex *vertices, const int32_t *layer,
                           weir_id earliest) {
    if (earliest == children->at[0] || layer[earliest] > 1 || !vertices[earliest].is_group)
        return earliest;
    WEIR_EACH (const weir_id, id, vertices[earliest].next) {
        vertex *next = &vertices[*id];
        if (!next->settled && !next->is_group && next->waiting == 1 && layer[*id] == 1) {
            next->fed = false;
            return *id;
        }
    }
    return earliest;
}

// The first child that waits for nothing.
static weir_id next_to_settle(const weir_ids *children, vertex *vertices, const int32_t *layer) {
    weir_id first = WEIR_NONE;
    WEIR_EACH (const weir_id, child, *children) {
        if (vertices[*child].settled)
            continue;
        if (vertices[*child].waiting == 0)
            return *child;
        if (first == WEIR_NONE)
            first = *child;
    }
    return first == WEIR_NONE ? first : break_cycle(children, vertices, layer, first);
}

static void layer_by_longest_path(const weir_ids *children, vertex *vertices, int32_t *layer) {
    for (weir_id id; (id = next_to_settle(children, vertices, layer)) != WEIR_NONE;) {
        vertices[id].settled = true;
        WEIR_EACH (const weir_id, next, vertices[id].next) {
            vertices[*next].waiting--;
            if (!vertices[*next].settled && layer[*next] <= layer[id])
                layer[*next] = layer[id] + 1;
        }
    }
    // What nothing feeds sits just above its first consumer.
    WEIR_EACH (const weir_id, child, *children) {
        int32_t highest = INT32_MAX;
        WEIR_EACH (const weir_id, next, vertices[*child].next)
            highest = layer[*next] < highest ? layer[*next] : highest;
        if (!vertices[*child].fed && highest != INT32_MAX)
            layer[*child] = highest - 1;
    }
}

static int32_t layer_group(const weir_drawing *drawing, const weir_box *group, vertex *vertices,
                           int32_t *layer) {
    const weir_ids *children = &group->children;
    bool linked = false;
    WEIR_EACH (const weir_id, child, *children)
        linked |= vertices[*child].next.count > 0;
    // Children with no edges among them, such as ranks, make a grid.
    int32_t row = (int32_t)fmax(SHORTEST_ROW, ceil(sqrt(children->count)));
    // A rank with columns is wide, so a few of those stand above one another.
    const weir_item *item = &drawing->fold->items.at[group->item];
    if (item->kind == WEIR_ITEM_ALIKE ||
        (item->kind == WEIR_ITEM_ROOT && drawing->fold->diagram->has_columns &&
         drawing->fold->diagram->rank_count > 1 && children->count <= SHORTEST_ROW))
        row = 1;
    for (int32_t i = 0; i < children->count; i++)
        layer[children->at[i]] = linked ? 1 : 1 + i / row;
    if (linked)
        layer_by_longest_path(children, vertices, layer);
    WEIR_EACH (const weir_id, child, *children)
        layer[*child] = layer[vertices[*child].leader];
    int32_t last = 1;
    WEIR_EACH (const weir_id, child, *children)
        if (!vertices[*child].comes_last && layer[*child] >= last)
            last = layer[*child] + 1;
    int32_t foot = last;
    WEIR_EACH (const weir_id, child, *children)
        if (vertices[*child].comes_last) {
            layer[*child] = last;
            foot = last + 1;
        }
    return foot;
}

static bool can_be_routed(const weir_drawing *drawing, const weir_layers *layers,
                          const weir_flow *flow) {
    weir_id from, to;
    weir_flow_siblings(drawing, flow, &from, &to);
    const weir_box *boxes = drawing->boxes.at;
    for (weir_id box = drawing->tags.at[flow->tag].box; box != from; box = boxes[box].parent)
        if (layers->last[boxes[box].parent] - layers->layer[box] > WEIR_LONGEST_EDGE)
            return false;
    for (weir_id box = flow->target; box != to; box = boxes[box].parent)
        if (layers->layer[box] > WEIR_LONGEST_EDGE)
            return false;
    int32_t span = layers->layer[to] - layers->layer[from];
    // Queues and control edges would have to go all the way around the columns.
    const weir_diagram *diagram = drawing->fold->diagram;
    bool skirts = diagram->has_columns &&
                  diagram->wires.at[drawing->tags.at[flow->tag].wires.at[0]].kind != WEIR_WIRE_DATA;
    return span > 0 && span <= (skirts ? 1 : WEIR_LONGEST_EDGE);
}

static void find_leaders(const weir_drawing *drawing, vertex *vertices) {
    WEIR_EACH (const weir_box, group, drawing->boxes) {
        weir_id first = WEIR_NONE;
        WEIR_EACH (const weir_id, child, group->children) {
            bool is_column = weir_box_column(drawing, *child) != WEIR_NO_COLUMN;
            first = is_column && first == WEIR_NONE ? *child : first;
            vertices[*child].leader = is_column ? first : *child;
        }
    }
}

weir_error *weir_layers_assign(weir_arena *arena, weir_drawing *drawing, weir_layers *out) {
    vertex *vertices = NULL;
    WEIR_ALLOC(arena, vertices, drawing->boxes.count);
    WEIR_ALLOC(arena, out->layer, drawing->boxes.count);
    WEIR_ALLOC(arena, out->last, drawing->boxes.count);
    find_leaders(drawing, vertices);
    WEIR_EACH (const weir_flow, flow, drawing->flows) {
        if (flow->stub && !flow->aside)
            continue;
        weir_id from, to;
        weir_flow_siblings(drawing, flow, &from, &to);
        weir_id above = vertices[from].leader, below = vertices[to].leader;
        if (above == below)
            continue;
        WEIR_PUSH(arena, vertices[above].next, below);
        vertices[below].waiting++;
        vertices[below].fed = true;
        for (weir_id box = flow->target; box != to; box = drawing->boxes.at[box].parent)
            vertices[box].fed = true;
    }
    const weir_diagram *diagram = drawing->fold->diagram;
    for (weir_id id = 0; id < drawing->boxes.count; id++) {
        weir_id item = drawing->boxes.at[id].item;
        vertices[id].is_group = item >= diagram->nodes.count;
        vertices[id].comes_last =
            item < diagram->nodes.count
                ? diagram->nodes.at[item].comes_last && vertices[id].next.count == 0
                : drawing->fold->items.at[item].kind == WEIR_ITEM_REST;
    }
    for (weir_id id = 0; id < drawing->boxes.count; id++)
        if (drawing->boxes.at[id].open)
            out->last[id] = layer_group(drawing, &drawing->boxes.at[id], vertices, out->layer);
    WEIR_EACH (weir_flow, flow, drawing->flows)
        flow->stub = flow->stub || !can_be_routed(drawing, out, flow);
    return NULL;
}
