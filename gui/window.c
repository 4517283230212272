#include "gui/window.h"

#include <inttypes.h>

#include "gui/commands.h"
#include "gui/page.h"
#include "gui/panes.h"
#include "gui/search_box.h"
#include "gui/widgets.h"
#include "viz/type.h"

enum {
    LONGEST_NAME = 80,
    LONGEST_TOAST = 300,
    PROGRESS_MS = 100,
};

struct _WeirWindow { // NOLINT(bugprone-reserved-identifier): GObject's macros choose the name
    AdwApplicationWindow parent;
    WeirState *state;
    GtkWidget *page_widgets[WEIR_PAGE_COUNT];
    GtkWidget *search, *busy, *setup;
    AdwToast *toast; // the last one
    guint ticker;    // while a file is being opened
    bool updating;   // widgets are being changed to match the state

    // From window.ui:
    GMenu *more_commands;
    GtkWidget *toasts, *overlay, *pages, *welcome, *progress, *failure;
    GtkWidget *file_name, *file_about, *graphs, *switcher, *views;
    GtkWidget *sidebar, *sidebar_button, *inspector, *inspector_button, *open_button;
    GtkWidget *search_button, *history, *findings, *scope_pane, *scopes, *verdict, *bars;
};

G_DEFINE_FINAL_TYPE(WeirWindow, weir_window, ADW_TYPE_APPLICATION_WINDOW)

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
    return window->state->travelling ||
           (page->is_busy && page->is_busy(window->page_widgets[window->state->page]));
}

void weir_window_toggle_pane(WeirWindow *window, bool inspector) {
    GtkWidget *pane = inspector ? window->inspector : window->sidebar;
    gtk_widget_set_visible(pane, !gtk_widget_get_visible(pane));
}

// Unlike being mapped, this is known before the window is first drawn.
static bool is_on_show(GtkWidget *widget) {
    for (; gtk_widget_get_parent(widget); widget = gtk_widget_get_parent(widget))
        if (!gtk_widget_get_visible(widget) || !gtk_widget_get_child_visible(widget))
            return false;
    return true;
}

void weir_window_focus_page(WeirWindow *window) {
    const weir_page_class *page = weir_pages[window->state->page];
    gtk_window_set_focus(GTK_WINDOW(window), NULL);
    if (window->state->document && page->take_focus)
        page->take_focus(window->page_widgets[window->state->page]);
    // Keys that go to a hidden widget are lost, so until it is on show the window has them.
    GtkWidget *focus = gtk_window_get_focus(GTK_WINDOW(window));
    if (focus && !is_on_show(focus))
        gtk_window_set_focus(GTK_WINDOW(window), NULL);
}

GtkWidget *weir_window_search_box(WeirWindow *window) {
    return window->search;
}

GtkWidget *weir_window_setup_bar(WeirWindow *window) {
    return window->setup;
}

GtkWidget *weir_window_inspector(WeirWindow *window) {
    return adw_bin_get_child(ADW_BIN(window->inspector));
}

void weir_window_open(WeirWindow *window, const char *path) {
    weir_state_open(window->state, path);
}

static weir_label describe_run(const WeirState *state) {
    static const char *const kinds[] = {
        [WEIR_RUN_CLOSED] = "Recorded run",
        [WEIR_RUN_LIVE] = "Still running",
        [WEIR_RUN_INTERRUPTED] = "Interrupted run",
    };
    const weir_trace_contents *contents = state->document->contents;
    weir_label ranks =
        weir_label_printf("%d rank%s", contents->rank_count, weir_plural(contents->rank_count));
    if (state->document->format)
        return weir_label_printf("Imported %s · %s", state->document->format, ranks.chars);
    if (contents->status == WEIR_RUN_NONE)
        return weir_label_printf("Not run");
    int64_t steps = 0;
    WEIR_EACH (const weir_trace_graph, graph, contents->graphs)
        steps += graph->steps_passed;
    return weir_label_printf("%s · %" PRId64 " step%s · %s",
                             state->live ? "Live run" : kinds[contents->status], steps,
                             weir_plural(steps), ranks.chars);
}

