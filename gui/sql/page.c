// A query that can only read, above its rows.
#include "gui/pages/parts.h"
#include "gui/pages/rows.h"
#include "gui/sql/sql.h"

#define TABLES                                                                                     \
    "The tables are firings, collectives, tensor_metas, tensor_stats, ops, tasks, registers, "     \
    "placements, jobs, plans and findings."

enum {
    MOST_ROWS = 20000,
    MOST_SHOWN_COLUMNS = 40,
    ROWS_MEASURED = 60,
    LETTER_WIDTH = 8,
    WIDEST_COLUMN = 340,
    EDITOR_HEIGHT = 104,
};

typedef struct {
    WeirState *state;
    GtkWidget *editor, *examples, *run, *status, *holder, *rows;
    bool fresh; // nothing has been asked of this document
    GCancellable *running;
    weir_arena *shared; // holds the result
    weir_sql_result result;
    int32_t selected;
} sql_pane;

typedef struct {
    const char *statement;
    weir_sql_result result;
    gint64 took_us;
} question;

static weir_error *run_statement(weir_trace *trace, weir_arena *arena, void *data,
                                 GCancellable *cancellable) {
    question *asked = data;
    gint64 start = g_get_monotonic_time();
    weir_sql *sql;
    WEIR_TRY(weir_sql_open(trace, &sql));
    atomic_bool cancelled = false;
    gulong handler = weir_flag_cancellation(cancellable, &cancelled);
    weir_error *error =
        weir_sql_run(sql, arena, asked->statement, MOST_ROWS, &cancelled, &asked->result);
    g_cancellable_disconnect(cancellable, handler);
    weir_sql_close(sql);
    asked->took_us = g_get_monotonic_time() - start;
    return error;
}

static const weir_sql_value *value_at(const sql_pane *pane, int32_t row, int32_t column) {
    return &pane->result.values.at[(int64_t)row * pane->result.columns.count + column];
}

static char *text_at(void *owner, int32_t row, int32_t column, const char **classes) {
    const weir_sql_value *value = value_at(owner, row, column);
    *classes = value->type == WEIR_SQL_BLOB ? "dim-label" : "";
    return g_strdup(value->text);
}

static void choose(void *owner, int32_t row, bool activated) {
    sql_pane *pane = owner;
    pane->selected = row;
    weir_page_id page = weir_sql_select(pane->state, &pane->result, row);
    if (activated)
        weir_state_set_page(pane->state, page);
}

static void forget_rows(sql_pane *pane) {
    weir_rows_show(pane->rows, NULL, 0, 0);
    g_clear_pointer(&pane->shared, weir_shared_arena_unref);
    pane->result = (weir_sql_result){0};
    pane->selected = WEIR_NONE;
}

static void show_status(sql_pane *pane, const char *status) {
    gtk_button_set_label(GTK_BUTTON(pane->run), pane->running ? "Stop" : "Run");
    weir_label_show(pane->status, status);
}

static void show_rows(sql_pane *pane) {
    const weir_sql_result *result = &pane->result;
    weir_rows_column columns[MOST_SHOWN_COLUMNS];
    int32_t count = MIN(result->columns.count, MOST_SHOWN_COLUMNS);
    for (int32_t i = 0; i < count; i++) {
        size_t letters = strlen(result->columns.at[i]);
        for (int32_t row = 0; row < MIN(result->row_count, ROWS_MEASURED); row++)
            letters = MAX(letters, strlen(value_at(pane, row, i)->text));
        columns[i] = (weir_rows_column){result->columns.at[i],
                                        (int)MIN((letters + 3) * LETTER_WIDTH, WIDEST_COLUMN)};
    }
    weir_rows_show(pane->rows, columns, count, result->row_count);
    weir_holder_show_content(pane->holder);
}

static void on_answer(void *asker, void *data, weir_arena *arena, const weir_error *error) {
    sql_pane *pane = asker;
    const question *asked = data;
    forget_rows(pane);
    if (error) {
        show_status(pane, "");
        g_autofree char *hint = g_strdup_printf("%s. " TABLES, weir_error_message(error));
        weir_holder_show_hint(pane->holder, "The Query Failed", hint);
        return;
    }
    pane->shared = weir_shared_arena_adopt(arena);
    pane->result = asked->result;
    int32_t count = asked->result.row_count;
    show_status(
        pane,
        weir_label_printf(
            "%s%d row%s in %s%s", asked->result.truncated ? "The first " : "", count,
            weir_plural(count), weir_duration_label(asked->took_us * 1000).chars,
            asked->result.columns.count > MOST_SHOWN_COLUMNS ? ", without the last columns" : "")
            .chars);
    if (count > 0)
        show_rows(pane);
    else
        weir_holder_show_hint(pane->holder, "No Rows", "nothing in this file matches the query");
}

