// Folds ranks into cards, and their waits into edges.
#include "viz/ranks/wait_graph.h"

#include <glib.h>
#include <string.h>

enum {
    DEEPEST_LAYER = 5,
    BYSTANDERS = DEEPEST_LAYER + 1,
    LONGEST_UNFOLDED_CYCLE = 6,
    // Beyond this many in a layer, cards are told apart only by their fate.
    MOST_CARDS_IN_LAYER = 7,
};

typedef struct {
    weir_arena *arena;
    weir_wait_graph *graph;
    const weir_standings *standings;
    int32_t *layers;  // for each rank
    int32_t *leaders; // likewise: a rank of the layer above that it waits for, or WEIR_NONE
    weir_map cards, edges;
    int32_t crowding[BYSTANDERS + 1];
} folder;

static void hang_below(folder *f, const weir_link *link) {
    int32_t leader = WEIR_NONE;
    WEIR_EACH (const int32_t, rank, link->awaited)
        if (leader == WEIR_NONE || f->layers[*rank] > f->layers[leader])
            leader = *rank;
    int32_t layer = MIN(leader == WEIR_NONE ? 1 : f->layers[leader] + 1, DEEPEST_LAYER);
    WEIR_EACH (const int32_t, rank, link->waiting)
        if (layer > f->layers[*rank] &&
            f->standings->ranks.at[*rank].fate != WEIR_FATE_DEADLOCKED) {
            f->layers[*rank] = layer;
            f->leaders[*rank] = layer < DEEPEST_LAYER ? leader : WEIR_NONE;
        }
}

// A rank's layer is the length of its longest chain of waits.
static weir_error *choose_layers(folder *f) {
    const weir_standings *all = f->standings;
    WEIR_ALLOC(f->arena, f->layers, all->ranks.count);
    WEIR_ALLOC(f->arena, f->leaders, all->ranks.count);
    for (int32_t rank = 0; rank < all->ranks.count; rank++) {
        const weir_standing *standing = &all->ranks.at[rank];
        bool matters = standing->awaited || standing->blamed || standing->fate < WEIR_FATE_RUNNING;
        f->layers[rank] = matters ? 0 : BYSTANDERS;
        f->leaders[rank] = WEIR_NONE;
    }
    for (int32_t turn = 0; turn < DEEPEST_LAYER; turn++)
        WEIR_EACH (const weir_link, link, all->links)
            hang_below(f, link);
    return NULL;
}

// Adds the card unless one has its key.
static weir_error *card_for(folder *f, const char *key, weir_card card, weir_id *out) {
    *out = weir_map_get(&f->cards, key);
    if (*out != WEIR_NONE)
        return NULL;
    *out = f->graph->cards.count;
    WEIR_NEED(key = weir_arena_strdup(f->arena, key));
    WEIR_PUSH(f->arena, f->graph->cards, card);
    f->crowding[card.layer]++;
    return weir_map_put(f->arena, &f->cards, key, *out);
}

static weir_error *add_rank(folder *f, int32_t rank, bool in_ring) {
    const weir_standing *standing = &f->standings->ranks.at[rank];
    weir_card card = {.column = WEIR_NONE,
                      .fate = standing->fate,
                      .blamed = standing->blamed,
                      .in_ring = in_ring,
                      .layer = in_ring ? 0 : f->layers[rank],
                      .state = weir_fate_name(standing->fate),
                      .doing = standing->doing,
                      .note = standing->source};
    bool alone = in_ring && f->standings->cycle.count <= LONGEST_UNFOLDED_CYCLE;
    weir_label kind = weir_label_printf("%d %d %d %d %d", card.layer, card.fate, card.blamed,
                                        in_ring, alone ? rank : -1);
    weir_id above = f->leaders[rank] == WEIR_NONE ? WEIR_NONE : f->graph->card_of[f->leaders[rank]];
    g_autofree char *key = g_strdup_printf("%s %d %s %s", kind.chars, above, card.doing, card.note);
    bool crowded = !alone && f->crowding[card.layer] >= MOST_CARDS_IN_LAYER &&
                   weir_map_get(&f->cards, key) == WEIR_NONE;
    if (crowded) {
        card.doing = "at various places";
        card.note = "";
    }
    return card_for(f, crowded ? kind.chars : key, card, &f->graph->card_of[rank]);
}