static gboolean show_progress(gpointer data) {
    WeirWindow *self = data;
    const char *stage = g_atomic_pointer_get(self->state->progress);
    weir_label_show(self->progress, weir_label_printf("%s…", stage ? stage : "Opening").chars);
    return G_SOURCE_CONTINUE;
}

static void show_activity(WeirWindow *self) {
    weir_busy_show(self->busy, self->state->document ? weir_state_activity(self->state) : NULL);
}

static void show_status(WeirWindow *self) {
    const WeirState *state = self->state;
    const char *path = state->job ? state->job->path : state->path;
    g_autofree char *name = path ? g_path_get_basename(path) : NULL;
    g_autofree char *title = weir_printable(name ? name : "Weir", LONGEST_NAME);
    gtk_window_set_title(GTK_WINDOW(self), title);
    weir_label_show(self->file_name, title);
    weir_label_show(self->file_about, state->document  ? describe_run(state).chars
                                      : state->loading ? "Opening…"
                                      : state->failure ? "Cannot be opened"
                                                       : "No file open");
    weir_label_show(self->failure, state->failure);
    gtk_stack_set_visible_child_name(GTK_STACK(self->pages), state->document  ? "document"
                                                             : state->loading ? "loading"
                                                             : state->failure ? "failure"
                                                                              : "welcome");
    show_activity(self);
    g_clear_handle_id(&self->ticker, g_source_remove);
    if (state->loading && !state->document && show_progress(self))
        self->ticker = g_timeout_add(PROGRESS_MS, show_progress, self);
}

static void list_graphs(WeirWindow *self) {
    const weir_document *document = self->state->document;
    g_autoptr(GtkStringList) names = gtk_string_list_new(NULL);
    for (int32_t i = 0; document && i < document->contents->graphs.count; i++)
        gtk_string_list_take(names, weir_printable(document->graphs[i].job->name, 30));
    gtk_drop_down_set_model(GTK_DROP_DOWN(self->graphs), G_LIST_MODEL(names));
    gtk_widget_set_visible(self->graphs, document && document->contents->graphs.count > 1);
    gtk_widget_set_visible(self->history, document != NULL);
    gtk_widget_set_visible(self->search_button, document != NULL);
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
    const weir_picture *picture = state->graph ? weir_state_picture(state) : NULL;
    bool has_scopes = state->graph && (state->document->graph_count > 1 ||
                                       (picture && picture->diagram.nodes.count > 0));
    gtk_widget_set_visible(self->scope_pane, has_scopes);
    gtk_widget_set_vexpand(self->findings, !has_scopes);
}

static void on_state_changed(WeirWindow *self, guint changes) {
    self->updating = true;
    if (changes & WEIR_CHANGED_STATUS)
        show_status(self);
    if (changes & WEIR_CHANGED_DOCUMENT)
        list_graphs(self);
    if ((changes & WEIR_CHANGED_DOCUMENT) && self->state->document && !self->state->live)
        weir_remember_file(self->state->document->path);
    if ((changes & WEIR_CHANGED_GRAPH) && self->state->graph)
        gtk_drop_down_set_selected(GTK_DROP_DOWN(self->graphs), (guint)self->state->graph_index);
    if (changes & (WEIR_CHANGED_GRAPH | WEIR_CHANGED_PAGE | WEIR_CHANGED_RECORDING))
        offer_pages(self);
    if (changes & WEIR_CHANGED_PAGE) {
        adw_view_stack_set_visible_child_name(ADW_VIEW_STACK(self->views),
                                              weir_pages[self->state->page]->name);
        // Someone who is typing a search, or choosing the next shaping, keeps the keyboard.
        GtkWidget *focus = gtk_window_get_focus(GTK_WINDOW(self));
        if (!focus || !gtk_widget_get_mapped(focus) ||
            !(gtk_widget_is_ancestor(focus, self->search) ||
              gtk_widget_is_ancestor(focus, self->setup)))
            weir_window_focus_page(self);
    }
    self->updating = false;
}

