// Reads how the ranks stand, on another thread, and follows the selection and the cursor.
#include "gui/ranks/page.h"

#include "gui/actions.h"
#include "gui/ranks/describe.h"
#include "viz/ranks/figure.h"

#define LARGEST_GRAPH_SHARE 0.6

enum {
    BAR_HEIGHT = 40,
};

void weir_ranks_pane_select(weir_ranks_pane *pane, const weir_grid *grid, int32_t rank,
                            weir_id column) {
    weir_focus focus = WEIR_NO_FOCUS;
    focus.rank = rank;
    if (column != WEIR_NONE) {
        const weir_group *group = &grid->table.groups.at[grid->columns.at[column].group];
        const weir_collective *row = rank < 0 ? NULL : weir_grid_cell_at(grid, rank, column).row;
        focus.group = group->name;
        focus.sequence = grid->columns.at[column].sequence;
        if (row && row->task != WEIR_NONE) {
            weir_state_set_graph(pane->state, group->graph);
            focus.task = row->task;
            focus.step = row->step;
        }
    }
    weir_state_set_focus(pane->state, focus);
}

// The graph gets the height that it needs, unless the grid needs it more.
static void divide(weir_ranks_pane *pane) {
    int most = 0;
    g_object_get(pane->divider, "max-position", &most, NULL);
    if (!pane->graph || most == G_MAXINT)
        return;
    double grid =
        BAR_HEIGHT + WEIR_MATRIX_HEADER + WEIR_MATRIX_LEGEND + weir_matrix_size(&pane->matrix).y;
    double wanted = pane->graph->height + BAR_HEIGHT, spare = fmax(most - grid - wanted, 0);
    gtk_paned_set_position(
        GTK_PANED(pane->divider),
        (int)fmin(wanted + spare / 3, fmax(most * LARGEST_GRAPH_SHARE, most - grid)));
}

typedef struct {
    weir_findings findings;
    int64_t step;
    weir_standings *standings;
    weir_wait_graph *graph;
    weir_grid *grid; // of the step, if it is not among the last
} question;

static weir_error *read_ranks(weir_trace *trace, weir_arena *arena, void *data,
                              G_GNUC_UNUSED GCancellable *cancellable) {
    question *asked = data;
    WEIR_ALLOC(arena, asked->standings, 1);
    WEIR_ALLOC(arena, asked->graph, 1);
    WEIR_TRY(weir_standings_read(arena, trace, &asked->findings, asked->standings));
    if (asked->step != WEIR_LAST_STEPS)
        WEIR_TRY(weir_grid_read(arena, trace, asked->step, &asked->grid));
    return weir_wait_graph_create(arena, asked->standings, asked->graph);
}

static void forget(weir_ranks_pane *pane) {
    weir_arena_free(&pane->matrix.arena);
    pane->matrix = (weir_matrix){.wide = pane->matrix.wide};
    g_clear_pointer(&pane->shared, weir_shared_arena_unref);
    g_clear_pointer(&pane->open, g_free);
    pane->graph = NULL;
    pane->grid = NULL;
    pane->hovered_wait = WEIR_NO_WAIT;
}

static void on_read(void *asker, void *data, weir_arena *arena, const weir_error *error) {
    weir_ranks_pane *pane = asker;
    const question *asked = data;
    bool first = !pane->graph, afresh = first || asked->step != pane->step;
    forget(pane);
    if (error) {
        weir_holder_show_hint(pane->holder, "The Ranks Cannot Be Read", weir_error_message(error));
        return;
    }
    pane->shared = weir_shared_arena_adopt(arena);
    pane->graph = asked->graph;
    pane->grid = asked->grid ? asked->grid : asked->standings->grid;
    pane->step = asked->step;
    weir_label_show(pane->summary, weir_wait_graph_summary(pane->graph).chars);
    weir_grid_pane_load(pane, afresh);
    weir_holder_show_content(pane->holder);
    if (first)
        divide(pane);
    weir_state_announce(pane->state, WEIR_CHANGED_SELECTION);
}

