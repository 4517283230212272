// Above a graph: what it is coloured by and narrowed to, with the key to those colours.
#include <inttypes.h>

#include "gui/commands.h"
#include "gui/panes.h"
#include "gui/widgets.h"
#include "viz/paint.h"
#include "viz/pen.h"

enum {
    RAMP_WIDTH = 44,
    RAMP_HEIGHT = 10,
};

static const char *const lens_names[WEIR_LENS_COUNT + 1] = {
    [WEIR_LENS_KIND] = "Kind",     [WEIR_LENS_PLACEMENT] = "Placement",
    [WEIR_LENS_TIME] = "Time",     [WEIR_LENS_WAIT] = "Wait",
    [WEIR_LENS_MEMORY] = "Memory", [WEIR_LENS_NON_FINITE] = "Non-Finite",
};

typedef struct {
    WeirState *state;
    weir_view view;
    GtkWidget *lens, *ramp, *legend, *critical, *ancestors, *breakpoint;
    bool updating;
} lens_bar;

static void draw_ramp(G_GNUC_UNUSED GtkDrawingArea *area, cairo_t *cr, int width, int height,
                      gpointer data) {
    const weir_palette *palette = weir_palette_of(weir_is_dark());
    weir_colour hue = weir_lens_colour(palette, ((lens_bar *)data)->state->lens);
    for (int x = 0; x < width; x += 2) {
        cairo_rectangle(cr, x, (height - RAMP_HEIGHT) / 2.0, 2, RAMP_HEIGHT);
        weir_pen_fill(cr, weir_mix(palette->card, hue, 0.06 + 0.5 * x / width));
    }
}

static weir_label describe_amounts(const lens_bar *self, const weir_picture *picture) {
    const weir_measures *measures = &self->state->measures;
    const weir_plan *plan = self->state->graph->plan;
    if (!plan || measures->absence)
        return weir_label_printf("%s", plan ? measures->absence : "There is no plan");
    if (measures->step < 0)
        return weir_label_printf("Measuring…");
    double total = picture->overlay.lens.amounts[picture->fold.root];
    weir_label step = measures->estimated ? weir_label_printf("a step")
                                          : weir_label_printf("step %" PRId64, measures->step);
    const char *ranks = plan->rank_count > 1 ? ", over all ranks" : "";
    if (measures->kind == WEIR_LENS_NON_FINITE && total == 0)
        return weir_label_printf("All finite in %s", step.chars);
    return weir_label_printf("%s %s %s%s", weir_amount_label(measures->kind, total).chars,
                             measures->kind == WEIR_LENS_MEMORY ? "at the peak of" : "in",
                             step.chars, ranks);
}

static weir_label describe(const lens_bar *self, const weir_picture *picture) {
    const WeirState *state = self->state;
    weir_label text = {{0}};
    if (weir_lens_has_amounts(state->lens))
        text = describe_amounts(self, picture);
    if (state->measures.critical)
        text = weir_label_printf("%s%sCritical path: %s", text.chars, *text.chars ? " · " : "",
                                 state->measures.estimated
                                     ? "estimated"
                                     : weir_duration_label(state->measures.critical_ns).chars);
    if (picture->whole)
        text = weir_label_printf("%s%sAncestors of %s", text.chars, *text.chars ? " · " : "",
                                 picture->diagram.nodes.at[picture->descendant].name);
    return text;
}

static void on_state_changed(GtkWidget *bar, guint changes) {
    lens_bar *self = g_object_get_data(G_OBJECT(bar), "weir-lens-bar");
    const WeirState *state = self->state;
    const weir_picture *picture = state->graph ? state->graph->pictures[self->view] : NULL;
    if (!picture || !(changes & (WEIR_CHANGED_LENS | WEIR_CHANGED_STATUS | WEIR_CHANGED_SELECTION)))
        return;
    self->updating = true;
    gtk_drop_down_set_selected(GTK_DROP_DOWN(self->lens), picture->overlay.lens.kind);
    self->updating = false;
    gtk_widget_set_visible(self->ramp, state->lens != WEIR_LENS_NON_FINITE &&
                                           (state->measures.tasks || state->measures.registers));
    gtk_widget_queue_draw(self->ramp);
    weir_label_show(self->legend, describe(self, picture).chars);
    weir_breakpoint here;
    weir_button_set_on(self->critical, state->shows_critical_path);
    weir_button_set_on(self->ancestors, picture->whole != NULL);
    weir_button_set_on(self->breakpoint, weir_state_breakpoint_here(state, &here) &&
                                             weir_state_has_breakpoint(state, here));
}

static void on_chosen(lens_bar *self) {
    weir_lens_kind lens = gtk_drop_down_get_selected(GTK_DROP_DOWN(self->lens));
    if (self->updating)
        return;
    weir_state_set_lens(self->state, lens, self->state->shows_critical_path);
    if (lens == WEIR_LENS_PLACEMENT && self->view == WEIR_VIEW_PLAN)
        weir_state_remark(self->state,
                          "the job is coloured by placement; here tasks lie in their ranks");
}

GtkWidget *weir_lens_bar_new(WeirState *state, weir_view view) {
    GtkWidget *bar = weir_box_new(GTK_ORIENTATION_HORIZONTAL, 2, "lens-bar view");
    lens_bar *self = g_new(lens_bar, 1);
    *self = (lens_bar){state, view};
    g_object_set_data_full(G_OBJECT(bar), "weir-lens-bar", self, g_free);
    weir_append(bar, weir_styled(gtk_label_new("Colour"), "dim-label detail"));
    self->lens =
        weir_append(bar, weir_name(gtk_drop_down_new_from_strings(lens_names), "Colour By"));
    g_object_set(self->lens, "focus-on-click", FALSE, "tooltip-text", "Colour By ( L )", NULL);
    gtk_widget_set_focus_on_click(gtk_widget_get_first_child(self->lens), FALSE);
    g_signal_connect_swapped(self->lens, "notify::selected", G_CALLBACK(on_chosen), self);
    self->ramp = weir_append(bar, weir_drawing_area_new(NULL));
    g_object_set(self->ramp, "content-width", RAMP_WIDTH, "margin-end", 6, NULL);
    gtk_drawing_area_set_draw_func(GTK_DRAWING_AREA(self->ramp), draw_ramp, self, NULL);
    self->legend = weir_append(bar, weir_line_new("", "dim-label detail numeric"));
    g_object_set(self->legend, "hexpand", TRUE, "ellipsize", PANGO_ELLIPSIZE_END, NULL);
    GtkWidget *why = g_object_new(GTK_TYPE_BUTTON, "label", "Why?", "focus-on-click", FALSE, NULL);
    weir_command_attach(weir_append(bar, weir_styled(why, "flat")), "win.why");
    self->critical =
        weir_append(bar, weir_icon_button_new("weir-path-symbolic", "win.critical-path"));
    self->ancestors =
        weir_append(bar, weir_icon_button_new("weir-ancestors-symbolic", "win.ancestors"));
    self->breakpoint =
        weir_append(bar, weir_icon_button_new("weir-breakpoint-symbolic", "win.breakpoint"));
    weir_follow_state(bar, state, G_CALLBACK(on_state_changed));
    return bar;
}
