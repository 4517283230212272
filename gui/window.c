#include "gui/window.h"

#include <inttypes.h>

#include "core/base/file.h"
#include "gui/commands.h"
#include "gui/page.h"
#include "gui/panes.h"
#include "gui/widgets.h"
#include "viz/type.h"

enum {
    LONGEST_NAME = 80,
    LONGEST_TOAST = 300,
};

struct _WeirWindow { // NOLINT(bugprone-reserved-identifier): GObject's macros choose the name
    AdwApplicationWindow parent;
    WeirState *state;
    char *path;
    GCancellable *loading;
    GtkWidget *page_widgets[WEIR_PAGE_COUNT];
    bool updating; // widgets are being changed to match the state

    // From window.ui:
    GtkWidget *toasts, *pages, *failure, *file_name, *file_about, *graphs, *switcher, *views;
    GtkWidget *sidebar, *sidebar_button, *inspector, *inspector_button, *open_button;
    GMenu *more_commands;
    GtkWidget *findings, *scope_pane, *scopes, *verdict, *transport;
};

G_DEFINE_FINAL_TYPE(WeirWindow, weir_window, ADW_TYPE_APPLICATION_WINDOW)

const char *weir_window_path(WeirWindow *window) {
    return window->path;
}

WeirState *weir_window_state(WeirWindow *window) {
    return window->state;
}

WeirCanvas *weir_window_canvas(WeirWindow *window) {
    return weir_graph_page_canvas(window->page_widgets[window->state->view]);
}

GtkWidget *weir_window_page(WeirWindow *window, weir_page_id page) {
    return window->page_widgets[page];
}

bool weir_window_is_busy(WeirWindow *window) {
    const weir_page_class *page = weir_pages[window->state->page];
    return page->is_busy && page->is_busy(window->page_widgets[window->state->page]);
}

void weir_window_toggle_pane(WeirWindow *window, bool inspector) {
    GtkWidget *pane = inspector ? window->inspector : window->sidebar;
    gtk_widget_set_visible(pane, !gtk_widget_get_visible(pane));
}

static void show_page(WeirWindow *self, const char *name, const char *about) {
    g_autofree char *title = weir_printable(weir_path_name(self->path), LONGEST_NAME);
    gtk_window_set_title(GTK_WINDOW(self), title);
    weir_label_show(self->file_name, title);
    weir_label_show(self->file_about, about);
    gtk_stack_set_visible_child_name(GTK_STACK(self->pages), name);
}

static weir_label describe_run(const weir_trace_contents *contents) {
    static const char *const kinds[] = {
        [WEIR_RUN_CLOSED] = "Recorded run",
        [WEIR_RUN_LIVE] = "Still running",
        [WEIR_RUN_INTERRUPTED] = "Interrupted run",
    };
    if (contents->status == WEIR_RUN_NONE)
        return weir_label_printf("Not run");
    int64_t steps = 0;
    WEIR_EACH (const weir_trace_graph, graph, contents->graphs)
        steps += graph->steps_completed;
    return weir_label_printf("%s · %" PRId64 " step%s · %d rank%s", kinds[contents->status], steps,
                             weir_plural(steps), contents->rank_count,
                             weir_plural(contents->rank_count));
}