static weir_error *name_card(folder *f, weir_card *card) {
    weir_label title = weir_ranks_label(&card->ranks);
    title.chars[0] = g_ascii_toupper(title.chars[0]);
    WEIR_NEED(card->title = weir_arena_strdup(f->arena, title.chars));
    const weir_standing *first = &f->standings->ranks.at[card->ranks.at[0]];
    if (card->fate == WEIR_FATE_IDLE && !f->standings->failed && f->standings->was_run)
        card->state = "Up to date";
    if (card->fate == WEIR_FATE_UNKNOWN && !*card->doing)
        card->doing = "so it may have died";
    if (card->fate == WEIR_FATE_ABSENT && !*card->doing)
        card->doing = "with no call on record";
    if (card->fate > WEIR_FATE_SLOW || card->ranks.count > 1 || first->progress_ns < 0 ||
        first->heartbeat_ns < first->progress_ns)
        return NULL;
    weir_label beside = weir_duration_label(first->heartbeat_ns - first->progress_ns);
    WEIR_NEED(card->note = weir_arena_printf(f->arena, "last heartbeat %s later", beside.chars));
    return NULL;
}

static weir_error *add_collective(folder *f, const weir_link *link, weir_id *out) {
    const weir_column *column = &f->standings->grid->columns.at[link->column];
    bool differs = column->field >= WEIR_DIFFERS_IN_SIZE;
    weir_card card = {.column = link->column,
                      .fate = differs ? WEIR_FATE_ODD : WEIR_FATE_WAITING,
                      .blamed = differs && f->standings->failed,
                      .title = link->what,
                      .state = differs ? "Mismatch" : "Unfinished",
                      .doing = differs ? weir_arena_printf(f->arena, "its members differ in %s",
                                                           weir_difference_name(column->field))
                                       : "every member has entered",
                      .note = link->where};
    WEIR_NEED(card.doing);
    return card_for(f, card.doing, card, out);
}

static weir_error *add_edge(folder *f, weir_id from, weir_id to, weir_id id) {
    const weir_link *link = &f->standings->links.at[id];
    if (from == to) {
        f->graph->cards.at[from].loops |= link->in_cycle;
        return NULL;
    }
    weir_label key = weir_label_printf("%d %d", from, to);
    weir_id known = weir_map_get(&f->edges, key.chars);
    if (known == WEIR_NONE) {
        const char *kept = weir_arena_strdup(f->arena, key.chars);
        WEIR_NEED(kept);
        WEIR_TRY(weir_map_put(f->arena, &f->edges, kept, known = f->graph->edges.count));
        WEIR_PUSH(f->arena, f->graph->edges, (weir_wait_edge){from, to, id, 0, WEIR_NONE});
    }
    weir_wait_edge *edge = &f->graph->edges.at[known];
    edge->links += edge->last_link != id;
    edge->last_link = id;
    edge->in_cycle |= link->in_cycle && f->graph->cards.at[from].fate == WEIR_FATE_DEADLOCKED &&
                      f->graph->cards.at[to].fate == WEIR_FATE_DEADLOCKED;
    return NULL;
}

// Each once. There are few, however many the ranks.
static weir_error *cards_of(folder *f, const weir_ids *ranks, weir_ids *out) {
    out->count = 0;
    WEIR_EACH (const int32_t, rank, *ranks) {
        int32_t at = 0;
        while (at < out->count && out->at[at] != f->graph->card_of[*rank])
            at++;
        if (at == out->count)
            WEIR_PUSH(f->arena, *out, f->graph->card_of[*rank]);
    }
    return NULL;
}

