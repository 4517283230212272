// The first cycle is a ring of two columns. The layers hang below it, each card as near as it can
// be to under those that it waits for.
#include <glib.h>

#include "viz/ranks/wait_graph.h"

enum {
    MARGIN = 14,
    CARD_WIDTH = 224,
    CARD_HEIGHT = 66,
    CARD_GAP = 14,
    LABEL_WIDTH = 204,
    LABEL_HEIGHT = 32,
    LAYER_GAP = LABEL_HEIGHT + 30,
    RING_GAP = LABEL_WIDTH + 30,
    SIDE_BY_SIDE = 3, // cards that no edge touches
    TWO_WAY_OFFSET = 20,
    DETOUR = 48,
};

static double place_ring(weir_wait_graph *graph, double y) {
    int32_t count = 0;
    while (count < graph->cards.count && graph->cards.at[count].in_ring)
        count++;
    int32_t rows = (count + 1) / 2;
    // Clockwise from the top left. An odd one goes in the middle of the last row.
    for (int32_t i = 0; i < count; i++) {
        bool middle = count % 2 && i == (count == 1 ? 0 : rows);
        bool right = i >= 1 && i <= rows;
        int32_t row = i == 0 ? 0 : right ? i - 1 : count - i;
        double centre = middle ? 0 : (right ? 1 : -1) * (CARD_WIDTH + RING_GAP) / 2.0;
        graph->cards.at[i].rect =
            (weir_rect){centre - CARD_WIDTH / 2.0, y + row * (CARD_HEIGHT + LAYER_GAP + 8),
                        CARD_WIDTH, CARD_HEIGHT};
    }
    return y + rows * (CARD_HEIGHT + LAYER_GAP + 8);
}

typedef struct {
    weir_id card;
    double wish; // for its middle
} placing;

static int by_wish(const void *a, const void *b) {
    const placing *x = a, *y = b;
    return x->wish != y->wish ? (x->wish > y->wish) - (x->wish < y->wish) : x->card - y->card;
}

static double wish_of(const weir_wait_graph *graph, weir_id card) {
    double sum = 0, count = 0;
    WEIR_EACH (const weir_wait_edge, edge, graph->edges)
        if (edge->from == card && graph->cards.at[edge->to].rect.width > 0) {
            sum += weir_rect_centre(graph->cards.at[edge->to].rect).x;
            count++;
        }
    return count > 0 ? sum / count : 0;
}

// Returns where the next layer goes.
static double place_layer(weir_wait_graph *graph, int32_t layer, placing *row, double y) {
    int32_t count = 0;
    for (weir_id id = 0; id < graph->cards.count; id++)
        if (graph->cards.at[id].layer == layer && !graph->cards.at[id].in_ring)
            row[count++] = (placing){id, wish_of(graph, id)};
    if (count == 0)
        return y;
    qsort(row, (size_t)count, sizeof *row, by_wish);
    bool touched = false;
    WEIR_EACH (const weir_wait_edge, edge, graph->edges)
        touched |=
            graph->cards.at[edge->from].layer == layer || graph->cards.at[edge->to].layer == layer;
    int32_t across = touched ? count : MIN(count, SIDE_BY_SIDE);
    double pitch = CARD_WIDTH + CARD_GAP, left = -(across * pitch - CARD_GAP) / 2;
    if (!touched && y > MARGIN)
        y -= LAYER_GAP - CARD_GAP;
    for (int32_t i = 0; i < count; i++) {
        y += i > 0 && i % across == 0 ? CARD_HEIGHT + CARD_GAP : 0;
        graph->cards.at[row[i].card].rect =
            (weir_rect){left + i % across * pitch, y, CARD_WIDTH, CARD_HEIGHT};
    }
    return y + CARD_HEIGHT + LAYER_GAP;
}

static weir_rect label_at(weir_point centre) {
    return (weir_rect){round(centre.x - LABEL_WIDTH / 2.0), round(centre.y - LABEL_HEIGHT / 2.0),
                       LABEL_WIDTH, LABEL_HEIGHT};
}

static void route_in_ring(weir_wait_edge *edge, weir_rect a, weir_rect b, bool two_way) {
    weir_point from = weir_rect_centre(a), to = weir_rect_centre(b);
    if (a.y == b.y) {
        double way = b.x > a.x ? 1 : -1, y = from.y - (two_way ? way * TWO_WAY_OFFSET : 0);
        edge->start = (weir_point){from.x + way * a.width / 2, y};
        edge->end = (weir_point){to.x - way * (b.width / 2 + 2), y};
    } else {
        double way = b.y > a.y ? 1 : -1;
        double inset = a.x == b.x ? 0 : (b.x > a.x ? 1 : -1) * CARD_WIDTH / 3.0;
        edge->start = (weir_point){from.x + (a.y > b.y ? inset : 0), from.y + way * a.height / 2};
        edge->end = (weir_point){to.x - (b.y > a.y ? inset : 0), to.y - way * (b.height / 2 + 2)};
    }
    edge->bends[0] = edge->bends[1] =
        (weir_point){(edge->start.x + edge->end.x) / 2, (edge->start.y + edge->end.y) / 2};
    edge->label = label_at(edge->bends[0]);
}