static void run(sql_pane *pane) {
    g_autofree char *text = NULL;
    g_object_get(gtk_text_view_get_buffer(GTK_TEXT_VIEW(pane->editor)), "text", &text, NULL);
    question asked = {g_strdup(text)};
    pane->fresh = false;
    weir_document_query(pane->state->document, run_statement, &asked, sizeof asked, on_answer, pane,
                        &pane->running);
    g_object_set_data_full(G_OBJECT(pane->running), "weir-statement", (char *)asked.statement,
                           g_free);
    show_status(pane, "Running…");
    if (pane->result.row_count == 0)
        weir_holder_show_waiting(pane->holder);
}

static void ask(sql_pane *pane, const char *statement) {
    g_autofree char *valid = g_utf8_make_valid(statement, -1);
    gtk_text_buffer_set_text(gtk_text_view_get_buffer(GTK_TEXT_VIEW(pane->editor)), valid, -1);
    run(pane);
}

// The first that suits is run, so that the page never opens empty.
static void offer_examples(sql_pane *pane) {
    g_autoptr(GMenu) menu = g_menu_new();
    for (int i = 0; weir_sql_examples[i].title; i++) {
        if (!weir_sql_example_suits(&weir_sql_examples[i], pane->state->document))
            continue;
        g_menu_append(menu, weir_sql_examples[i].title,
                      weir_label_printf("win.sql-example(%d)", i).chars);
        if (pane->fresh)
            ask(pane, weir_sql_examples[i].statement);
    }
    gtk_menu_button_set_menu_model(GTK_MENU_BUTTON(pane->examples), G_MENU_MODEL(menu));
}

static void on_state_changed(GtkWidget *page, guint changes) {
    sql_pane *pane = weir_page_data(page);
    if (changes & WEIR_CHANGED_DOCUMENT) {
        weir_cancel(&pane->running);
        forget_rows(pane);
        pane->fresh = true;
    }
    if ((changes & WEIR_CHANGED_PAGE) && pane->state->document &&
        pane->state->page == WEIR_PAGE_SQL)
        offer_examples(pane);
}

static void clear(gpointer data) {
    sql_pane *pane = data;
    weir_cancel(&pane->running);
    g_clear_pointer(&pane->shared, weir_shared_arena_unref);
}

static void on_asked(GtkWidget *page, GVariant *statement) {
    sql_pane *pane = weir_page_data(page);
    if (!pane->state->document)
        return;
    ask(pane, g_variant_get_string(statement, NULL));
    weir_state_set_page(pane->state, WEIR_PAGE_SQL);
}

// The table of commands has no place for one that takes a text.
static void on_rooted(GtkWidget *page) {
    GtkRoot *root = gtk_widget_get_root(page);
    if (!root)
        return;
    g_autoptr(GSimpleAction) action = g_simple_action_new("run-sql", G_VARIANT_TYPE_STRING);
    g_signal_connect_object(action, "activate", G_CALLBACK(on_asked), page, G_CONNECT_SWAPPED);
    g_action_map_add_action(G_ACTION_MAP(root), G_ACTION(action));
}

// For the rows, where the window's keys work again.
static gboolean leave_editor(G_GNUC_UNUSED GtkWidget *editor, G_GNUC_UNUSED GVariant *arguments,
                             gpointer data) {
    const sql_pane *pane = data;
    return gtk_widget_child_focus(pane->holder, GTK_DIR_TAB_FORWARD) ||
           gtk_widget_grab_focus(pane->run);
}

static GtkWidget *editor_new(sql_pane *pane) {
    pane->editor = g_object_new(GTK_TYPE_TEXT_VIEW, "monospace", TRUE, "accepts-tab", FALSE,
                                "wrap-mode", GTK_WRAP_WORD_CHAR, "left-margin", 14, "right-margin",
                                14, "top-margin", 8, "bottom-margin", 8, NULL);
    weir_name(pane->editor, "SQL query");
    // A text view would take this for a new line.
    GtkEventController *keys = gtk_shortcut_controller_new();
    gtk_event_controller_set_propagation_phase(keys, GTK_PHASE_CAPTURE);
    gtk_shortcut_controller_add_shortcut(
        GTK_SHORTCUT_CONTROLLER(keys),
        gtk_shortcut_new(gtk_keyval_trigger_new(GDK_KEY_Return, GDK_CONTROL_MASK),
                         gtk_named_action_new("win.sql-run")));
    gtk_shortcut_controller_add_shortcut(
        GTK_SHORTCUT_CONTROLLER(keys),
        gtk_shortcut_new(gtk_keyval_trigger_new(GDK_KEY_Escape, 0),
                         gtk_callback_action_new(leave_editor, pane, NULL)));
    gtk_widget_add_controller(pane->editor, keys);
    GtkWidget *box = weir_box_new(GTK_ORIENTATION_VERTICAL, 0, "view");
    GtkWidget *bar = weir_append(box, weir_page_bar_new());
    pane->status = weir_append(bar, weir_line_new("", "dim-label detail numeric"));
    gtk_widget_set_hexpand(pane->status, TRUE);
    pane->examples = weir_append(bar, weir_named(g_object_new(GTK_TYPE_MENU_BUTTON, "label",
                                                              "Examples", "has-frame", FALSE, NULL),
                                                 "Example Queries ( Ctrl+Shift+X )"));
    pane->run = weir_append(bar, weir_command_button_new("Run", "win.sql-run", "suggested-action"));
    weir_append(box,
                g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", weir_styled(pane->editor, "detail"),
                             "vexpand", TRUE, "min-content-height", EDITOR_HEIGHT, NULL));
    return box;
}

