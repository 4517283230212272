// Compares the file with another, or two of its ranks, on other threads.
#include "gui/compare/compare.h"

#include "gui/actions.h"
#include "gui/pages/rows.h"

weir_document *weir_compare_document(const weir_compare_pane *pane, int side) {
    return side && pane->other ? pane->other : pane->state->document;
}

static bool shows_graphs(const weir_compare_pane *pane) {
    return pane->comparison && pane->comparison->pictures[0];
}

static bool is_difference(const weir_compare_pane *pane, int32_t place) {
    return shows_graphs(pane) || pane->comparison->pairing.pairs.at[place].difference;
}

static int32_t place_count(const weir_compare_pane *pane) {
    if (!pane->comparison)
        return 0;
    return shows_graphs(pane) ? pane->comparison->stops.count
                              : pane->comparison->pairing.pairs.count;
}

void weir_compare_announce(weir_compare_pane *pane) {
    int32_t count = 0, number = 0;
    for (int32_t place = 0; place < place_count(pane); place++) {
        count += is_difference(pane, place);
        number = place == pane->at && is_difference(pane, place) ? count : number;
    }
    weir_label_show(pane->position,
                    number ? weir_label_printf("Difference %d of %d", number, count).chars
                           : weir_label_printf("%d difference%s", count, weir_plural(count)).chars);
    weir_state_announce(pane->state, WEIR_CHANGED_SELECTION);
}

static void forget_comparison(weir_compare_pane *pane) {
    weir_cancel(&pane->comparing);
    weir_compare_graphs_forget(pane);
    pane->comparison = NULL;
    pane->at = WEIR_NONE;
    g_clear_pointer(&pane->shared, weir_shared_arena_unref);
}

static void clear(gpointer data) {
    weir_compare_pane *pane = data;
    weir_cancel(&pane->loading);
    forget_comparison(pane);
    g_clear_pointer(&pane->other, weir_document_unref);
}

static void start_over(weir_compare_pane *pane) {
    weir_rows_show(pane->rows, NULL, 0, 0);
    clear(pane);
}

typedef struct {
    weir_document *other; // or NULL
    int32_t ranks[2];
    weir_comparison *comparison;
} question;

static weir_error *compare(weir_trace *trace, weir_arena *arena, void *data,
                           G_GNUC_UNUSED GCancellable *cancellable) {
    question *asked = data;
    weir_trace *other = asked->other ? asked->other->trace : NULL;
    WEIR_ALLOC(arena, asked->comparison, 1);
    if (other && weir_trace_is_imported(trace) != weir_trace_is_imported(other))
        return weir_fail(WEIR_INVALID, "one has a job, and the other has only collectives");
    if (other && !weir_trace_is_imported(other))
        return weir_compare_graphs_read(arena, trace, other, asked->comparison);
    return weir_compare_calls_read(arena, trace, other, asked->ranks, asked->comparison);
}

static void show_graphs(weir_compare_pane *pane) {
    const weir_difference *difference = &pane->comparison->difference;
    const weir_findings *findings = &difference->diagnosis.findings;
    g_autofree char *summary =
        weir_capitalized(findings->count ? findings->at[0].summary : difference->summary);
    weir_label_show(pane->summary, g_strdelimit(summary, "`", '\''));
    for (int side = 0; side < 2; side++)
        weir_label_show(pane->sides[side].title,
                        weir_path_name(weir_compare_document(pane, side)->path));
    weir_compare_graphs_go_to(pane, pane->comparison->stops.count ? 0 : WEIR_NONE);
    if (findings->count > 0 && findings->at[0].step >= 0 &&
        pane->state->graph_index == difference->graphs[0])
        weir_state_seek(pane->state, findings->at[0].step, INT32_MAX);
}

static void on_compared(void *asker, void *data, weir_arena *arena, const weir_error *error) {
    weir_compare_pane *pane = asker;
    weir_rows_show(pane->rows, NULL, 0, 0);
    forget_comparison(pane);
    if (error) {
        weir_holder_show_hint(pane->holder, "They Cannot Be Compared", weir_error_message(error));
        return;
    }
    pane->shared = weir_shared_arena_adopt(arena);
    pane->comparison = ((question *)data)->comparison;
    gtk_widget_set_visible(pane->rank_bar, !shows_graphs(pane));
    gtk_stack_set_visible_child_name(GTK_STACK(pane->views),
                                     shows_graphs(pane) ? "graphs" : "calls");
    weir_holder_show_content(pane->holder);
    if (shows_graphs(pane))
        show_graphs(pane);
    else
        weir_compare_calls_show(pane);
    weir_compare_announce(pane);
}

static void start_comparing(weir_compare_pane *pane, int32_t first_rank, int32_t second_rank) {
    question asked = {pane->other, {first_rank, second_rank}};
    weir_document_query(pane->state->document, compare, &asked, sizeof asked, on_compared, pane,
                        &pane->comparing);
    if (pane->other)
        g_object_set_data_full(G_OBJECT(pane->comparing), "weir-other",
                               weir_document_ref(pane->other), (GDestroyNotify)weir_document_unref);
}

