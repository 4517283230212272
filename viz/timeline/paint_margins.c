// The ruler, the names of the rows and the legend.
#include <glib.h>
#include <inttypes.h>

#include "analysis/step.h"
#include "viz/timeline/parts.h"

enum {
    TICK_PIXELS = 96,
    LINE = WEIR_RULER_HEIGHT / 2,
    PADDING = 12,
    RANK_WIDTH = 66,
    SAMPLE_WIDTH = 18,
};

// With as many digits as tell it from its neighbours.
static weir_label tick_label(const weir_timeline *timeline, double time_ns, double every_ns) {
    static const char *const units[] = {"ns", "us", "ms", "s"};
    if (timeline->estimated)
        return weir_label_printf("%g", time_ns / (double)WEIR_ESTIMATED_FIRING_NS);
    int unit = (int)weir_clamp(floor(log10(fmax(time_ns, every_ns)) / 3), 0, 3);
    double scale = pow(1000, unit);
    return weir_label_printf("%.*f %s", (int)fmax(0, ceil(-log10(every_ns / scale) - 1e-9)),
                             time_ns / scale, units[unit]);
}

static void paint_ticks(const weir_timeline_brush *brush) {
    const weir_timeline_view *view = brush->view;
    double least = fmax(1, (view->to_ns - view->from_ns) * TICK_PIXELS / brush->plot.width);
    double every = pow(10, floor(log10(least)));
    every *= every >= least ? 1 : every * 2 >= least ? 2 : every * 5 >= least ? 5 : 10;
    double first = ceil(fmax(view->from_ns, 0) / every);
    for (int i = 0; i < brush->plot.width && (first + i) * every <= view->to_ns; i++) {
        double time = (first + i) * every, x = round(weir_timeline_x(view, time));
        weir_ink_block(brush->ink, (weir_rect){x, LINE + 4, 1, LINE - 4},
                       weir_ink_wash(brush->ink, brush->palette->wire, 0.6));
        weir_ink_block(brush->ink, (weir_rect){x, brush->plot.y, 1, brush->plot.height},
                       weir_ink_wash(brush->ink, brush->palette->wire, 0.1));
        weir_label label = tick_label(brush->timeline, time, every);
        double width = weir_ink_width(brush->ink, WEIR_FONT_SMALL, label.chars);
        if (x + 5 + width < view->width)
            weir_ink_text(brush->ink, (weir_lettering){WEIR_FONT_SMALL, brush->palette->dim_text},
                          label.chars, (weir_rect){x + 5, LINE, width + 1, LINE});
    }
}

static void paint_steps(const weir_timeline_brush *brush) {
    const weir_scene *scene = brush->scene;
    for (int32_t i = 0; scene && i < scene->steps.count; i++) {
        const weir_step_mark *mark = &scene->steps.at[i];
        double x = round(weir_timeline_x(brush->view, (double)mark->time_ns));
        double next = i + 1 < scene->steps.count
                          ? weir_timeline_x(brush->view, (double)mark[1].time_ns)
                          : INFINITY;
        if (x >= brush->plot.x && x <= brush->view->width) {
            weir_colour colour = weir_ink_wash(brush->ink, brush->palette->wire, 0.55);
            weir_ink_block(brush->ink, (weir_rect){x, 4, 1, LINE - 4}, colour);
            weir_ink_block(brush->ink, (weir_rect){x, brush->plot.y, 1, brush->plot.height},
                           colour);
        }
        x = fmax(x, brush->plot.x) + 5;
        const char *name = brush->timeline->graphs.count > 1
                               ? brush->timeline->graphs.at[mark->graph].plan->job->name
                               : "Step";
        weir_label label = weir_label_printf("%s %" PRId64, name, mark->step);
        double room = fmin(next, brush->view->width) - x - 3;
        if (weir_ink_width(brush->ink, WEIR_FONT_TITLE, label.chars) > room)
            label = weir_label_printf("%" PRId64, mark->step);
        if (weir_ink_width(brush->ink, WEIR_FONT_TITLE, label.chars) <= room)
            weir_ink_text(brush->ink, (weir_lettering){WEIR_FONT_TITLE, brush->palette->text},
                          label.chars, (weir_rect){x, 2, room, LINE});
    }
}

void weir_paint_ruler(const weir_timeline_brush *brush) {
    paint_ticks(brush);
    paint_steps(brush);
    weir_ink_block(brush->ink, (weir_rect){0, brush->plot.y - 1, brush->view->width, 1},
                   weir_ink_wash(brush->ink, brush->palette->wire, 0.35));
    if (brush->timeline->estimated)
        weir_ink_text(brush->ink, (weir_lettering){WEIR_FONT_SMALL, brush->palette->dim_text},
                      "in forward firings",
                      (weir_rect){PADDING, LINE, brush->plot.x - PADDING, LINE});
}

