// The grid of ranks by collectives, under a list of the groups.
#include "gui/ranks/page.h"

enum {
    LONGEST_GROUP_NAME = 48,
};

static weir_spot selected_spot(const weir_ranks_pane *pane) {
    const weir_focus *focus = &pane->state->focus;
    return weir_matrix_find(
        &pane->matrix, focus->rank,
        weir_find_column(pane->grid, focus->group, focus->sequence, focus->rank));
}

weir_matrix_painting weir_grid_pane_painting(const weir_ranks_pane *pane) {
    const WeirState *state = pane->state;
    return (weir_matrix_painting){pane->view, pane->selected, pane->hovered,
                                  weir_state_can_move(state, true) ? weir_state_time(state) : -1};
}

static void paint(void *owner, const weir_ink *ink) {
    const weir_ranks_pane *pane = owner;
    if (!pane->graph)
        return;
    weir_matrix_painting painting = weir_grid_pane_painting(pane);
    weir_matrix_paint(&painting, ink);
}

void weir_grid_pane_move(void *owner, weir_point by) {
    weir_ranks_pane *pane = owner;
    if (pane->graph)
        weir_matrix_move(&pane->view, by);
    pane->opening = false;
    weir_board_redraw(pane->grid_board);
}

static void rebuild(weir_ranks_pane *pane) {
    bool wide = pane->matrix.wide;
    weir_arena_free(&pane->matrix.arena);
    weir_state_report(pane->state, weir_matrix_create(pane->grid, pane->graph, pane->group,
                                                      pane->open, &pane->matrix));
    pane->matrix.wide = wide;
    pane->hovered = WEIR_NO_SPOT;
    pane->selected = selected_spot(pane);
}

// Folded rows start open if there is room for them all.
static void use_room(weir_ranks_pane *pane) {
    int32_t rows = 0;
    WEIR_EACH (const weir_matrix_row, row, pane->matrix.rows)
        rows += row->folds ? 1 + row->ranks.count : !row->inside;
    bool fits = (rows + 1) * WEIR_MATRIX_ROW <= weir_matrix_body(&pane->view).height,
         changed = false;
    for (weir_id card = 0; card < pane->graph->cards.count; card++) {
        changed |= pane->open[card] != fits;
        pane->open[card] = fits;
    }
    if (changed)
        rebuild(pane);
}

static void place(weir_ranks_pane *pane) {
    if (!pane->graph || pane->view.width <= 0)
        return;
    if (pane->opening) {
        use_room(pane);
        weir_matrix_open(&pane->view);
    }
    weir_matrix_reveal(&pane->view, pane->selected);
    weir_board_redraw(pane->grid_board);
}

static void resize(void *owner, double width, double height) {
    weir_ranks_pane *pane = owner;
    pane->view.width = width;
    pane->view.height = height;
    place(pane);
}

static void arrange(weir_ranks_pane *pane) {
    rebuild(pane);
    pane->updating = true;
    gtk_drop_down_set_selected(GTK_DROP_DOWN(pane->groups), (guint)(pane->group + 1));
    pane->updating = false;
    place(pane);
}

static void on_group_chosen(weir_ranks_pane *pane) {
    guint chosen = gtk_drop_down_get_selected(GTK_DROP_DOWN(pane->groups));
    if (pane->updating || !pane->graph || chosen == GTK_INVALID_LIST_POSITION)
        return;
    pane->group = (weir_id)chosen - 1;
    pane->opening = true;
    arrange(pane);
}

void weir_grid_pane_load(weir_ranks_pane *pane, bool afresh) {
    const weir_collectives *table = &pane->grid->table;
    g_autoptr(GtkStringList) names = gtk_string_list_new((const char *[]){"All groups", NULL});
    WEIR_EACH (const weir_group, group, table->groups) {
        g_autofree char *name = weir_capitalized(weir_group_label(group).chars);
        gtk_string_list_take(names, weir_printable(name, LONGEST_GROUP_NAME));
    }
    pane->updating = true;
    gtk_drop_down_set_model(GTK_DROP_DOWN(pane->groups), G_LIST_MODEL(names));
    pane->updating = false;
    gtk_widget_set_visible(pane->groups, table->groups.count > 1);
    gtk_widget_set_visible(pane->grid_pane, pane->grid->columns.count > 0);
    g_free(pane->open);
    pane->open = g_new0(bool, pane->graph->cards.count + 1);
    if (afresh || pane->group >= table->groups.count)
        pane->group = weir_matrix_first_group(pane->grid);
    pane->opening |= afresh;
    arrange(pane);
}

void weir_grid_pane_follow(weir_ranks_pane *pane) {
    const weir_focus *focus = &pane->state->focus;
    weir_id column = weir_find_column(pane->grid, focus->group, focus->sequence, focus->rank);
    pane->selected = selected_spot(pane);
    if (column != WEIR_NONE && pane->selected.column == WEIR_NONE) {
        pane->group = pane->grid->columns.at[column].group;
        pane->opening = true;
        arrange(pane);
    }
    place(pane);
}

