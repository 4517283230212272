// The wait-for graph, scaled to fit for as long as it can still be read.
#include "gui/ranks/page.h"

#define SMALLEST_ZOOM 0.78
#define LARGEST_ZOOM 1.25

static double zoom_of(const weir_ranks_pane *pane) {
    return weir_clamp(
        fmin(pane->wait_size.x / pane->graph->width, pane->wait_size.y / pane->graph->height),
        SMALLEST_ZOOM, LARGEST_ZOOM);
}

static weir_point size_of(const weir_ranks_pane *pane) {
    return (weir_point){pane->graph->width * zoom_of(pane), pane->graph->height * zoom_of(pane)};
}

// Where the graph's top left corner is.
static weir_point origin_of(const weir_ranks_pane *pane) {
    weir_point size = size_of(pane);
    return (weir_point){round(fmax(pane->wait_size.x - size.x, 0) / 2 - pane->wait_scroll.x),
                        round(fmax(pane->wait_size.y - size.y, 0) / 2 - pane->wait_scroll.y)};
}

static weir_wait_pick pick_at(const weir_ranks_pane *pane, weir_point at) {
    if (!pane->graph || at.x < 0)
        return WEIR_NO_WAIT;
    weir_point origin = origin_of(pane);
    return weir_wait_graph_pick(pane->graph, (weir_point){(at.x - origin.x) / zoom_of(pane),
                                                          (at.y - origin.y) / zoom_of(pane)});
}

static weir_id selected_card(const weir_ranks_pane *pane) {
    const weir_focus *focus = &pane->state->focus;
    if (focus->rank >= 0 && focus->rank < pane->graph->standings->ranks.count)
        return pane->graph->card_of[focus->rank];
    weir_id column =
        weir_find_column(pane->graph->standings->grid, focus->group, focus->sequence, -1);
    for (weir_id id = 0; column != WEIR_NONE && id < pane->graph->cards.count; id++)
        if (pane->graph->cards.at[id].column == column)
            return id;
    return WEIR_NONE;
}

static void paint(void *owner, const weir_ink *ink) {
    const weir_ranks_pane *pane = owner;
    if (!pane->graph)
        return;
    cairo_translate(ink->cr, origin_of(pane).x, origin_of(pane).y);
    cairo_scale(ink->cr, zoom_of(pane), zoom_of(pane));
    weir_wait_graph_paint(pane->graph, (weir_wait_pick){selected_card(pane), WEIR_NONE},
                          pane->hovered_wait, ink);
}

static void move(void *owner, weir_point by) {
    weir_ranks_pane *pane = owner;
    if (!pane->graph)
        return;
    weir_point size = size_of(pane);
    pane->wait_scroll =
        (weir_point){weir_clamp(pane->wait_scroll.x + by.x, 0, size.x - pane->wait_size.x),
                     weir_clamp(pane->wait_scroll.y + by.y, 0, size.y - pane->wait_size.y)};
}

void weir_wait_pane_follow(weir_ranks_pane *pane) {
    weir_id card = selected_card(pane);
    weir_point by = {0}, origin = origin_of(pane);
    if (card != WEIR_NONE && pane->wait_size.x > 0) {
        weir_rect rect = weir_rect_grown(pane->graph->cards.at[card].rect, 12);
        double zoom = zoom_of(pane), x = origin.x + rect.x * zoom, y = origin.y + rect.y * zoom;
        by = (weir_point){fmin(x, fmax(x + rect.width * zoom - pane->wait_size.x, 0)),
                          fmin(y, fmax(y + rect.height * zoom - pane->wait_size.y, 0))};
    }
    move(pane, by);
    weir_board_redraw(pane->wait_board);
}

static void resize(void *owner, double width, double height) {
    weir_ranks_pane *pane = owner;
    pane->wait_size = (weir_point){width, height};
    if (!pane->graph)
        return;
    pane->wait_scroll = (weir_point){(size_of(pane).x - width) / 2, 0};
    move(pane, (weir_point){0});
    weir_wait_pane_follow(pane);
}