static void paint_rank_name(const weir_timeline_brush *brush, int32_t rank, weir_rect area) {
    const weir_palette *palette = brush->palette;
    const weir_finding *finding = brush->painting->finding;
    bool blamed = finding && weir_ids_find(&finding->culprit_ranks, rank) != WEIR_NONE;
    weir_colour colour =
        blamed ? finding->warning ? palette->states[WEIR_STATE_BLOCKED] : palette->alarm
        : rank == brush->painting->rank ? palette->accent
                                        : palette->text;
    weir_label name = weir_label_printf(rank < 1000 ? "Rank %d" : "%d", rank);
    double width = weir_ink_text(brush->ink, (weir_lettering){WEIR_FONT_TITLE, colour}, name.chars,
                                 (weir_rect){PADDING, area.y, RANK_WIDTH, area.height});
    if (blamed)
        weir_ink_badge(brush->ink, (weir_point){PADDING + width + 13, weir_rect_centre(area).y},
                       colour, "!");
}

void weir_paint_row_names(const weir_timeline_brush *brush) {
    const weir_timeline *timeline = brush->timeline;
    for (weir_id id = brush->first_row; id < brush->end_row; id++) {
        const weir_row *row = &timeline->rows.at[id];
        weir_rect area = weir_timeline_row_area(brush->view, id);
        bool first = timeline->ranks.at[row->rank].first_row == id;
        if (first && id > 0) {
            double above = weir_rect_bottom(weir_timeline_row_area(brush->view, id - 1));
            weir_ink_block(brush->ink, (weir_rect){0, (above + area.y) / 2, brush->view->width, 1},
                           weir_ink_wash(brush->ink, brush->palette->wire, 0.25));
        }
        if (first || id == brush->first_row)
            paint_rank_name(brush, row->rank, area);
        weir_ink_text(brush->ink,
                      (weir_lettering){WEIR_FONT_SMALL, brush->palette->dim_text, WEIR_ALIGN_RIGHT},
                      row->title,
                      (weir_rect){PADDING + RANK_WIDTH, area.y,
                                  brush->plot.x - PADDING - RANK_WIDTH - 8, area.height});
    }
}

typedef struct {
    const weir_timeline_brush *brush;
    weir_rect room; // that is left
} legend;

// Writes the name, and returns where its sample goes. False if there is no room for it.
static bool add_entry(legend *l, const char *name, weir_rect *sample) {
    const weir_ink *ink = l->brush->ink;
    double width = SAMPLE_WIDTH + 5 + weir_ink_width(ink, WEIR_FONT_SMALL, name);
    if (width > l->room.width)
        return false;
    *sample = (weir_rect){round(l->room.x), l->room.y + 7, SAMPLE_WIDTH, l->room.height - 14};
    weir_ink_text(ink, (weir_lettering){WEIR_FONT_SMALL, ink->palette->dim_text}, name,
                  (weir_rect){l->room.x + SAMPLE_WIDTH + 5, l->room.y, width, l->room.height});
    l->room.x += width + 14;
    l->room.width -= width + 14;
    return true;
}

void weir_paint_legend(const weir_timeline_brush *brush) {
    const weir_ink *ink = brush->ink;
    const weir_palette *palette = brush->palette;
    legend l = {brush,
                {PADDING, weir_rect_bottom(brush->plot), brush->view->width - 2 * PADDING,
                 WEIR_LEGEND_HEIGHT}};
    weir_ink_block(ink, (weir_rect){0, l.room.y, brush->view->width, 1},
                   weir_ink_wash(ink, palette->wire, 0.35));
    if (brush->scene && brush->painting->states_caveat)
        l.room.width -=
            PADDING +
            weir_ink_text(ink, (weir_lettering){WEIR_FONT_SMALL, palette->text, WEIR_ALIGN_RIGHT},
                          weir_scene_caveat(brush->scene).chars, l.room);
    weir_colour plain = palette->looks[WEIR_LOOK_MOVEMENT];
    weir_rect sample;
    if (add_entry(&l, "waiting", &sample))
        weir_paint_waiting(ink, sample, palette->wire);
    if (brush->timeline->unfinished && brush->scene && brush->scene->arrows.count > 0 &&
        add_entry(&l, "unmatched", &sample))
        weir_paint_loose_end(ink,
                             (weir_point){weir_rect_right(sample) - 5, weir_rect_centre(sample).y});
    if (brush->scene && brush->scene->skew_ns > 0 && add_entry(&l, "clock error", &sample))
        weir_paint_whisker(ink, weir_rect_centre(sample), sample.width / 2, palette->dim_text);
    if (!brush->timeline->grid && !brush->painting->hides_critical_path &&
        add_entry(&l, "critical path", &sample))
        weir_ink_block(ink, (weir_rect){sample.x, sample.y + 6, sample.width, 2}, palette->text);
    for (weir_pass pass = 0;
         brush->timeline->has_pass[WEIR_PASS_BACKWARD] && pass < WEIR_PASS_COUNT; pass++)
        if (brush->timeline->has_pass[pass] && add_entry(&l, weir_pass_name(pass), &sample))
            weir_paint_work(ink, sample, plain, pass);
    if (brush->timeline->grid && add_entry(&l, "a call, coloured by its group", &sample))
        weir_paint_work(ink, sample, weir_ink_hue(ink, 0), WEIR_PASS_FORWARD);
    if (!brush->timeline->grid && !brush->timeline->estimated && brush->timeline->ranks.count > 1 &&
        add_entry(&l, "transfer", &sample))
        weir_paint_meeting(ink, sample, plain);
    if (add_entry(&l, "too short to draw", &sample))
        weir_paint_crowd(ink, sample, plain);
}
