#include "gui/actions.h"
#include "gui/page.h"
#include "gui/panes.h"
#include "gui/widgets.h"
#include "viz/export.h"

typedef struct {
    WeirState *state;
    weir_view view;
    WeirCanvas *canvas;
    GtkWidget *zoom, *busy, *minimap, *reason;
    guint updater;
} graph_page;

static gboolean update_controls(gpointer data) {
    graph_page *page = data;
    page->updater = 0;
    gtk_button_set_label(
        GTK_BUTTON(page->zoom),
        weir_label_printf("%.0f%%", 100 * weir_canvas_camera(page->canvas).zoom).chars);
    weir_minimap_resize(page->minimap);
    weir_busy_show(page->busy, weir_canvas_is_busy(page->canvas) ? "Laying out" : NULL);
    return G_SOURCE_REMOVE;
}

// The canvas may change while it is being sized, when no other widget may be.
static void on_canvas_changed(GtkWidget *stack) {
    graph_page *page = weir_page_data(stack);
    if (!page->updater)
        page->updater = g_idle_add(update_controls, page);
}

static void clear(gpointer data) {
    g_clear_handle_id(&((graph_page *)data)->updater, g_source_remove);
}

static void on_state_changed(GtkWidget *stack, guint changes) {
    graph_page *page = weir_page_data(stack);
    const WeirState *state = page->state;
    if (!(changes & WEIR_CHANGED_GRAPH) || !state->document)
        return;
    const weir_picture *picture = state->graph ? state->graph->pictures[page->view] : NULL;
    const char *reason = state->document->no_plan;
    if (!state->graph)
        reason = "the run ended before it compiled a graph";
    else if (page->view == WEIR_VIEW_JOB && state->graph->plan)
        reason = "the file holds a plan alone; press 2 to see it";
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

static GtkWidget *page_new(WeirState *state, weir_view view) {
    WeirCanvas *canvas = weir_canvas_new(state, view);
    GtkWidget *stack = gtk_stack_new(), *overlay = gtk_overlay_new();
    graph_page *page = weir_page_data_new(stack, state, sizeof *page, clear, on_state_changed);
    page->view = view;
    page->canvas = canvas;

    page->busy = weir_busy_new();
    gtk_widget_set_valign(page->busy, GTK_ALIGN_START);
    gtk_overlay_set_child(GTK_OVERLAY(overlay), GTK_WIDGET(canvas));
    gtk_overlay_add_overlay(GTK_OVERLAY(overlay), tools_new(page));
    gtk_overlay_add_overlay(GTK_OVERLAY(overlay), page->busy);
    page->minimap = weir_minimap_new(state, canvas);
    gtk_overlay_add_overlay(GTK_OVERLAY(overlay), page->minimap);
    GtkWidget *graph = weir_box_new(GTK_ORIENTATION_VERTICAL, 0, "");
    weir_append(graph, weir_lens_bar_new(state, view));
    weir_append(graph, overlay);
    gtk_stack_add_named(GTK_STACK(stack), graph, "graph");

    page->reason = weir_paragraph_new("", "");
    g_object_set(page->reason, "xalign", 0.5, "justify", GTK_JUSTIFY_CENTER, NULL);
    GtkWidget *none =
        g_object_new(ADW_TYPE_STATUS_PAGE, "icon-name",
                     view == WEIR_VIEW_JOB ? "weir-job-symbolic" : "weir-plan-symbolic", "title",
                     view == WEIR_VIEW_JOB ? "No Job" : "No Plan", "child", page->reason, NULL);
    gtk_stack_add_named(GTK_STACK(stack), weir_styled(none, "view"), "none");

    g_signal_connect_object(canvas, "changed", G_CALLBACK(on_canvas_changed), stack,
                            G_CONNECT_SWAPPED);
    return stack;
}

static GtkWidget *job_page_new(WeirState *state) {
    return page_new(state, WEIR_VIEW_JOB);
}

static GtkWidget *plan_page_new(WeirState *state) {
    return page_new(state, WEIR_VIEW_PLAN);
}

WeirCanvas *weir_graph_page_canvas(GtkWidget *page) {
    return ((graph_page *)weir_page_data(page))->canvas;
}

static void take_focus(GtkWidget *page) {
    gtk_widget_grab_focus(GTK_WIDGET(weir_graph_page_canvas(page)));
}

static void zoom(GtkWidget *page, double factor) {
    if (factor > 0)
        weir_canvas_zoom_by(weir_graph_page_canvas(page), factor);
    else
        weir_canvas_zoom_to(weir_graph_page_canvas(page), 1);
}

static void fit(GtkWidget *page) {
    weir_canvas_fit(weir_graph_page_canvas(page));
}

static void pan(GtkWidget *page, weir_point pixels) {
    weir_canvas_pan(weir_graph_page_canvas(page), pixels);
}

static void walk(GtkWidget *page, weir_point direction) {
    graph_page *self = weir_page_data(page);
    const weir_drawing *drawing = weir_canvas_drawing(self->canvas);
    weir_id next =
        drawing ? weir_drawing_neighbour(drawing, weir_canvas_selected_box(self->canvas), direction)
                : WEIR_NONE;
    if (next != WEIR_NONE)
        weir_state_go_to(self->state, self->view, (weir_pick){next, WEIR_NONE});
}

static void toggle(GtkWidget *page) {
    graph_page *self = weir_page_data(page);
    weir_id item = weir_canvas_selected_box(self->canvas);
    if (item != WEIR_NONE)
        weir_state_set_open(self->state, item, !weir_state_picture(self->state)->open[item]);
}

static weir_error *render(const weir_still *still, weir_text *bytes) {
    return weir_export_render(still->subject, still->path, bytes);
}

static weir_error *take_still(GtkWidget *page, weir_still *still) {
    graph_page *self = weir_page_data(page);
    weir_drawing *drawing = weir_canvas_drawing(self->canvas);
    weir_overlay *overlay = NULL;
    if (!drawing)
        return weir_fail(WEIR_INVALID, "there is no picture to export");
    weir_still_hold_drawing(still, drawing);
    WEIR_ALLOC(&still->arena, overlay, 1);
    WEIR_TRY(weir_overlay_copy(&still->arena, &weir_state_picture(self->state)->overlay, overlay));
    overlay->finding = overlay->finding ? still->style.finding : NULL;
    weir_export_params params = {drawing, overlay, still->style.palette,
                                 self->state->graph->job->name};
    still->render = render;
    return weir_still_copy(still, &params, sizeof params);
}

static bool is_busy(GtkWidget *page) {
    return weir_canvas_is_busy(weir_graph_page_canvas(page));
}

const weir_page_class weir_job_page = {WEIR_PAGE("job", "Job"), WEIR_PAGE_MOVES,
                                       .create = job_page_new, .applies = weir_has_graph};
const weir_page_class weir_plan_page = {WEIR_PAGE("plan", "Plan"), WEIR_PAGE_MOVES,
                                        .create = plan_page_new, .applies = weir_has_graph};
