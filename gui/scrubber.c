// The whole run on one line, with its steps below it, and its findings and gaps above.
#include <inttypes.h>

#include "gui/panes.h"
#include "gui/widgets.h"
#include "viz/ink.h"

enum {
    HEIGHT = 42,
    LEAST_TICK_GAP = 7,
    LEAST_LABEL_GAP = 56,
    MOST_MARKS = 200,
};

typedef struct {
    WeirState *state;
    GtkWidget *marks;
    GtkRange *range; // its value is the step, plus the share of it that has happened
    weir_typesetter *typesetter;
} scrubber;

static gboolean on_scrubbed(scrubber *self, G_GNUC_UNUSED GtkScrollType how, double value) {
    weir_replay *replay = weir_state_replay(self->state);
    if (!replay)
        return TRUE;
    double step = weir_clamp(floor(value), (double)weir_replay_first_step(replay),
                             (double)(weir_replay_steps(replay) - 1));
    weir_state_seek_moment(
        self->state, (weir_moment){(int64_t)step, .kind = WEIR_AFTER_SHARE, .share = value - step},
        0);
    return TRUE;
}

typedef struct {
    weir_ink ink;
    weir_rect trough;
    int64_t first, end;
} ruler;

static double x_of(const ruler *r, double step) {
    double share = (step - (double)r->first) / (double)(r->end - r->first);
    return round(r->trough.x + r->trough.width * weir_clamp(share, 0, 1));
}

// The least of 1, 5, 10, 50 and so on that leaves this many pixels between its multiples.
static int64_t stride_for(const ruler *r, double pixels) {
    int64_t stride = 1;
    double least = pixels * (double)(r->end - r->first) / fmax(r->trough.width, 1);
    for (int i = 0; (double)stride < least && stride < INT64_MAX / 16; i++)
        stride *= i % 2 ? 2 : 5;
    return stride;
}

static void paint_steps(const ruler *r) {
    int64_t ticks = stride_for(r, LEAST_TICK_GAP), labels = stride_for(r, LEAST_LABEL_GAP);
    double y = weir_rect_bottom(r->trough) + 3;
    for (int64_t i = (r->first - 1) / ticks + (r->first > 0); i <= r->end / ticks; i++) {
        int64_t step = MAX(i, 0) * ticks;
        double x = x_of(r, (double)step);
        bool labelled = step % labels == 0 && step < r->end;
        weir_ink_block(&r->ink, (weir_rect){x, y, 1, labelled ? 13 : 4}, r->ink.palette->wire);
        if (labelled)
            weir_ink_text(&r->ink, (weir_lettering){WEIR_FONT_SMALL, r->ink.palette->dim_text},
                          weir_label_printf("%" PRId64, step).chars,
                          (weir_rect){x + 3, y + 3, LEAST_LABEL_GAP - 6, 13});
    }
}

// A fault is a diamond and a doubt a hollow one; a gap is a hatched stretch.
static void paint_marks(const ruler *r, const WeirState *state) {
    const weir_document *document = state->document;
    const weir_palette *palette = r->ink.palette;
    double y = r->trough.y - 13;
    for (int32_t i = 0; i < MIN(document->contents->gaps.count, MOST_MARKS); i++) {
        const weir_trace_gap *gap = &document->contents->gaps.at[i];
        double x = x_of(r, (double)gap->step);
        if (gap->graph == state->graph_index)
            weir_ink_hatch(&r->ink,
                           (weir_rect){x, y + 1, fmax(x_of(r, (double)gap->step + 1) - x, 14), 9},
                           palette->states[WEIR_STATE_BLOCKED]);
    }
    for (int32_t i = MIN(document->findings.count, MOST_MARKS) - 1; i >= 0; i--) {
        const weir_finding *finding = &document->findings.at[i];
        if (weir_finding_graph(document->contents, finding) != state->graph_index ||
            (finding->warning && finding->step < 0))
            continue;
        double x = x_of(r, (double)weir_finding_moment(finding) + 1);
        weir_pen_chamfered(r->ink.cr, (weir_rect){x - 4.5, y - 4.5, 9, 9}, 4.5);
        if (finding->warning)
            weir_pen_stroke(r->ink.cr, palette->states[WEIR_STATE_BLOCKED], 1.5, WEIR_SOLID);
        else
            weir_pen_fill(r->ink.cr, palette->alarm);
    }
}

static void draw(G_GNUC_UNUSED GtkDrawingArea *area, cairo_t *cr, G_GNUC_UNUSED int width,
                 G_GNUC_UNUSED int height, gpointer data) {
    const scrubber *self = data;
    const weir_replay *replay = weir_state_replay(self->state);
    GdkRectangle trough;
    graphene_point_t at;
    gtk_range_get_range_rect(self->range, &trough);
    if (!replay ||
        !gtk_widget_compute_point(GTK_WIDGET(self->range), self->marks,
                                  &GRAPHENE_POINT_INIT((float)trough.x, (float)trough.y), &at))
        return;
    ruler r = {{cr, self->typesetter, weir_palette_of(weir_is_dark())},
               {at.x, at.y, trough.width, trough.height},
               weir_replay_first_step(replay),
               weir_replay_steps(replay)};
    paint_steps(&r);
    paint_marks(&r, self->state);
}

static void on_state_changed(GtkWidget *widget, guint changes) {
    scrubber *self = g_object_get_data(G_OBJECT(widget), "weir-scrubber");
    const weir_replay *replay = weir_state_replay(self->state);
    if (!replay || !(changes & WEIR_CHANGED_CURSOR))
        return;
    if (changes & (WEIR_CHANGED_GRAPH | WEIR_CHANGED_RECORDING)) {
        gtk_range_set_range(self->range, (double)weir_replay_first_step(replay),
                            (double)weir_replay_steps(replay));
        gtk_range_set_increments(self->range, 0.1, 1);
        gtk_widget_queue_draw(self->marks);
    }
    weir_replay_position at = weir_replay_where(replay);
    gtk_range_set_value(
        self->range, (double)at.step + (at.event_count ? (double)at.applied / at.event_count : 1));
}

static void free_scrubber(gpointer data) {
    weir_typesetter_destroy(((scrubber *)data)->typesetter);
    g_free(data);
}

GtkWidget *weir_scrubber_new(WeirState *state) {
    scrubber *self = g_new(scrubber, 1);
    *self = (scrubber){state, weir_drawing_area_new(NULL),
                       g_object_new(GTK_TYPE_SCALE, "valign", GTK_ALIGN_CENTER, "focus-on-click",
                                    FALSE, "round-digits", -1, NULL),
                       weir_typesetter_create()};
    g_object_set(self->marks, "content-height", HEIGHT, "content-width", 120, NULL);
    gtk_drawing_area_set_draw_func(GTK_DRAWING_AREA(self->marks), draw, self, NULL);
    g_signal_connect_swapped(self->range, "change-value", G_CALLBACK(on_scrubbed), self);
    GtkWidget *widget = g_object_new(GTK_TYPE_OVERLAY, "child", self->marks, "hexpand", TRUE, NULL);
    gtk_overlay_add_overlay(GTK_OVERLAY(widget),
                            weir_name(GTK_WIDGET(self->range), "Position in the run"));
    g_object_set_data_full(G_OBJECT(widget), "weir-scrubber", self, free_scrubber);
    weir_follow_state(widget, state, G_CALLBACK(on_state_changed));
    return widget;
}