static GtkWidget *create(WeirState *state) {
    static const weir_rows_class class = {"Rows of the query", text_at, choose};
    GtkWidget *page = g_object_new(GTK_TYPE_PANED, "orientation", GTK_ORIENTATION_VERTICAL,
                                   "resize-start-child", FALSE, "shrink-start-child", FALSE, NULL);
    sql_pane *pane = weir_page_data_new(page, state, sizeof *pane, clear, on_state_changed);
    pane->rows = weir_rows_new(&class, pane);
    pane->holder = weir_holder_new(pane->rows, weir_sql_page.icon);
    g_object_set(page, "start-child", editor_new(pane), "end-child", pane->holder, NULL);
    g_signal_connect(page, "notify::root", G_CALLBACK(on_rooted), NULL);
    return page;
}

static void take_focus(GtkWidget *page) {
    gtk_widget_grab_focus(((sql_pane *)weir_page_data(page))->editor);
}

static weir_error *take_still(GtkWidget *page, weir_still *still) {
    const sql_pane *pane = weir_page_data(page);
    WEIR_TRY(weir_rows_take_still(pane->rows, sizeof *pane, still));
    weir_still_hold_arena(still, pane->shared);
    return NULL;
}

// The graph's own inspector does better for what it knows.
static bool describe(GtkWidget *page, weir_sheet *sheet) {
    const sql_pane *pane = weir_page_data(page);
    if (pane->selected != WEIR_NONE && weir_picks(sheet->state->selection[sheet->state->view]))
        return false;
    if (pane->selected == WEIR_NONE) {
        weir_sheet_heading(sheet, NULL, "SQL", TABLES,
                           "A row selects what its columns name: job, rank, step, task_name, op, "
                           "tensor, register, or group_name and sequence. Enter goes there.");
        return true;
    }
    weir_sheet_heading(sheet, NULL, weir_label_printf("Row %d", pane->selected + 1).chars, NULL,
                       "Enter goes to what it names.");
    weir_sheet_section(sheet, "Columns");
    for (int32_t i = 0; i < pane->result.columns.count; i++)
        weir_sheet_fact(sheet, pane->result.columns.at[i], "%s",
                        value_at(pane, pane->selected, i)->text);
    return true;
}

static bool is_busy(GtkWidget *page) {
    return ((sql_pane *)weir_page_data(page))->running != NULL;
}

const weir_page_class weir_sql_page = {
    WEIR_PAGE("sql", "SQL"),
    .create = create,
    .export_type = "csv",
    .describe = describe,
};

static bool is_on_show(const WeirState *state) {
    return state->document && state->page == WEIR_PAGE_SQL;
}

static void run_or_stop(weir_invocation r) {
    sql_pane *pane = weir_page_data(r.page);
    if (!pane->running) {
        run(pane);
        return;
    }
    weir_cancel(&pane->running);
    forget_rows(pane);
    show_status(pane, "");
    weir_holder_show_hint(pane->holder, "Stopped",
                          "a condition on step keeps a query of a long run quick");
}

static void show_examples(weir_invocation r) {
    gtk_menu_button_popup(GTK_MENU_BUTTON(((sql_pane *)weir_page_data(r.page))->examples));
}

static void run_example(weir_invocation r) {
    for (int i = 0; weir_sql_examples[i].title; i++)
        if (i == r.x)
            ask(weir_page_data(r.page), weir_sql_examples[i].statement);
}

const weir_command weir_sql_commands[] = {
    {.title = "SQL"},
    {"sql-run", "Run or Stop the Query", "<Control>Return", run_or_stop, is_on_show},
    {"sql-examples", "Example Queries", "<Control><Shift>x", show_examples, is_on_show},
    {"sql-example", .run = run_example, .when = is_on_show, .parameter = "i"},
    {0},
};
