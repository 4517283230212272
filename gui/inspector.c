#include "gui/page.h"
#include "gui/panes.h"

enum {
    // Rebuilding waits until the cursor has rested this long, so that stepping stays quick; and as
    // long for a new selection's facts, so that they seldom come after the rest.
    DELAY_MS = 80,
    PLAYING_DELAY_MS = 500,
};

typedef struct {
    WeirState *state;
    GtkWidget *const *pages;
    GtkWidget *scroller, *page;
    GtkSizeGroup *keys;
    guint builder;
    weir_evidence evidence;
    weir_sources sources;
} inspector;

static inspector *inspector_of(GtkWidget *widget) {
    return g_object_get_data(G_OBJECT(widget), "weir-inspector");
}

static void describe_selection(weir_sheet *sheet) {
    const WeirState *state = sheet->state;
    const weir_picture *picture = weir_state_picture(state);
    weir_pick pick = picture ? state->selection[state->view] : WEIR_NO_PICK;
    bool in_plan = state->view == WEIR_VIEW_PLAN;
    if (pick.wire != WEIR_NONE)
        (in_plan ? weir_sheet_of_register : weir_sheet_of_value)(sheet, pick.wire);
    else if (pick.item == WEIR_NONE)
        weir_sheet_of_graph(sheet);
    else if (pick.item >= picture->diagram.nodes.count)
        weir_sheet_of_group(sheet, pick.item);
    else
        (in_plan ? weir_sheet_of_task : weir_sheet_of_op)(sheet, pick.item);
}

static gboolean build(gpointer data) {
    inspector *self = data;
    const weir_document_graph *graph = self->state->graph;
    self->builder = 0;
    weir_replay *replay = weir_state_replay(self->state);
    weir_sheet sheet = {.state = self->state,
                        .job = graph ? graph->job : NULL,
                        .plan = graph ? graph->plan : NULL,
                        .replay = replay,
                        .step = replay ? weir_replay_where(replay).step : 0,
                        .evidence = &self->evidence,
                        .sources = &self->sources,
                        .page = g_object_ref_sink(weir_box_new(GTK_ORIENTATION_VERTICAL, 0, "")),
                        .keys = self->keys};
    const weir_page_class *page = weir_pages[self->state->page];
    bool described = self->state->document && page && page->describe &&
                     page->describe(self->pages[self->state->page], &sheet);
    if (!described && graph)
        describe_selection(&sheet);
    else if (!described)
        weir_append(sheet.page, weir_paragraph_new("Select something to inspect it", "dim-label"));
    weir_sheet_finish(&sheet);
    weir_sheet_merge(self->page, sheet.page);
    g_object_unref(sheet.page);
    weir_arena_free(&sheet.arena);
    return G_SOURCE_REMOVE;
}

static gboolean build_at_rest(gpointer data) {
    return ((inspector *)data)->state->travelling ? G_SOURCE_CONTINUE : build(data);
}

static void build_soon(void *data) {
    inspector *self = data;
    g_clear_handle_id(&self->builder, g_source_remove);
    self->builder = g_idle_add_full(G_PRIORITY_HIGH_IDLE, build, self, NULL);
}

static void on_state_changed(GtkWidget *scroller, guint changes) {
    inspector *self = inspector_of(scroller);
    weir_evidence_update(&self->evidence, changes);
    bool selected = changes & WEIR_CHANGED_SELECTION;
    if (selected)
        gtk_adjustment_set_value(gtk_scrolled_window_get_vadjustment(GTK_SCROLLED_WINDOW(scroller)),
                                 0);
    guint reasons =
        WEIR_CHANGED_SELECTION | WEIR_CHANGED_CURSOR | WEIR_CHANGED_LENS | WEIR_CHANGED_STATUS;
    if ((changes & WEIR_CHANGED_GRAPH) || (selected && !self->evidence.reading)) {
        build_soon(self);
    } else if ((changes & reasons) && !(self->builder && self->state->player)) {
        g_clear_handle_id(&self->builder, g_source_remove);
        self->builder =
            g_timeout_add(self->state->player ? PLAYING_DELAY_MS : DELAY_MS, build_at_rest, self);
    }
}

static void on_destroy(GtkWidget *scroller) {
    inspector *self = inspector_of(scroller);
    g_signal_handlers_disconnect_by_data(self->state, scroller);
    g_clear_handle_id(&self->builder, g_source_remove);
    weir_evidence_clear(&self->evidence);
    g_clear_object(&self->keys);
    weir_sources_free(&self->sources);
}

weir_sources *weir_inspector_sources(GtkWidget *widget) {
    return &inspector_of(widget)->sources;
}

GtkWidget *weir_inspector_new(WeirState *state, GtkWidget *const *pages) {
    inspector *self = g_new(inspector, 1);
    *self = (inspector){state, pages, .evidence = {state, build_soon, self},
                        .sources = {state, build_soon, self}};
    self->page = weir_box_new(GTK_ORIENTATION_VERTICAL, 0, "sheet");
    self->keys = gtk_size_group_new(GTK_SIZE_GROUP_HORIZONTAL);
    self->scroller = g_object_new(GTK_TYPE_SCROLLED_WINDOW, "hscrollbar-policy", GTK_POLICY_NEVER,
                                  "child", self->page, "hexpand", FALSE, NULL);
    weir_name(self->scroller, "Inspector");
    g_object_set_data_full(G_OBJECT(self->scroller), "weir-inspector", self, g_free);
    g_signal_connect(self->scroller, "destroy", G_CALLBACK(on_destroy), NULL);
    weir_follow_state(self->scroller, state, G_CALLBACK(on_state_changed));
    return self->scroller;
}
