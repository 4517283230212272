// The window of bookmarks.
#include "gui/pages/parts.h"
#include "gui/report/bookmarks.h"

typedef struct {
    WeirState *state;
    GArray *bookmarks;
    GtkWidget *window, *holder, *list;
    bool edited; // a note has yet to be saved
} listing;

static weir_bookmark *bookmark_of(const listing *self, gpointer within_row) {
    GtkWidget *row = gtk_widget_get_ancestor(within_row, GTK_TYPE_LIST_BOX_ROW);
    return &g_array_index(self->bookmarks, weir_bookmark,
                          gtk_list_box_row_get_index(GTK_LIST_BOX_ROW(row)));
}

static void save(listing *self) {
    if (self->edited && self->state->document)
        weir_bookmarks_save(self->state, self->bookmarks);
    self->edited = false;
}

static void on_activated(listing *self, GtkWidget *row) {
    weir_state_return_to(self->state, &bookmark_of(self, row)->place);
    gtk_window_close(GTK_WINDOW(self->window));
}

static void on_noted(listing *self, GtkEditable *entry) {
    weir_bookmark *bookmark = bookmark_of(self, entry);
    g_free(bookmark->note);
    bookmark->note = g_strdup(gtk_editable_get_text(entry));
    self->edited = true;
}

static void show_count(listing *self) {
    if (self->bookmarks->len == 0)
        weir_holder_show_hint(self->holder, "No Bookmarks",
                              "press B to mark the view, the selection and the moment. Bookmarks "
                              "and their notes go into the report.");
}

static void on_removed(listing *self, GtkWidget *button) {
    GtkWidget *row = gtk_widget_get_ancestor(button, GTK_TYPE_LIST_BOX_ROW);
    g_array_remove_index(self->bookmarks, (guint)gtk_list_box_row_get_index(GTK_LIST_BOX_ROW(row)));
    gtk_list_box_remove(GTK_LIST_BOX(self->list), row);
    self->edited = true;
    show_count(self);
}

static GtkWidget *row_new(listing *self, const weir_bookmark *bookmark) {
    GtkWidget *row = g_object_new(GTK_TYPE_BOX, "spacing", 8, "margin-start", 12, "margin-end", 6,
                                  "margin-top", 10, "margin-bottom", 10, NULL);
    GtkWidget *words = weir_append(row, weir_box_new(GTK_ORIENTATION_VERTICAL, 6, ""));
    weir_append(words, weir_line_new(bookmark->title, "heading"));
    GtkWidget *note = weir_append(
        words, weir_named(g_object_new(GTK_TYPE_ENTRY, "text", bookmark->note, "placeholder-text",
                                       "Add a note", "hexpand", TRUE, NULL),
                          "Note"));
    GtkWidget *remove = weir_append(
        row, weir_named(g_object_new(GTK_TYPE_BUTTON, "icon-name", "user-trash-symbolic", "valign",
                                     GTK_ALIGN_CENTER, "has-frame", FALSE, NULL),
                        "Remove the Bookmark"));
    g_signal_connect_swapped(note, "changed", G_CALLBACK(on_noted), self);
    g_signal_connect_swapped(note, "activate", G_CALLBACK(gtk_window_close), self->window);
    g_signal_connect_swapped(remove, "clicked", G_CALLBACK(on_removed), self);
    return row;
}

static void clear(gpointer data) {
    g_array_unref(((listing *)data)->bookmarks);
}

// They are another file's from then on.
static void on_state_changed(GtkWidget *window, guint changes) {
    if (!(changes & WEIR_CHANGED_DOCUMENT))
        return;
    ((listing *)weir_page_data(window))->edited = false;
    gtk_window_close(GTK_WINDOW(window));
}

GtkWindow *weir_bookmarks_window_new(WeirWindow *parent) {
    WeirState *state = weir_window_state(parent);
    GArray *bookmarks = weir_bookmarks_load(state);
    if (!bookmarks)
        return NULL;
    GtkWidget *content = weir_box_new(GTK_ORIENTATION_VERTICAL, 0, "");
    GtkWidget *window = g_object_new(
        ADW_TYPE_WINDOW, "title", "Bookmarks", "modal", TRUE, "content", content, "transient-for",
        parent, "destroy-with-parent", TRUE, "default-width", 520, "default-height", 420, NULL);
    listing *self = weir_page_data_new(window, state, sizeof *self, clear, on_state_changed);
    *self = (listing){state, bookmarks, window};
    self->list =
        weir_styled(g_object_new(GTK_TYPE_LIST_BOX, "selection-mode", GTK_SELECTION_NONE, "valign",
                                 GTK_ALIGN_START, "margin-start", 12, "margin-end", 12,
                                 "margin-top", 6, "margin-bottom", 12, NULL),
                    "boxed-list");
    for (guint i = 0; i < bookmarks->len; i++)
        gtk_list_box_append(GTK_LIST_BOX(self->list),
                            row_new(self, &g_array_index(bookmarks, weir_bookmark, i)));
    weir_append(content, weir_styled(adw_header_bar_new(), "flat"));
    self->holder = weir_append(
        content, weir_holder_new(g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", self->list,
                                              "hscrollbar-policy", GTK_POLICY_NEVER, NULL),
                                 "user-bookmarks-symbolic"));
    gtk_widget_remove_css_class(self->holder, "view");
    show_count(self);
    g_signal_connect_swapped(self->list, "row-activated", G_CALLBACK(on_activated), self);
    g_signal_connect_swapped(window, "unmap", G_CALLBACK(save), self);
    weir_close_on_escape(window);
    return GTK_WINDOW(window);
}