// It leaves from above the card, where its label is.
static void route_upwards(weir_wait_edge *edge, weir_rect a, weir_rect b) {
    weir_point from = weir_rect_centre(a), to = weir_rect_centre(b);
    edge->start = (weir_point){from.x, a.y - LABEL_HEIGHT - 3};
    edge->end = (weir_point){to.x + weir_clamp((from.x - to.x) / 4, -b.width / 2.5, b.width / 2.5),
                             weir_rect_bottom(b) + 4};
    edge->bends[0] = (weir_point){edge->start.x, edge->end.y + 2};
    edge->bends[1] = (weir_point){edge->end.x, edge->start.y - 2};
}

// Round the side of what lies between the two.
static void route_around(weir_wait_edge *edge, weir_rect a, weir_rect b) {
    weir_point from = weir_rect_centre(a), to = weir_rect_centre(b);
    double side = from.x >= to.x ? 1 : -1;
    // Between two that are level it goes straight across.
    double leaving = a.y == b.y ? -side : side, reach = a.y == b.y ? 0 : DETOUR;
    edge->start = (weir_point){from.x + leaving * a.width / 2,
                               from.y + (b.y > a.y || to.x > from.x ? 12 : -12)};
    edge->end = (weir_point){to.x + side * (b.width / 2 + 2), edge->start.y + to.y - from.y};
    edge->bends[0] = (weir_point){edge->start.x + leaving * reach, edge->start.y};
    edge->bends[1] = (weir_point){a.y == b.y ? edge->start.x : edge->bends[0].x, edge->end.y};
}

static void route(weir_wait_graph *graph, weir_wait_edge *edge) {
    const weir_card *from = &graph->cards.at[edge->from], *to = &graph->cards.at[edge->to];
    bool two_way = false, first = true;
    WEIR_EACH (const weir_wait_edge, other, graph->edges) {
        two_way |= other->from == edge->to && other->to == edge->from;
        first &= other >= edge || other->from != edge->from;
    }
    double rise = from->rect.y - to->rect.y;
    if (from->in_ring && to->in_ring)
        route_in_ring(edge, from->rect, to->rect, two_way);
    else if (rise > 0 && rise < 2 * CARD_HEIGHT + LAYER_GAP)
        route_upwards(edge, from->rect, to->rect);
    else
        route_around(edge, from->rect, to->rect);
    if (first && !from->in_ring)
        edge->label = label_at(
            (weir_point){weir_rect_centre(from->rect).x, from->rect.y - LABEL_HEIGHT / 2.0 - 3});
}

weir_error *weir_wait_graph_place(weir_arena *arena, weir_wait_graph *graph) {
    placing *row;
    WEIR_ALLOC(arena, row, graph->cards.count);
    int32_t deepest = 0;
    WEIR_EACH (const weir_card, card, graph->cards)
        deepest = MAX(deepest, card->layer);
    double y = place_ring(graph, MARGIN);
    for (int32_t layer = 0; layer <= deepest; layer++)
        y = place_layer(graph, layer, row, y);
    WEIR_EACH (weir_wait_edge, edge, graph->edges)
        route(graph, edge);
    weir_rect all = graph->cards.count ? graph->cards.at[0].rect : (weir_rect){0};
    WEIR_EACH (const weir_card, card, graph->cards)
        all = weir_rect_union(all, card->rect);
    WEIR_EACH (const weir_wait_edge, edge, graph->edges) {
        all = weir_rect_union(all, (weir_rect){edge->bends[0].x, edge->bends[0].y});
        if (edge->label.width > 0)
            all = weir_rect_union(all, edge->label);
    }
    weir_point shift = {MARGIN - all.x, MARGIN - all.y};
    WEIR_EACH (weir_card, card, graph->cards)
        card->rect =
            (weir_rect){card->rect.x + shift.x, card->rect.y + shift.y, CARD_WIDTH, CARD_HEIGHT};
    WEIR_EACH (weir_wait_edge, edge, graph->edges)
        route(graph, edge);
    graph->width = all.width + 2 * MARGIN;
    graph->height = all.height + 2 * MARGIN;
    return NULL;
}

weir_wait_pick weir_wait_graph_pick(const weir_wait_graph *graph, weir_point at) {
    for (weir_id id = 0; id < graph->cards.count; id++)
        if (weir_rect_holds(graph->cards.at[id].rect, at))
            return (weir_wait_pick){id, WEIR_NONE};
    for (weir_id id = 0; id < graph->edges.count; id++)
        if (graph->edges.at[id].label.width > 0 && weir_rect_holds(graph->edges.at[id].label, at))
            return (weir_wait_pick){WEIR_NONE, id};
    return WEIR_NO_WAIT;
}

weir_id weir_wait_graph_neighbour(const weir_wait_graph *graph, weir_id card,
                                  weir_point direction) {
    if (card == WEIR_NONE)
        return graph->cards.count ? 0 : WEIR_NONE;
    weir_point from = weir_rect_centre(graph->cards.at[card].rect);
    weir_id best = WEIR_NONE;
    double least = INFINITY;
    for (weir_id id = 0; id < graph->cards.count; id++) {
        weir_point to = weir_rect_centre(graph->cards.at[id].rect);
        double along = (to.x - from.x) * direction.x + (to.y - from.y) * direction.y;
        double aside = fabs((to.x - from.x) * direction.y + (to.y - from.y) * direction.x);
        double cost = direction.y != 0 ? 8 * along + aside : along + 8 * aside;
        if (along > 1 && cost < least) {
            best = id;
            least = cost;
        }
    }
    return best;
}