static weir_error *add_edges(folder *f) {
    weir_ids sources = {0}, targets = {0};
    for (weir_id id = 0; id < f->standings->links.count; id++) {
        const weir_link *link = &f->standings->links.at[id];
        WEIR_TRY(cards_of(f, &link->waiting, &sources));
        WEIR_TRY(cards_of(f, &link->awaited, &targets));
        if (targets.count == 0) {
            WEIR_PUSH(f->arena, targets, WEIR_NONE);
            WEIR_TRY(add_collective(f, link, &targets.at[0]));
        }
        WEIR_EACH (const weir_id, from, sources)
            WEIR_EACH (const weir_id, to, targets)
                WEIR_TRY(add_edge(f, *from, *to, id));
    }
    return NULL;
}

static weir_error *name_edge(folder *f, weir_wait_edge *edge) {
    const weir_link *link = &f->standings->links.at[edge->link];
    edge->what = link->what;
    edge->where = link->where;
    if (edge->links > 1)
        WEIR_NEED(edge->where =
                      weir_arena_printf(f->arena, "and %d more like it", edge->links - 1));
    return NULL;
}

weir_error *weir_wait_graph_create(weir_arena *arena, const weir_standings *standings,
                                   weir_wait_graph *out) {
    *out = (weir_wait_graph){.standings = standings};
    folder f = {arena, out, standings};
    WEIR_TRY(choose_layers(&f));
    WEIR_ALLOC(arena, out->card_of, standings->ranks.count);
    memset(out->card_of, 0xff, (size_t)standings->ranks.count * sizeof *out->card_of);
    WEIR_EACH (const int32_t, rank, standings->cycle)
        WEIR_TRY(add_rank(&f, *rank, true));
    // Layer by layer, with those that are blamed first.
    for (int32_t turn = 0; turn < 2 * (BYSTANDERS + 1); turn++)
        for (int32_t rank = 0; rank < standings->ranks.count; rank++)
            if (out->card_of[rank] == WEIR_NONE &&
                2 * f.layers[rank] + !standings->ranks.at[rank].blamed == turn)
                WEIR_TRY(add_rank(&f, rank, false));
    for (int32_t rank = 0; rank < standings->ranks.count; rank++)
        WEIR_PUSH(arena, out->cards.at[out->card_of[rank]].ranks, rank);
    WEIR_EACH (weir_card, card, out->cards)
        WEIR_TRY(name_card(&f, card));
    WEIR_TRY(add_edges(&f));
    WEIR_EACH (weir_wait_edge, edge, out->edges)
        WEIR_TRY(name_edge(&f, edge));
    return weir_wait_graph_place(arena, out);
}

weir_label weir_wait_graph_summary(const weir_wait_graph *graph) {
    int32_t counts[WEIR_FATE_IDLE + 1] = {0}, all = graph->standings->ranks.count;
    WEIR_EACH (const weir_standing, standing, graph->standings->ranks)
        counts[standing->fate]++;
    int32_t waiting = counts[WEIR_FATE_WAITING] + counts[WEIR_FATE_ODD];
    weir_fate worst = counts[WEIR_FATE_DEAD] ? WEIR_FATE_DEAD : WEIR_FATE_DEADLOCKED;
    int32_t count = counts[worst] ? counts[worst] : waiting;
    const weir_standings *standings = graph->standings;
    const char *when = standings->has_fired ? " at the end" : "";
    if (count == 0)
        return standings->was_run && !standings->has_fired
                   ? weir_label_printf("The run ended before its first step")
                   : weir_label_printf("No rank is waiting for another%s", when);
    bool forecast = !standings->has_fired && worst != WEIR_FATE_DEAD;
    return weir_label_printf(
        "%d of %d rank%s %s %s%s%s", count, all, weir_plural(all),
        forecast     ? "would be"
        : count == 1 ? "is"
                     : "are",
        !counts[worst]            ? "held up"
        : worst == WEIR_FATE_DEAD ? "dead"
                                  : "deadlocked",
        counts[worst] && waiting ? weir_label_printf(", with %d more waiting", waiting).chars : "",
        when);
}