// The last steps while the cursor is near the end, and otherwise those around it.
static int64_t step_wanted(const weir_ranks_pane *pane) {
    weir_replay *replay = weir_state_replay(pane->state);
    if (!replay || weir_replay_where(replay).step + 2 >= weir_replay_steps(replay))
        return WEIR_LAST_STEPS;
    int64_t step = weir_replay_where(replay).step;
    return pane->step != WEIR_LAST_STEPS && llabs(step - pane->step) <= 1 ? pane->step : step;
}

static void start_reading(weir_ranks_pane *pane) {
    weir_arena *shared = weir_shared_arena_new();
    question asked = {.step = step_wanted(pane)};
    if (!pane->graph)
        weir_holder_show_waiting(pane->holder);
    pane->stale = false;
    if (weir_state_report(pane->state,
                          weir_copy_findings(shared, pane->state->document, &asked.findings))) {
        weir_document_query(pane->state->document, read_ranks, &asked, sizeof asked, on_read, pane,
                            &pane->reading);
        weir_query_holds(pane->reading, shared);
    }
    weir_shared_arena_unref(shared);
}

static void catch_up(weir_ranks_pane *pane, guint changes) {
    if (!pane->state->document || pane->state->page != WEIR_PAGE_RANKS)
        return;
    if (!pane->reading && (pane->stale || (pane->graph && step_wanted(pane) != pane->step)))
        start_reading(pane);
    if (!pane->graph)
        return;
    if (changes & (WEIR_CHANGED_SELECTION | WEIR_CHANGED_PAGE)) {
        weir_wait_pane_follow(pane);
        weir_grid_pane_follow(pane);
    }
    weir_board_redraw(pane->grid_board);
}

static void clear(gpointer data) {
    weir_ranks_pane *pane = data;
    weir_cancel(&pane->reading);
    forget(pane);
    pane->step = WEIR_LAST_STEPS;
    pane->in_grid = pane->matrix.wide = false;
    pane->wait_scroll = (weir_point){0};
}

static void on_state_changed(GtkWidget *page, guint changes) {
    weir_ranks_pane *pane = weir_page_data(page);
    if (changes & WEIR_CHANGED_DOCUMENT)
        clear(pane);
    pane->stale |= (changes & (WEIR_CHANGED_DOCUMENT | WEIR_CHANGED_RECORDING)) != 0;
    catch_up(pane, changes);
}

static GtkWidget *create(WeirState *state) {
    GtkWidget *page = adw_bin_new();
    weir_ranks_pane *pane = weir_page_data_new(page, state, sizeof *pane, clear, on_state_changed);
    pane->divider =
        g_object_new(GTK_TYPE_PANED, "orientation", GTK_ORIENTATION_VERTICAL, "start-child",
                     weir_wait_pane_new(pane), "end-child", weir_grid_pane_new(pane), NULL);
    g_signal_connect_swapped(pane->divider, "notify::max-position", G_CALLBACK(divide), pane);
    pane->holder = weir_holder_new(pane->divider, weir_ranks_page.icon);
    adw_bin_set_child(ADW_BIN(page), pane->holder);
    return page;
}

static bool applies(const WeirState *state) {
    const weir_document *document = state->document;
    return weir_trace_is_imported(document->trace) ||
           (weir_ranks_in(document->contents) > 1 &&
            (document->contents->status != WEIR_RUN_NONE || document->findings.count > 0));
}

static bool is_best(const WeirState *state) {
    const weir_finding *finding = state->finding;
    return weir_trace_is_imported(state->document->trace) ||
           (finding && state->document->contents->status != WEIR_RUN_NONE &&
            (finding->group || !state->graph || weir_same_text(finding->kind, "dead-rank") ||
             weir_same_text(finding->kind, "stuck-rank")));
}

static void take_focus(GtkWidget *page) {
    weir_ranks_pane *pane = weir_page_data(page);
    weir_board_take_focus(pane->in_grid ? pane->grid_board : pane->wait_board);
}

static void zoom(GtkWidget *page, double factor) {
    weir_ranks_pane *pane = weir_page_data(page);
    if (pane->graph)
        weir_grid_pane_widen(pane, factor > 1);
}

static void fit(GtkWidget *page) {
    weir_ranks_pane *pane = weir_page_data(page);
    if (pane->graph && pane->grid->bad_column != WEIR_NONE)
        weir_ranks_pane_select(pane, pane->grid, pane->grid->bad_rank, pane->grid->bad_column);
    if (pane->graph)
        weir_grid_pane_load(pane, true);
}