void weir_window_tell(WeirWindow *window, const char *message) {
    g_autofree char *cut = weir_printable(message, LONGEST_TOAST);
    g_autofree char *sentence = weir_capitalized(cut);
    g_autofree char *markup = g_markup_escape_text(sentence, -1);
    if (window->toast)
        adw_toast_dismiss(window->toast);
    g_set_weak_pointer(&window->toast, adw_toast_new(markup));
    adw_toast_overlay_add_toast(ADW_TOAST_OVERLAY(window->toasts), window->toast);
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
    adw_bin_set_child(ADW_BIN(self->welcome), weir_welcome_new(self->state));
    weir_append(self->bars, weir_transport_bar_new(self->state));
    self->setup = weir_append(self->bars, weir_setup_bar_new(self->state));
    self->busy = weir_busy_new();
    gtk_widget_set_margin_bottom(self->busy, 56);
    self->search = weir_search_box_new(self);
    gtk_overlay_add_overlay(GTK_OVERLAY(self->overlay), self->busy);
    gtk_overlay_add_overlay(GTK_OVERLAY(self->overlay), self->search);
    add_pages(self);

    weir_commands_install(self, self->more_commands);
    weir_command_attach(self->sidebar_button, "win.sidebar");
    weir_command_attach(self->inspector_button, "win.inspector");
    weir_append(self->history, weir_icon_button_new("go-previous-symbolic", "win.history-back"));
    weir_append(self->history, weir_icon_button_new("go-next-symbolic", "win.history-forward"));
    weir_command_attach(self->search_button, "win.search");
    weir_command_attach(self->open_button, "win.open");
    weir_commands_bind(GTK_WIDGET(self), false);

    GtkDropTarget *drop = gtk_drop_target_new(G_TYPE_FILE, GDK_ACTION_COPY);
    g_signal_connect_swapped(drop, "drop", G_CALLBACK(on_drop), self);
    gtk_widget_add_controller(GTK_WIDGET(self), GTK_EVENT_CONTROLLER(drop));
    g_signal_connect_swapped(self->state, "changed", G_CALLBACK(on_state_changed), self);
    g_signal_connect_swapped(self->state, "activity", G_CALLBACK(show_activity), self);
    g_signal_connect_swapped(self->state, "failed", G_CALLBACK(weir_window_tell), self);
    g_signal_connect_swapped(self->views, "notify::visible-child", G_CALLBACK(on_view_chosen),
                             self);
    g_signal_connect_swapped(self->graphs, "notify::selected", G_CALLBACK(on_graph_chosen), self);
    weir_state_set_document(self->state, NULL);
}

static void weir_window_dispose(GObject *object) {
    WeirWindow *self = WEIR_WINDOW(object);
    g_clear_weak_pointer(&self->toast);
    if (self->state) {
        weir_state_close(self->state);
        g_signal_handlers_disconnect_by_data(self->state, self);
    }
    self->updating = true;
    g_clear_object(&self->state);
    G_OBJECT_CLASS(weir_window_parent_class)->dispose(object);
}

static void weir_window_class_init(WeirWindowClass *klass) {
    GtkWidgetClass *widget = GTK_WIDGET_CLASS(klass);
    G_OBJECT_CLASS(klass)->dispose = weir_window_dispose;
    gtk_widget_class_set_template_from_resource(widget, "/app/weir/Weir/window.ui");
    gtk_widget_class_bind_template_child(widget, WeirWindow, more_commands);
    gtk_widget_class_bind_template_child(widget, WeirWindow, toasts);
    gtk_widget_class_bind_template_child(widget, WeirWindow, overlay);
    gtk_widget_class_bind_template_child(widget, WeirWindow, pages);
    gtk_widget_class_bind_template_child(widget, WeirWindow, welcome);
    gtk_widget_class_bind_template_child(widget, WeirWindow, progress);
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
    gtk_widget_class_bind_template_child(widget, WeirWindow, search_button);
    gtk_widget_class_bind_template_child(widget, WeirWindow, history);
    gtk_widget_class_bind_template_child(widget, WeirWindow, findings);
    gtk_widget_class_bind_template_child(widget, WeirWindow, scope_pane);
    gtk_widget_class_bind_template_child(widget, WeirWindow, scopes);
    gtk_widget_class_bind_template_child(widget, WeirWindow, verdict);
    gtk_widget_class_bind_template_child(widget, WeirWindow, bars);
}

WeirWindow *weir_window_new(GtkApplication *application) {
    return g_object_new(WEIR_TYPE_WINDOW, "application", application, NULL);
}