static void on_loaded(G_GNUC_UNUSED GObject *source, GAsyncResult *result, gpointer data) {
    WeirWindow *self = data;
    g_autoptr(GError) error = NULL;
    weir_document *document = weir_document_load_finish(result, &error);
    if (g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
        return;
    g_clear_object(&self->loading);
    if (!document) {
        weir_label_show(self->failure, error->message);
        show_page(self, "failure", "Cannot be opened");
        return;
    }
    show_page(self, "document", describe_run(document->contents).chars);
    weir_state_set_document(self->state, document);
    weir_document_unref(document);
}

void weir_window_open(WeirWindow *window, const char *path) {
    char *copy = g_strdup(path);
    g_free(window->path);
    window->path = copy;
    weir_cancel(&window->loading);
    weir_state_set_document(window->state, NULL);
    show_page(window, "loading", "Opening…");
    window->loading = g_cancellable_new();
    weir_document_load(window->path, window->loading, on_loaded, window);
}

static void list_graphs(WeirWindow *self) {
    const weir_document *document = self->state->document;
    g_autoptr(GtkStringList) names = gtk_string_list_new(NULL);
    for (int32_t i = 0; document && i < document->contents->graphs.count; i++)
        gtk_string_list_take(names, weir_printable(document->graphs[i].job->name, 30));
    gtk_drop_down_set_model(GTK_DROP_DOWN(self->graphs), G_LIST_MODEL(names));
    gtk_widget_set_visible(self->graphs, document && document->contents->graphs.count > 1);
    gtk_widget_set_visible(self->switcher, document != NULL);
    gtk_widget_set_visible(self->sidebar_button, document != NULL);
    gtk_widget_set_visible(self->inspector_button, document != NULL);
}

static void offer_pages(WeirWindow *self) {
    const WeirState *state = self->state;
    for (weir_page_id id = 0; id < WEIR_PAGE_COUNT; id++)
        if (weir_pages[id])
            adw_view_stack_page_set_visible(
                adw_view_stack_get_page(ADW_VIEW_STACK(self->views), self->page_widgets[id]),
                id == state->page || weir_page_applies(state, id));
    gtk_widget_set_visible(self->scope_pane, state->graph != NULL);
    gtk_widget_set_visible(self->transport, state->graph != NULL);
    gtk_widget_set_vexpand(self->findings, state->graph == NULL);
}

static void on_state_changed(WeirWindow *self, guint changes) {
    self->updating = true;
    if (changes & WEIR_CHANGED_DOCUMENT)
        list_graphs(self);
    if ((changes & WEIR_CHANGED_GRAPH) && self->state->graph)
        gtk_drop_down_set_selected(GTK_DROP_DOWN(self->graphs), (guint)self->state->graph_index);
    if (changes & (WEIR_CHANGED_GRAPH | WEIR_CHANGED_PAGE | WEIR_CHANGED_RECORDING))
        offer_pages(self);
    if (changes & WEIR_CHANGED_PAGE) {
        const weir_page_class *page = weir_pages[self->state->page];
        adw_view_stack_set_visible_child_name(ADW_VIEW_STACK(self->views), page->name);
        if (self->state->document && page->take_focus)
            page->take_focus(self->page_widgets[self->state->page]);
    }
    self->updating = false;
}

void weir_window_tell(WeirWindow *window, const char *message) {
    g_autofree char *cut = weir_printable(message, LONGEST_TOAST);
    g_autofree char *sentence = weir_capitalized(cut);
    g_autofree char *markup = g_markup_escape_text(sentence, -1);
    adw_toast_overlay_add_toast(ADW_TOAST_OVERLAY(window->toasts), adw_toast_new(markup));
}

static void on_view_chosen(WeirWindow *self) {
    const char *name = adw_view_stack_get_visible_child_name(ADW_VIEW_STACK(self->views));
    for (weir_page_id id = 0; !self->updating && id < WEIR_PAGE_COUNT; id++)
        if (weir_pages[id] && weir_same_text(name, weir_pages[id]->name))
            weir_state_set_page(self->state, id);
}

static void on_graph_chosen(WeirWindow *self) {
    if (!self->updating)
        weir_state_set_graph(self->state,
                             (int32_t)gtk_drop_down_get_selected(GTK_DROP_DOWN(self->graphs)));
}

static gboolean on_drop(WeirWindow *self, const GValue *value) {
    g_autofree char *path = g_file_get_path(g_value_get_object(value));
    if (path)
        weir_window_open(self, path);
    return path != NULL;
}

static void add_pages(WeirWindow *self) {
    for (weir_page_id id = 0; id < WEIR_PAGE_COUNT; id++) {
        const weir_page_class *page = weir_pages[id];
        if (!page)
            continue;
        self->page_widgets[id] = page->create(self->state);
        adw_view_stack_add_titled_with_icon(ADW_VIEW_STACK(self->views), self->page_widgets[id],
                                            page->name, page->title, page->icon);
    }
}

static void weir_window_init(WeirWindow *self) {
    gtk_widget_init_template(GTK_WIDGET(self));
    self->state = g_object_new(WEIR_TYPE_STATE, NULL);
    adw_bin_set_child(ADW_BIN(self->findings), weir_findings_pane_new(self->state));
    adw_bin_set_child(ADW_BIN(self->scopes), weir_scope_tree_new(self->state));
    adw_bin_set_child(ADW_BIN(self->verdict), weir_verdict_bar_new(self->state));
    adw_bin_set_child(ADW_BIN(self->inspector),
                      weir_inspector_new(self->state, self->page_widgets));
    adw_bin_set_child(ADW_BIN(self->transport), weir_transport_bar_new(self->state));
    add_pages(self);

    weir_commands_install(self, self->more_commands);
    weir_command_attach(self->sidebar_button, "win.sidebar");
    weir_command_attach(self->inspector_button, "win.inspector");
    weir_command_attach(self->open_button, "win.open");
    weir_commands_bind(GTK_WIDGET(self), false);

    GtkDropTarget *drop = gtk_drop_target_new(G_TYPE_FILE, GDK_ACTION_COPY);
    g_signal_connect_swapped(drop, "drop", G_CALLBACK(on_drop), self);
    gtk_widget_add_controller(GTK_WIDGET(self), GTK_EVENT_CONTROLLER(drop));
    g_signal_connect_swapped(self->state, "changed", G_CALLBACK(on_state_changed), self);
    g_signal_connect_swapped(self->state, "failed", G_CALLBACK(weir_window_tell), self);
    g_signal_connect_swapped(self->views, "notify::visible-child", G_CALLBACK(on_view_chosen),
                             self);
    g_signal_connect_swapped(self->graphs, "notify::selected", G_CALLBACK(on_graph_chosen), self);
    weir_state_set_document(self->state, NULL);
}

static void weir_window_dispose(GObject *object) {
    WeirWindow *self = WEIR_WINDOW(object);
    weir_cancel(&self->loading);
    if (self->state) {
        weir_state_set_document(self->state, NULL);
        g_signal_handlers_disconnect_by_data(self->state, self);
    }
    self->updating = true;
    g_clear_object(&self->state);
    g_clear_pointer(&self->path, g_free);
    G_OBJECT_CLASS(weir_window_parent_class)->dispose(object);
}

static void weir_window_class_init(WeirWindowClass *klass) {
    GtkWidgetClass *widget = GTK_WIDGET_CLASS(klass);
    G_OBJECT_CLASS(klass)->dispose = weir_window_dispose;
    gtk_widget_class_set_template_from_resource(widget, "/app/weir/Weir/window.ui");
    gtk_widget_class_bind_template_child(widget, WeirWindow, more_commands);
    gtk_widget_class_bind_template_child(widget, WeirWindow, toasts);
    gtk_widget_class_bind_template_child(widget, WeirWindow, pages);
    gtk_widget_class_bind_template_child(widget, WeirWindow, failure);
    gtk_widget_class_bind_template_child(widget, WeirWindow, file_name);
    gtk_widget_class_bind_template_child(widget, WeirWindow, file_about);
    gtk_widget_class_bind_template_child(widget, WeirWindow, graphs);
    gtk_widget_class_bind_template_child(widget, WeirWindow, switcher);
    gtk_widget_class_bind_template_child(widget, WeirWindow, views);
    gtk_widget_class_bind_template_child(widget, WeirWindow, sidebar);
    gtk_widget_class_bind_template_child(widget, WeirWindow, sidebar_button);
    gtk_widget_class_bind_template_child(widget, WeirWindow, inspector);
    gtk_widget_class_bind_template_child(widget, WeirWindow, inspector_button);
    gtk_widget_class_bind_template_child(widget, WeirWindow, open_button);
    gtk_widget_class_bind_template_child(widget, WeirWindow, findings);
    gtk_widget_class_bind_template_child(widget, WeirWindow, scope_pane);
    gtk_widget_class_bind_template_child(widget, WeirWindow, scopes);
    gtk_widget_class_bind_template_child(widget, WeirWindow, verdict);
    gtk_widget_class_bind_template_child(widget, WeirWindow, transport);
}

WeirWindow *weir_window_new(GtkApplication *application) {
    return g_object_new(WEIR_TYPE_WINDOW, "application", application, NULL);
}
