#include "gui/page.h"
#include "gui/panes.h"
#include "gui/sheet.h"

enum {
    // Rebuilding is put off this long while the cursor moves, so that stepping stays quick.
    CURSOR_DELAY_MS = 80,
};

typedef struct {
    WeirState *state;
    GtkWidget *const *pages;
    GtkWidget *scroller, *holder;
    guint builder;
} inspector;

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
                        .page = weir_box_new(GTK_ORIENTATION_VERTICAL, 0, "sheet"),
                        .keys = gtk_size_group_new(GTK_SIZE_GROUP_HORIZONTAL)};
    const weir_page_class *page = weir_pages[self->state->page];
    bool described = self->state->document && page && page->describe &&
                     page->describe(self->pages[self->state->page], &sheet);
    if (!described && graph)
        describe_selection(&sheet);
    else if (!described)
        weir_append(sheet.page, weir_paragraph_new("Select something to inspect it", "dim-label"));
    weir_sheet_finish(&sheet);
    adw_bin_set_child(ADW_BIN(self->holder), sheet.page);
    g_object_unref(sheet.keys);
    weir_arena_free(&sheet.arena);
    return G_SOURCE_REMOVE;
}

static void on_state_changed(GtkWidget *scroller, guint changes) {
    inspector *self = g_object_get_data(G_OBJECT(scroller), "weir-inspector");
    if (changes & WEIR_CHANGED_SELECTION) {
        gtk_adjustment_set_value(gtk_scrolled_window_get_vadjustment(GTK_SCROLLED_WINDOW(scroller)),
                                 0);
        g_clear_handle_id(&self->builder, g_source_remove);
        self->builder = g_idle_add_full(G_PRIORITY_HIGH_IDLE, build, self, NULL);
    } else if ((changes & WEIR_CHANGED_CURSOR) && !self->builder) {
        self->builder = g_timeout_add(CURSOR_DELAY_MS, build, self);
    }
}

static void free_inspector(gpointer data) {
    inspector *self = data;
    g_clear_handle_id(&self->builder, g_source_remove);
    g_free(self);
}

GtkWidget *weir_inspector_new(WeirState *state, GtkWidget *const *pages) {
    inspector *self = g_new0(inspector, 1);
    self->state = state;
    self->pages = pages;
    self->holder = adw_bin_new();
    self->scroller = g_object_new(GTK_TYPE_SCROLLED_WINDOW, "hscrollbar-policy", GTK_POLICY_NEVER,
                                  "child", self->holder, "hexpand", FALSE, NULL);
    g_object_set_data_full(G_OBJECT(self->scroller), "weir-inspector", self, free_inspector);
    weir_follow_state(self->scroller, state, G_CALLBACK(on_state_changed));
    return self->scroller;
}
