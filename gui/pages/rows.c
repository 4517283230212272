#include "gui/pages/rows.h"

#include <strings.h>

#include "core/base/file.h"

enum {
    LONGEST_TITLE = 60,
    ROWS_ABOVE = 4, // left in sight over a row that is gone to
};

typedef struct {
    const weir_rows_class *class;
    void *owner;
    GtkColumnView *view;
    GtkSingleSelection *selection;
    GtkAdjustment *scroll;
    int32_t wanted; // a row to scroll to once the rows have a height, or WEIR_NONE
} table;

static table *table_of(gpointer widget) {
    return g_object_get_data(widget, "weir-rows");
}

static void on_setup(G_GNUC_UNUSED GtkListItemFactory *factory, GtkListItem *item) {
    gtk_list_item_set_child(item, weir_line_new("", ""));
}

static void on_bind(GObject *factory, GtkListItem *item, table *self) {
    GtkWidget *label = gtk_list_item_get_child(item);
    const char *classes = "";
    g_autofree char *text =
        self->class->text(self->owner, (int32_t)gtk_list_item_get_position(item),
                          GPOINTER_TO_INT(g_object_get_data(factory, "weir-column")), &classes);
    gtk_widget_set_css_classes(label, (const char *[]){"numeric", "detail", NULL});
    weir_label_show(weir_styled(label, classes), text);
}

static void on_selected(table *self) {
    guint row = gtk_single_selection_get_selected(self->selection);
    if (row != GTK_INVALID_LIST_POSITION)
        self->class->choose(self->owner, (int32_t)row, false);
}

static void on_activated(table *self, guint row) {
    self->class->choose(self->owner, (int32_t)row, true);
}

void weir_rows_show(GtkWidget *rows, const weir_rows_column *columns, int32_t column_count,
                    int32_t row_count) {
    table *self = table_of(rows);
    self->wanted = WEIR_NONE;
    gtk_single_selection_set_model(self->selection, NULL);
    GListModel *old = gtk_column_view_get_columns(self->view);
    while (g_list_model_get_n_items(old) > 0) {
        g_autoptr(GtkColumnViewColumn) column = g_list_model_get_item(old, 0);
        gtk_column_view_remove_column(self->view, column);
    }
    for (int32_t i = 0; i < column_count; i++) {
        GtkListItemFactory *factory = gtk_signal_list_item_factory_new();
        g_object_set_data(G_OBJECT(factory), "weir-column", GINT_TO_POINTER(i));
        g_signal_connect(factory, "setup", G_CALLBACK(on_setup), NULL);
        g_signal_connect(factory, "bind", G_CALLBACK(on_bind), self);
        g_autofree char *title = weir_printable(columns[i].title, LONGEST_TITLE);
        g_autoptr(GtkColumnViewColumn) column = gtk_column_view_column_new(title, factory);
        g_object_set(column, "resizable", TRUE, "expand",
                     columns[i].width == 0 || i == column_count - 1, "fixed-width",
                     columns[i].width ? columns[i].width : 120, NULL);
        gtk_column_view_append_column(self->view, column);
    }
    // Only the count matters: a cell is filled by its position.
    g_autoptr(GtkStringList) blanks = gtk_string_list_new(NULL);
    for (int32_t i = 0; i < row_count; i++)
        gtk_string_list_append(blanks, "");
    gtk_single_selection_set_model(self->selection, G_LIST_MODEL(blanks));
}

// GTK 4.8 cannot scroll a column view to a row, but all its rows have one height.
static gboolean scroll_to_wanted(GtkWidget *rows, G_GNUC_UNUSED GdkFrameClock *clock,
                                 G_GNUC_UNUSED gpointer data) {
    table *self = table_of(rows);
    double whole = gtk_adjustment_get_upper(self->scroll);
    if (self->wanted != WEIR_NONE && whole <= 0)
        return G_SOURCE_CONTINUE;
    if (self->wanted != WEIR_NONE)
        gtk_adjustment_set_value(self->scroll,
                                 whole * (self->wanted - ROWS_ABOVE) /
                                     g_list_model_get_n_items(G_LIST_MODEL(self->selection)));
    self->wanted = WEIR_NONE;
    return G_SOURCE_REMOVE;
}