static void select_spot(weir_ranks_pane *pane, weir_spot spot) {
    int32_t rank = spot.row == WEIR_NONE ? WEIR_NONE : pane->matrix.rows.at[spot.row].ranks.at[0];
    if (spot.row != WEIR_NONE && spot.column != WEIR_NONE)
        weir_matrix_cell(&pane->matrix, spot, &rank);
    pane->opening = false;
    weir_ranks_pane_select(pane, pane->grid, rank,
                           spot.column == WEIR_NONE ? WEIR_NONE
                                                    : pane->matrix.columns.at[spot.column]);
    // A rank of an open row is in two rows, and two columns may have one name.
    pane->selected = spot;
    place(pane);
}

static void toggle_row(weir_ranks_pane *pane, int32_t place) {
    const weir_matrix_row *row = &pane->matrix.rows.at[place];
    if (!row->folds && !row->inside)
        return;
    pane->open[row->card] = !pane->open[row->card];
    pane->opening = false;
    arrange(pane);
}

void weir_grid_pane_toggle(weir_ranks_pane *pane) {
    if (pane->selected.row != WEIR_NONE)
        toggle_row(pane, pane->selected.row);
}

void weir_grid_pane_widen(weir_ranks_pane *pane, bool wide) {
    weir_spot first = weir_matrix_level(&pane->view, (weir_point){WEIR_MATRIX_GUTTER, 0});
    pane->matrix.wide = wide;
    first.row = WEIR_NONE;
    weir_matrix_move(&pane->view,
                     (weir_point){weir_matrix_area(&pane->view, first).x - WEIR_MATRIX_GUTTER, 0});
    place(pane);
}

static void zoom(void *owner, double factor, G_GNUC_UNUSED weir_point about) {
    weir_ranks_pane *pane = owner;
    if (pane->graph && factor != 1)
        weir_grid_pane_widen(pane, factor > 1);
}

static weir_spot pick_at(const weir_ranks_pane *pane, weir_point at) {
    return pane->graph && at.x >= 0 ? weir_matrix_pick(&pane->view, at) : WEIR_NO_SPOT;
}

static void click(void *owner, weir_point at, int presses) {
    weir_ranks_pane *pane = owner;
    weir_spot spot = pick_at(pane, at);
    pane->in_grid = true;
    if (spot.row != WEIR_NONE && presses == (at.x < WEIR_MATRIX_EXPANDER ? 1 : 2))
        toggle_row(pane, spot.row);
    else if (pane->graph && presses == 1)
        select_spot(pane, spot);
}

static void hover(void *owner, weir_point at) {
    weir_ranks_pane *pane = owner;
    weir_spot before = pane->hovered;
    pane->hovered = pick_at(pane, at);
    if (before.row != pane->hovered.row || before.column != pane->hovered.column)
        weir_board_redraw(pane->grid_board);
}

static void explain(void *owner, weir_point at, weir_text *tooltip) {
    const weir_ranks_pane *pane = owner;
    weir_matrix_explain(tooltip, &pane->matrix, pick_at(pane, at));
}

static weir_rect sight(void *owner, weir_point *whole) {
    const weir_ranks_pane *pane = owner;
    weir_rect body = weir_matrix_body(&pane->view);
    *whole = weir_matrix_size(&pane->matrix);
    return (weir_rect){pane->view.scroll.x, pane->view.scroll.y, body.width, body.height};
}

bool weir_grid_pane_walk(weir_ranks_pane *pane, weir_point direction) {
    const weir_matrix *matrix = &pane->matrix;
    weir_spot to = pane->selected;
    if (matrix->rows.count == 0 || matrix->columns.count == 0 || (direction.y < 0 && to.row <= 0))
        return false;
    to.row = CLAMP(to.row + (int32_t)direction.y, 0, matrix->rows.count - 1);
    if (to.column == WEIR_NONE)
        to.column = matrix->bad == WEIR_NONE ? matrix->columns.count - 1 : matrix->bad;
    else
        to.column = CLAMP(to.column + (int32_t)direction.x, 0, matrix->columns.count - 1);
    select_spot(pane, to);
    return true;
}

GtkWidget *weir_grid_pane_new(weir_ranks_pane *pane) {
    static const weir_board_class class = {"Ranks by collectives",
                                           paint,
                                           resize,
                                           weir_grid_pane_move,
                                           click,
                                           zoom,
                                           hover,
                                           explain,
                                           NULL,
                                           sight};
    pane->view.matrix = &pane->matrix;
    pane->grid_pane = weir_box_new(GTK_ORIENTATION_VERTICAL, 0, "view");
    GtkWidget *bar = weir_append(pane->grid_pane, weir_page_bar_new());
    weir_append(bar, weir_styled(gtk_label_new("Collectives"), "heading"));
    gtk_widget_set_hexpand(
        weir_append(bar, weir_line_new("in the order of their calls", "dim-label detail")), TRUE);
    g_autoptr(GtkExpression) text =
        gtk_property_expression_new(GTK_TYPE_STRING_OBJECT, NULL, "string");
    pane->groups = weir_append(bar, weir_named(g_object_new(GTK_TYPE_DROP_DOWN, "enable-search",
                                                            TRUE, "expression", text, NULL),
                                               "The group to show ( Shift+G )"));
    weir_styled(gtk_widget_get_first_child(pane->groups), "flat detail");
    g_signal_connect_swapped(pane->groups, "notify::selected", G_CALLBACK(on_group_chosen), pane);
    pane->grid_board = weir_append(pane->grid_pane, weir_board_new(&class, pane));
    return pane->grid_pane;
}
