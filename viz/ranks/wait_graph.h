// Who waits for whom, as cards and arrows. Ranks that stand alike share a card, so its size follows
// the kinds of wait and not the ranks. What everything waits for is at the top.
#ifndef WEIR_VIZ_RANKS_WAIT_GRAPH_H
#define WEIR_VIZ_RANKS_WAIT_GRAPH_H

#include "viz/ink.h"
#include "viz/ranks/standings.h"

typedef struct {
    weir_ids ranks; // none for the card of a collective that has all its members
    weir_id column; // of that collective, or WEIR_NONE
    weir_fate fate;
    bool blamed;
    bool in_ring; // of the first cycle
    bool loops;   // its ranks wait for each other
    int32_t layer;
    const char *title, *state, *doing, *note;
    weir_rect rect;
} weir_card;

typedef struct {
    weir_id from, to; // cards
    weir_id link;     // the first that it stands for
    int32_t links;
    weir_id last_link;
    bool in_cycle;
    const char *what, *where;
    weir_point start, bends[2], end; // a cubic curve
    weir_rect label; // has no width if another edge from the card bears the same one
} weir_wait_edge;

typedef struct {
    const weir_standings *standings;
    WEIR_VEC(weir_card) cards;
    WEIR_VEC(weir_wait_edge) edges;
    weir_id *card_of; // for each rank
    double width, height;
} weir_wait_graph;

// The graph is laid out, in the arena.
WEIR_MUST_USE weir_error *weir_wait_graph_create(weir_arena *arena, const weir_standings *standings,
                                                 weir_wait_graph *out);
// The second half of that.
WEIR_MUST_USE weir_error *weir_wait_graph_place(weir_arena *arena, weir_wait_graph *graph);
// "2 of 16 ranks are deadlocked, with 12 more waiting"
weir_label weir_wait_graph_summary(const weir_wait_graph *graph);

// A card or else an edge; the other is WEIR_NONE.
typedef struct {
    weir_id card, edge;
} weir_wait_pick;

#define WEIR_NO_WAIT ((weir_wait_pick){WEIR_NONE, WEIR_NONE})

weir_wait_pick weir_wait_graph_pick(const weir_wait_graph *graph, weir_point at);
// The nearest card in a direction, such as {0, 1} for down, or WEIR_NONE.
weir_id weir_wait_graph_neighbour(const weir_wait_graph *graph, weir_id card, weir_point direction);
void weir_wait_graph_paint(const weir_wait_graph *graph, weir_wait_pick selected,
                           weir_wait_pick hovered, const weir_ink *ink);

// Each fate has a shape of its own, about 12 across.
void weir_paint_fate(const weir_ink *ink, weir_point centre, weir_fate fate, weir_colour colour);
weir_colour weir_fate_colour(const weir_palette *palette, weir_fate fate, bool blamed);

#endif