static void select_card(weir_ranks_pane *pane, weir_id id) {
    const weir_card *card = &pane->graph->cards.at[id];
    if (card->ranks.count == 0)
        weir_ranks_pane_select(pane, pane->graph->standings->grid, WEIR_NONE, card->column);
    else
        gtk_widget_activate_action(pane->holder, "win.rank", "i", card->ranks.at[0]);
}

static void click(void *owner, weir_point at, G_GNUC_UNUSED int presses) {
    weir_ranks_pane *pane = owner;
    weir_wait_pick pick = pick_at(pane, at);
    pane->in_grid = false;
    if (pick.card != WEIR_NONE) {
        select_card(pane, pick.card);
    } else if (pick.edge != WEIR_NONE) {
        const weir_standings *standings = pane->graph->standings;
        const weir_link *link = &standings->links.at[pane->graph->edges.at[pick.edge].link];
        weir_ranks_pane_select(pane, standings->grid, link->waiting.at[0], link->column);
    } else {
        weir_state_set_focus(pane->state, WEIR_NO_FOCUS);
    }
}

static void hover(void *owner, weir_point at) {
    weir_ranks_pane *pane = owner;
    weir_wait_pick before = pane->hovered_wait;
    pane->hovered_wait = pick_at(pane, at);
    if (before.card != pane->hovered_wait.card || before.edge != pane->hovered_wait.edge)
        weir_board_redraw(pane->wait_board);
}

static void explain(void *owner, weir_point at, weir_text *tooltip) {
    const weir_ranks_pane *pane = owner;
    weir_wait_pick pick = pick_at(pane, at);
    if (pick.edge != WEIR_NONE) {
        const weir_wait_edge *edge = &pane->graph->edges.at[pick.edge];
        weir_text_printf(tooltip, "%s\n%s", edge->what, edge->where);
    } else if (pick.card != WEIR_NONE) {
        const weir_card *card = &pane->graph->cards.at[pick.card];
        if (card->ranks.count > 0)
            weir_text_ranks(tooltip, card->ranks.at, card->ranks.count);
        weir_text_printf(tooltip, "%s\n%s %s\n%s", card->ranks.count ? "" : card->title,
                         card->state, card->doing, card->note);
    }
}

static weir_rect sight(void *owner, weir_point *whole) {
    const weir_ranks_pane *pane = owner;
    *whole = pane->graph ? size_of(pane) : (weir_point){0};
    return (weir_rect){pane->wait_scroll.x, pane->wait_scroll.y, pane->wait_size.x,
                       pane->wait_size.y};
}

bool weir_wait_pane_walk(weir_ranks_pane *pane, weir_point direction) {
    weir_id next = weir_wait_graph_neighbour(pane->graph, selected_card(pane), direction);
    if (next != WEIR_NONE)
        select_card(pane, next);
    return next != WEIR_NONE;
}

bool weir_wait_pane_go_to_awaited(weir_ranks_pane *pane) {
    const weir_standings *standings = pane->graph->standings;
    WEIR_EACH (const weir_link, link, standings->links)
        if (weir_ids_find(&link->waiting, pane->state->focus.rank) != WEIR_NONE) {
            weir_ranks_pane_select(pane, standings->grid,
                                   link->awaited.count ? link->awaited.at[0] : WEIR_NONE,
                                   link->column);
            return true;
        }
    return false;
}

GtkWidget *weir_wait_pane_new(weir_ranks_pane *pane) {
    static const weir_board_class class = {
        "Who waits for whom", paint, resize, move, click, NULL, hover, explain, NULL, sight,
    };
    GtkWidget *box = weir_box_new(GTK_ORIENTATION_VERTICAL, 0, "view");
    GtkWidget *bar = weir_append(box, weir_page_bar_new());
    weir_append(bar, weir_styled(gtk_label_new("Who Waits for Whom"), "heading"));
    pane->summary = weir_append(bar, weir_line_new("", "dim-label detail"));
    pane->wait_board = weir_append(box, weir_board_new(&class, pane));
    return box;
}