void weir_rows_go_to(GtkWidget *rows, int32_t row) {
    table_of(rows)->wanted = row;
    gtk_single_selection_set_selected(table_of(rows)->selection, (guint)row);
    gtk_widget_add_tick_callback(rows, scroll_to_wanted, NULL, NULL);
}

static void write_field(weir_text *csv, const char *text, bool last) {
    g_autoptr(GString) field = g_string_new(text);
    const char *quote = strpbrk(text, ",\"\r\n") ? "\"" : "";
    g_string_replace(field, "\"", "\"\"", 0);
    weir_text_printf(csv, "%s%s%s%s", quote, field->str, quote, last ? "\r\n" : ",");
}

typedef struct {
    const weir_rows_class *class;
    void *owner;
    WEIR_VEC(const char *) titles;
    int32_t row_count;
} contents;

static weir_error *render_csv(const weir_still *still, weir_text *csv) {
    const contents *all = still->subject;
    for (int32_t i = 0; i < all->titles.count; i++)
        write_field(csv, all->titles.at[i], i == all->titles.count - 1);
    for (int32_t row = 0; row < all->row_count; row++)
        for (int32_t i = 0; i < all->titles.count; i++) {
            const char *classes;
            g_autofree char *text = all->class->text(all->owner, row, i, &classes);
            write_field(csv, text, i == all->titles.count - 1);
        }
    return NULL;
}

weir_error *weir_rows_take_still(GtkWidget *rows, size_t owner_size, weir_still *still) {
    const table *self = table_of(rows);
    GListModel *columns = gtk_column_view_get_columns(self->view);
    if (strcasecmp(weir_path_extension(still->path), ".csv") != 0)
        return weir_fail(WEIR_INVALID, "%s must end with .csv, since this is a table", still->path);
    if (g_list_model_get_n_items(columns) == 0)
        return weir_fail(WEIR_INVALID, "there is no table to export");
    contents all = {self->class,
                    .row_count = (int32_t)g_list_model_get_n_items(G_LIST_MODEL(self->selection))};
    WEIR_NEED(all.owner = weir_arena_copy(&still->arena, self->owner, 1, owner_size));
    for (guint i = 0; i < g_list_model_get_n_items(columns); i++) {
        g_autoptr(GtkColumnViewColumn) column = g_list_model_get_item(columns, i);
        const char *title =
            weir_arena_strdup(&still->arena, gtk_column_view_column_get_title(column));
        WEIR_NEED(title);
        WEIR_PUSH(&still->arena, all.titles, title);
    }
    still->render = render_csv;
    return weir_still_copy(still, &all, sizeof all);
}

GtkWidget *weir_rows_new(const weir_rows_class *class, void *owner) {
    table *self = g_new(table, 1);
    *self = (table){class, owner, .wanted = WEIR_NONE};
    self->selection =
        g_object_new(GTK_TYPE_SINGLE_SELECTION, "autoselect", FALSE, "can-unselect", TRUE, NULL);
    GtkWidget *view = gtk_column_view_new(GTK_SELECTION_MODEL(self->selection));
    self->view = GTK_COLUMN_VIEW(weir_styled(view, "data-table"));
    g_object_set(view, "show-column-separators", TRUE, "reorderable", FALSE, NULL);
    weir_name(view, class->name);
    g_signal_connect_swapped(self->selection, "notify::selected", G_CALLBACK(on_selected), self);
    g_signal_connect_swapped(view, "activate", G_CALLBACK(on_activated), self);
    GtkWidget *rows = g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", view, "vexpand", TRUE, NULL);
    self->scroll = gtk_scrolled_window_get_vadjustment(GTK_SCROLLED_WINDOW(rows));
    g_object_set_data_full(G_OBJECT(rows), "weir-rows", self, g_free);
    return rows;
}
