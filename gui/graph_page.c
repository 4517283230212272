#include "gui/commands.h"
#include "gui/panes.h"
#include "gui/widgets.h"

typedef struct {
    WeirState *state;
    weir_view view;
    WeirCanvas *canvas;
    GtkWidget *zoom, *spinner, *reason;
    guint updater;
} graph_page;

static graph_page *page_of(gpointer stack) {
    return g_object_get_data(stack, "weir-page");
}

static gboolean update_controls(gpointer data) {
    graph_page *page = data;
    page->updater = 0;
    gtk_button_set_label(
        GTK_BUTTON(page->zoom),
        weir_label_printf("%.0f%%", 100 * weir_canvas_camera(page->canvas).zoom).chars);
    gtk_spinner_set_spinning(GTK_SPINNER(page->spinner), weir_canvas_is_busy(page->canvas));
    return G_SOURCE_REMOVE;
}

// The canvas may change while it is being sized, when no other widget may be.
static void on_canvas_changed(GtkWidget *stack) {
    graph_page *page = page_of(stack);
    if (!page->updater)
        page->updater = g_idle_add(update_controls, page);
}

static void on_destroy(GtkWidget *stack) {
    g_clear_handle_id(&page_of(stack)->updater, g_source_remove);
}

static void on_state_changed(GtkWidget *stack, guint changes) {
    graph_page *page = page_of(stack);
    const WeirState *state = page->state;
    if (!(changes & WEIR_CHANGED_GRAPH) || !state->document)
        return;
    const weir_picture *picture = state->graph ? state->graph->pictures[page->view] : NULL;
    const char *reason = weir_trace_note(state->document->trace, "no_plan");
    if (!state->graph)
        reason = "the run ended before it compiled a graph";
    else if (picture)
        reason = "the graph is empty";
    g_autofree char *sentence = weir_capitalized(reason ? reason : "the job was not compiled");
    weir_label_show(page->reason, sentence);
    gtk_stack_set_visible_child_name(GTK_STACK(stack),
                                     picture && picture->diagram.nodes.count ? "graph" : "none");
}

static GtkWidget *tool_group(GtkWidget *tools) {
    return weir_append(tools, weir_box_new(GTK_ORIENTATION_HORIZONTAL, 0, "graph-tools"));
}

static GtkWidget *tools_new(graph_page *page) {
    GtkWidget *tools = weir_box_new(GTK_ORIENTATION_HORIZONTAL, 6, "floating");
    g_object_set(tools, "halign", GTK_ALIGN_END, "valign", GTK_ALIGN_END, NULL);
    GtkWidget *group = tool_group(tools);
    weir_append(group, weir_icon_button_new("weir-expand-symbolic", "win.expand"));
    weir_append(group, weir_icon_button_new("weir-collapse-symbolic", "win.collapse"));
    group = tool_group(tools);
    weir_append(group, weir_icon_button_new("list-remove-symbolic", "win.zoom-out"));
    page->zoom =
        weir_append(group, weir_styled(gtk_button_new_with_label(""), "flat numeric zoom"));
    gtk_widget_set_focus_on_click(page->zoom, FALSE);
    weir_command_attach(page->zoom, "win.zoom-reset");
    weir_append(group, weir_icon_button_new("list-add-symbolic", "win.zoom-in"));
    weir_append(group, weir_icon_button_new("zoom-fit-best-symbolic", "win.fit"));
    return tools;
}

GtkWidget *weir_graph_page_new(WeirState *state, weir_view view, WeirCanvas *canvas) {
    GtkWidget *stack = gtk_stack_new(), *overlay = gtk_overlay_new();
    graph_page *page = g_new(graph_page, 1);
    *page = (graph_page){.state = state, .view = view, .canvas = canvas};
    g_object_set_data_full(G_OBJECT(stack), "weir-page", page, g_free);

    page->spinner = weir_styled(g_object_new(GTK_TYPE_SPINNER, "halign", GTK_ALIGN_START, "valign",
                                             GTK_ALIGN_START, "can-target", FALSE, NULL),
                                "floating");
    gtk_overlay_set_child(GTK_OVERLAY(overlay), GTK_WIDGET(canvas));
    gtk_overlay_add_overlay(GTK_OVERLAY(overlay), tools_new(page));
    gtk_overlay_add_overlay(GTK_OVERLAY(overlay), page->spinner);
    gtk_overlay_add_overlay(GTK_OVERLAY(overlay), weir_minimap_new(state, canvas));
    gtk_stack_add_named(GTK_STACK(stack), overlay, "graph");

    page->reason = weir_paragraph_new("", "");
    g_object_set(page->reason, "xalign", 0.5, "justify", GTK_JUSTIFY_CENTER, NULL);
    GtkWidget *none =
        g_object_new(ADW_TYPE_STATUS_PAGE, "icon-name",
                     view == WEIR_VIEW_JOB ? "weir-job-symbolic" : "weir-plan-symbolic", "title",
                     view == WEIR_VIEW_JOB ? "No Job" : "No Plan", "child", page->reason, NULL);
    gtk_stack_add_named(GTK_STACK(stack), weir_styled(none, "view"), "none");

    weir_follow_state(stack, state, G_CALLBACK(on_state_changed));
    g_signal_connect_object(canvas, "changed", G_CALLBACK(on_canvas_changed), stack,
                            G_CONNECT_SWAPPED);
    g_signal_connect(stack, "destroy", G_CALLBACK(on_destroy), NULL);
    return stack;
}