static void on_loaded(G_GNUC_UNUSED GObject *source, GAsyncResult *result, gpointer data) {
    weir_compare_pane *pane = data;
    g_autoptr(GError) error = NULL;
    weir_document *other = weir_document_load_finish(result, &error);
    if (g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
        return;
    g_clear_object(&pane->loading);
    pane->other = other;
    if (other)
        start_comparing(pane, -1, -1);
    else
        weir_holder_show_hint(pane->holder, "The Other File Cannot Be Opened", error->message);
}

static weir_compare_pane *begin(WeirWindow *window) {
    weir_compare_pane *pane = weir_page_data(weir_window_page(window, WEIR_PAGE_COMPARE));
    start_over(pane);
    weir_holder_show_waiting(pane->holder);
    weir_state_set_page(pane->state, WEIR_PAGE_COMPARE);
    return pane;
}

void weir_window_compare_with(WeirWindow *window, const char *path) {
    if (!weir_window_state(window)->document)
        return;
    weir_compare_pane *pane = begin(window);
    pane->loading = g_cancellable_new();
    weir_document_load(path, pane->loading, on_loaded, pane);
}

static void on_rank_chosen(weir_compare_pane *pane) {
    if (!pane->updating && pane->comparison)
        start_comparing(pane,
                        gtk_spin_button_get_value_as_int(GTK_SPIN_BUTTON(pane->rank_buttons[0])),
                        gtk_spin_button_get_value_as_int(GTK_SPIN_BUTTON(pane->rank_buttons[1])));
}

static bool has_ranks(const WeirState *state) {
    return state->document && state->document->contents->status != WEIR_RUN_NONE &&
           state->document->contents->rank_count > 1;
}

static void invite(weir_compare_pane *pane) {
    start_over(pane);
    gtk_widget_set_visible(pane->ranks_offer, has_ranks(pane->state));
    weir_holder_show_hint(pane->holder, "Find the First Difference",
                          "see this beside another job or run, such as one that went well");
}

static void on_state_changed(GtkWidget *page, guint changes) {
    if (changes & WEIR_CHANGED_DOCUMENT)
        invite(weir_page_data(page));
}

static GtkWidget *bar_new(weir_compare_pane *pane) {
    GtkWidget *bar = weir_page_bar_new();
    gtk_box_set_spacing(GTK_BOX(bar), 2);
    pane->rank_bar = weir_append(bar, weir_box_new(GTK_ORIENTATION_HORIZONTAL, 6, ""));
    for (int side = 0; side < 2; side++) {
        weir_append(pane->rank_bar, gtk_label_new(side ? "and" : "Ranks"));
        pane->rank_buttons[side] =
            weir_append(pane->rank_bar, weir_named(gtk_spin_button_new_with_range(0, 1, 1),
                                                   side ? "Second rank" : "First rank"));
        g_signal_connect_swapped(pane->rank_buttons[side], "value-changed",
                                 G_CALLBACK(on_rank_chosen), pane);
    }
    pane->position = weir_append(bar, weir_line_new("", "dim-label detail numeric"));
    g_object_set(pane->position, "hexpand", TRUE, "xalign", 1.0, "margin-end", 6, NULL);
    weir_append(bar, weir_icon_button_new("go-up-symbolic", "win.previous-difference"));
    weir_append(bar, weir_icon_button_new("go-down-symbolic", "win.next-difference"));
    weir_append(bar, weir_icon_button_new("window-close-symbolic", "win.end-comparison"));
    return bar;
}

static GtkWidget *create(WeirState *state) {
    GtkWidget *page = adw_bin_new(), *content = weir_box_new(GTK_ORIENTATION_VERTICAL, 0, "");
    weir_compare_pane *pane =
        weir_page_data_new(page, state, sizeof *pane, clear, on_state_changed);
    weir_append(content, bar_new(pane));
    pane->summary = weir_append(content, weir_paragraph_new("", ""));
    g_object_set(pane->summary, "margin-start", 14, "margin-end", 14, "margin-top", 4,
                 "margin-bottom", 10, "lines", 4, "ellipsize", PANGO_ELLIPSIZE_END, NULL);
    weir_append(content, gtk_separator_new(GTK_ORIENTATION_HORIZONTAL));
    pane->views = weir_append(content, gtk_stack_new());
    gtk_stack_add_named(GTK_STACK(pane->views), weir_compare_graphs_new(pane), "graphs");
    gtk_stack_add_named(GTK_STACK(pane->views), weir_compare_calls_new(pane), "calls");
    pane->holder = weir_holder_new(content, weir_compare_page.icon);
    weir_holder_offer(pane->holder, weir_command_button_new("Compare With…", "win.compare-with",
                                                            "pill suggested-action"));
    weir_holder_offer(pane->holder, pane->ranks_offer = weir_command_button_new(
                                        "Compare Two Ranks", "win.compare-ranks", "pill"));
    adw_bin_set_child(ADW_BIN(page), pane->holder);
    return page;
}

static void take_focus(GtkWidget *page) {
    weir_compare_pane *pane = weir_page_data(page);
    if (shows_graphs(pane))
        weir_board_take_focus(pane->sides[0].board);
    else
        gtk_widget_child_focus(pane->comparison ? pane->rows : page, GTK_DIR_TAB_FORWARD);
}

static void zoom(GtkWidget *page, double factor) {
    weir_compare_pane *pane = weir_page_data(page);
    weir_compare_graphs_zoom(pane, factor, weir_board_pointer(pane->sides[0].board));
}

static void fit(GtkWidget *page) {
    zoom(page, -1);
}

static void pan(GtkWidget *page, weir_point pixels) {
    weir_compare_graphs_move(weir_page_data(page), pixels);
}

static void go_to(weir_compare_pane *pane, int32_t place) {
    if (place < 0 || place >= place_count(pane))
        return;
    if (shows_graphs(pane))
        weir_compare_graphs_go_to(pane, place);
    else
        weir_rows_go_to(pane->rows, place);
}

static void walk(GtkWidget *page, weir_point direction) {
    weir_compare_pane *pane = weir_page_data(page);
    int32_t way = direction.x + direction.y > 0 ? 1 : -1, place = pane->at + way;
    while (place >= 0 && place < place_count(pane) && !is_difference(pane, place))
        place += way;
    go_to(pane, place);
}

static void toggle(GtkWidget *page) {
    if (shows_graphs(weir_page_data(page)))
        weir_compare_graphs_toggle(weir_page_data(page));
}

static weir_error *take_still(GtkWidget *page, weir_still *still) {
    const weir_compare_pane *pane = weir_page_data(page);
    if (!pane->comparison)
        return weir_fail(WEIR_INVALID, "nothing has been compared");
    weir_still_hold_arena(still, pane->shared);
    if (pane->other)
        weir_still_hold(still, weir_document_ref(pane->other), (GDestroyNotify)weir_document_unref);
    return shows_graphs(pane) ? weir_compare_graphs_take_still(pane, still)
                              : weir_rows_take_still(pane->rows, sizeof *pane, still);
}

static bool describe(GtkWidget *page, weir_sheet *sheet) {
    const weir_compare_pane *pane = weir_page_data(page);
    if (pane->comparison)
        (shows_graphs(pane) ? weir_compare_graphs_describe : weir_compare_calls_describe)(pane,
                                                                                          sheet);
    return pane->comparison != NULL;
}

static bool is_busy(GtkWidget *page) {
    const weir_compare_pane *pane = weir_page_data(page);
    return pane->loading || pane->comparing || pane->sides[0].laying_out ||
           pane->sides[1].laying_out;
}

const weir_page_class weir_compare_page = {
    WEIR_PAGE("compare", "Compare"),
    WEIR_PAGE_MOVES,
    .create = create,
    .describe = describe,
};

// The other is a folder if this one is.
static void choose_other(weir_invocation r) {
    bool folder = g_file_test(r.state->document->path, G_FILE_TEST_IS_DIR);
    weir_window_choose(
        r.window, folder ? GTK_FILE_CHOOSER_ACTION_SELECT_FOLDER : GTK_FILE_CHOOSER_ACTION_OPEN,
        "Compare With", NULL, weir_window_compare_with);
}

static void compare_ranks(weir_invocation r) {
    int32_t rank = r.state->focus.rank;
    start_comparing(begin(r.window), rank < r.state->document->contents->rank_count ? rank : -1,
                    -1);
}

static bool is_on_show(const WeirState *state) {
    return state->document && state->page == WEIR_PAGE_COMPARE;
}

static void step_through(weir_invocation r) {
    walk(r.page, (weir_point){0, r.x});
}

static void show_difference(weir_invocation r) {
    go_to(weir_page_data(r.page), r.x);
}

static void end_comparison(weir_invocation r) {
    invite(weir_page_data(r.page));
    weir_state_announce(r.state, WEIR_CHANGED_SELECTION);
}

const weir_command weir_compare_commands[] = {
    {.title = "Comparing"},
    {"compare-with", "Compare With Another File…", "<Control>d", choose_other, weir_has_document,
     .in_menu = true},
    {"compare-ranks", "Compare Two Ranks", "<Control><Shift>d", compare_ranks, has_ranks},
    {"next-difference", "Next Difference", "<Control>Down", step_through, is_on_show, 1},
    {"previous-difference", "Previous Difference", "<Control>Up", step_through, is_on_show, -1},
    {"end-comparison", "End the Comparison", "<Control>Delete", end_comparison, is_on_show},
    {"difference", .run = show_difference, .when = is_on_show, .parameter = "i"},
    {0},
};
