// The inspector's sections on a tensor's values: their stats, their history and their plots.
#include <inttypes.h>

#include "gui/sheet.h"
#include "viz/plots.h"

enum {
    HISTORY_HEIGHT = 92,
    HISTOGRAM_HEIGHT = 80,
    TALLEST_HEAT_MAP = 150,
    HEAT_ROW = 14,
    HEAT_KEY = 19,
};

typedef struct plot {
    void (*paint)(const weir_ink *ink, weir_rect area, const struct plot *self);
    int64_t step;
    union {
        weir_history history;
        weir_value_plots values;
    };
} plot;

static weir_rect area_of(GtkWidget *widget) {
    return (weir_rect){0, 0, gtk_widget_get_width(widget), gtk_widget_get_height(widget)};
}

static void draw(GtkDrawingArea *area, cairo_t *cr, G_GNUC_UNUSED int width,
                 G_GNUC_UNUSED int height, gpointer data) {
    const plot *self = data;
    weir_ink ink = {cr, weir_typesetter_create(), weir_palette_of(weir_is_dark())};
    self->paint(&ink, area_of(GTK_WIDGET(area)), self);
    weir_typesetter_destroy(ink.typesetter);
}

static void paint_history(const weir_ink *ink, weir_rect area, const plot *self) {
    weir_plot_history(ink, area, &self->history, self->step);
}

static void paint_histogram(const weir_ink *ink, weir_rect area, const plot *self) {
    weir_plot_histogram(ink, area, &self->values.histogram);
}

static void paint_heat_map(const weir_ink *ink, weir_rect area, const plot *self) {
    weir_plot_heat_map(ink, area, &self->values.heat_map);
}

static GtkWidget *add_plot(weir_sheet *sheet, const char *caption, int height, const plot *what) {
    GtkWidget *box = weir_box_new(GTK_ORIENTATION_VERTICAL, 6, "fact");
    weir_append(box, weir_paragraph_new(caption, "caption dim-label"));
    GtkWidget *area = weir_append(box, weir_drawing_area_new(caption));
    plot *copy = g_memdup2(what, sizeof *what);
    gtk_drawing_area_set_content_height(GTK_DRAWING_AREA(area), height);
    gtk_drawing_area_set_draw_func(GTK_DRAWING_AREA(area), draw, copy, g_free);
    g_object_set_data(G_OBJECT(area), "weir-plot", copy);
    weir_sheet_add(sheet, box);
    return area;
}

static void on_history_clicked(GtkWidget *area, G_GNUC_UNUSED int presses, double x) {
    const plot *self = g_object_get_data(G_OBJECT(area), "weir-plot");
    int64_t step = weir_history_step_at(area_of(area), &self->history, x);
    gtk_widget_activate_action(area, "win.go-to-step", "i", (int)MIN(step, INT32_MAX));
}

static void add_history(weir_sheet *sheet, const weir_history *history) {
    if (history->count < 2)
        return;
    weir_sheet_section(sheet, "History");
    bool flagged = false, varies = history->of_values;
    for (int32_t i = 0; i < history->count; i++) {
        flagged |= history->points[i].flagged;
        varies |= history->points[i].middle != history->points[0].middle;
    }
    weir_label caption =
        history->of_values
            ? weir_label_printf("Mean and range at each step%s", flagged ? "; × is non-finite" : "")
            : weir_label_printf("Elements at each step%s", flagged ? "; × was refused" : "");
    GtkWidget *area = add_plot(sheet, caption.chars, varies ? HISTORY_HEIGHT : HISTORY_HEIGHT / 2,
                               &(plot){paint_history, sheet->step, .history = *history});
    GtkGesture *click = gtk_gesture_click_new();
    g_signal_connect_swapped(click, "released", G_CALLBACK(on_history_clicked), area);
    gtk_widget_add_controller(area, GTK_EVENT_CONTROLLER(click));
    gtk_widget_set_cursor_from_name(area, "pointer");
}

static void add_stats(weir_sheet *sheet, const weir_tensor_facts *facts) {
    const weir_stats *stats = &facts->stats;
    if (weir_stats_non_finite(stats) > 0)
        weir_sheet_add(
            sheet, weir_paragraph_new(weir_label_printf("%" PRId64 " NaN, %" PRId64
                                                        " +inf and %" PRId64 " −inf, of %" PRId64,
                                                        stats->nans, stats->positive_infinities,
                                                        stats->negative_infinities, stats->elements)
                                          .chars,
                                      "detail heading fact error"));
    if (stats->min <= stats->max) {
        weir_sheet_fact(sheet, "Range", "%.4g to %.4g", stats->min, stats->max);
        weir_sheet_fact(sheet, "Mean", "%.4g", weir_stats_mean(stats));
        weir_sheet_fact(sheet, "Zeros", "%.1f%%",
                        100 * (double)stats->zeros / (double)MAX(stats->elements, 1));
    }
    if (facts->pieces > 1)
        weir_sheet_fact(sheet, "Over", "%d pieces", facts->pieces);
}

static void on_fetch_clicked(GtkButton *button, weir_evidence *evidence) {
    gtk_widget_set_sensitive(GTK_WIDGET(button), FALSE);
    gtk_button_set_label(button, "Running the Step Again…");
    weir_evidence_fetch(evidence);
}

static void add_plots(weir_sheet *sheet, const weir_value_plots *plots) {
    const weir_heat_map *map = &plots->heat_map;
    if (map->rows * map->columns > 1) {
        add_plot(sheet, "Histogram", HISTOGRAM_HEIGHT, &(plot){paint_histogram, .values = *plots});
        add_plot(sheet, weir_label_printf("Heat map of %s", map->slice.chars).chars,
                 MIN(map->rows * HEAT_ROW, TALLEST_HEAT_MAP) + HEAT_KEY,
                 &(plot){paint_heat_map, .values = *plots});
    }
    weir_sheet_note(sheet, plots->note);
}

void weir_sheet_values(weir_sheet *sheet) {
    weir_evidence *evidence = sheet->evidence;
    const weir_document *document = sheet->state->document;
    const weir_tensor_facts *facts = evidence->facts;
    weir_sheet_section(sheet, "Values");
    if (facts && facts->pieces > 0)
        add_stats(sheet, facts);
    if (evidence->plots) {
        add_plots(sheet, evidence->plots);
    } else if (evidence->trouble) {
        weir_sheet_note(sheet, evidence->trouble);
    } else if (evidence->fetching) {
        weir_sheet_note(sheet, "running the step again…");
    } else if (facts && document->has_values) {
        GtkWidget *button = gtk_button_new_with_label("Work Out the Values");
        g_signal_connect(button, "clicked", G_CALLBACK(on_fetch_clicked), evidence);
        weir_sheet_add(sheet, weir_styled(button, "inset"));
    } else if (facts && sheet->state->view == WEIR_VIEW_JOB) {
        weir_sheet_note(sheet, document->has_stats
                                   ? "for a histogram and a heat map, record with --record values"
                                   : "to see them, record with --record stats or values");
    }
    if (facts)
        add_history(sheet, &facts->history);
}