static void pan(GtkWidget *page, weir_point pixels) {
    weir_grid_pane_move(weir_page_data(page), pixels);
}

// Down from the last card is the grid, and up from its first row are the cards.
static void walk(GtkWidget *page, weir_point direction) {
    weir_ranks_pane *pane = weir_page_data(page);
    if (!pane->graph ||
        (pane->in_grid ? weir_grid_pane_walk : weir_wait_pane_walk)(pane, direction))
        return;
    if (!pane->in_grid && direction.y > 0) {
        pane->selected.row = WEIR_NONE;
        pane->in_grid = weir_grid_pane_walk(pane, direction);
    } else if (direction.y < 0) {
        pane->in_grid = false;
    }
    take_focus(page);
}

static void toggle(GtkWidget *page) {
    weir_ranks_pane *pane = weir_page_data(page);
    if (pane->graph && pane->in_grid)
        weir_grid_pane_toggle(pane);
    else if (pane->graph)
        weir_wait_pane_go_to_awaited(pane);
}

static weir_error *render(const weir_still *still, weir_text *bytes) {
    return weir_ranks_render(still->subject, still->style, still->path, bytes);
}

static weir_error *take_still(GtkWidget *page, weir_still *still) {
    const weir_ranks_pane *pane = weir_page_data(page);
    weir_matrix *matrix = NULL;
    if (!pane->graph)
        return weir_fail(WEIR_INVALID, "there are no ranks to export");
    weir_still_hold_arena(still, pane->shared);
    WEIR_ALLOC(&still->arena, matrix, 1);
    weir_still_hold(still, &matrix->arena, (GDestroyNotify)weir_arena_free);
    WEIR_TRY(weir_matrix_create(pane->grid, pane->graph, pane->group, pane->open, matrix));
    matrix->wide = pane->matrix.wide;
    weir_matrix_painting painting = weir_grid_pane_painting(pane);
    painting.view.matrix = matrix;
    still->render = render;
    return weir_still_copy(still, &painting, sizeof painting);
}

static bool describe(GtkWidget *page, weir_sheet *sheet) {
    const weir_ranks_pane *pane = weir_page_data(page);
    return pane->graph && weir_describe_focus(sheet, pane->grid, pane->graph);
}

static bool is_busy(GtkWidget *page) {
    return ((weir_ranks_pane *)weir_page_data(page))->reading != NULL;
}

const weir_page_class weir_ranks_page = {
    WEIR_PAGE("ranks", "Ranks"), WEIR_PAGE_MOVES,    .create = create,
    .applies = applies,          .is_best = is_best, .describe = describe,
};

// With the collective that it waits in, or else one in which it is awaited.
static void select_rank(weir_invocation r) {
    weir_ranks_pane *pane = weir_page_data(weir_window_page(r.window, WEIR_PAGE_RANKS));
    const weir_standings *standings =
        pane->graph && r.state->page == WEIR_PAGE_RANKS ? pane->graph->standings : NULL;
    weir_id column = WEIR_NONE;
    for (int32_t i = standings ? standings->links.count : 0; i-- > 0;)
        if (weir_ids_find(&standings->links.at[i].awaited, r.x) != WEIR_NONE)
            column = standings->links.at[i].column;
    if (standings && r.x >= 0 && r.x < standings->grid->table.ranks.count &&
        standings->grid->ranks[r.x].state == WEIR_RANK_WAITING)
        column = standings->grid->rows[standings->grid->ranks[r.x].row].column;
    weir_ranks_pane_select(pane, standings ? standings->grid : NULL, r.x, column);
}

static bool is_on_show(const WeirState *state) {
    return state->document && state->page == WEIR_PAGE_RANKS;
}

static void next_group(weir_invocation r) {
    weir_ranks_pane *pane = weir_page_data(r.page);
    if (pane->graph)
        gtk_drop_down_set_selected(
            GTK_DROP_DOWN(pane->groups),
            (guint)((pane->group + 2) % (pane->grid->table.groups.count + 1)));
}

const weir_command weir_ranks_commands[] = {

    {"next-group", "Next Group of Ranks", "<Shift>g", next_group, is_on_show},
    {"rank", .run = select_rank, .when = weir_has_document, .parameter = "i"},
    {0},
};
