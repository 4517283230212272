#include "viz/timeline/view.h"

#include <glib.h>

#include "viz/ranks/words.h"
#include "viz/timeline/reading.h"

#define MOST_STRETCH 1.9
#define SHORTEST_PIXEL_NS 0.25

enum {
    GUTTER_OF_RANKS = 100,
    GUTTER_OF_STREAMS = 148,
    GUTTER_OF_GRAPHS = 210,
    OVERHANG = 8,
    REVEAL_MARGIN = 40,
    PICK_REACH = 3,
};

weir_rect weir_timeline_plot(const weir_timeline_view *view) {
    const weir_timeline *timeline = view->timeline;
    double gutter = timeline->grid               ? GUTTER_OF_RANKS
                    : timeline->shown_graphs > 1 ? GUTTER_OF_GRAPHS
                                                 : GUTTER_OF_STREAMS;
    return (weir_rect){gutter, WEIR_RULER_HEIGHT, fmax(view->width - gutter, 1),
                       fmax(view->height - WEIR_RULER_HEIGHT - WEIR_LEGEND_HEIGHT, 1)};
}

static double pixel_ns(const weir_timeline_view *view) {
    return (view->to_ns - view->from_ns) / weir_timeline_plot(view).width;
}

double weir_timeline_x(const weir_timeline_view *view, double time_ns) {
    return weir_timeline_plot(view).x + (time_ns - view->from_ns) / pixel_ns(view);
}

double weir_timeline_time(const weir_timeline_view *view, double x) {
    return view->from_ns + (x - weir_timeline_plot(view).x) * pixel_ns(view);
}

static double stretch(const weir_timeline_view *view) {
    return CLAMP(weir_timeline_plot(view).height / view->timeline->height, 1, MOST_STRETCH);
}

double weir_timeline_rows_height(const weir_timeline_view *view) {
    return view->timeline->height * stretch(view);
}

weir_rect weir_timeline_row_area(const weir_timeline_view *view, weir_id row) {
    const weir_row *record = &view->timeline->rows.at[row];
    weir_rect area = weir_timeline_plot(view);
    double top = area.y - round(view->scroll), by = stretch(view);
    area.y = top + round(record->y * by);
    area.height = top + round((record->y + record->height) * by) - area.y;
    return area;
}

weir_id weir_timeline_row_at(const weir_timeline_view *view, double y) {
    weir_id low = 0, high = view->timeline->rows.count;
    while (low < high) {
        weir_id middle = low + (high - low) / 2;
        if (weir_rect_bottom(weir_timeline_row_area(view, middle)) <= y)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

weir_rect weir_timeline_span_area(const weir_timeline_view *view, weir_id row,
                                  const weir_span *span) {
    weir_rect area = weir_timeline_row_area(view, row);
    double low = area.x - OVERHANG, high = weir_rect_right(area) + OVERHANG;
    double left = weir_clamp(weir_timeline_x(view, (double)span->start_ns), low, high);
    double right = weir_clamp(weir_timeline_x(view, (double)span->end_ns), low, high);
    return (weir_rect){round(left), area.y + 1, fmax(round(right) - round(left), 1),
                       area.height - 2};
}

static void settle(weir_timeline_view *view) {
    weir_period whole = weir_timeline_whole(view->timeline);
    weir_rect plot = weir_timeline_plot(view);
    // Far into a long run, a double no longer holds single nanoseconds.
    double shortest = fmax(SHORTEST_PIXEL_NS, (double)whole.to_ns * 1e-14) * plot.width;
    double length = fmin(fmax(view->to_ns - view->from_ns, shortest),
                         (double)whole.to_ns - (double)whole.from_ns);
    view->from_ns = weir_clamp(view->from_ns, (double)whole.from_ns, (double)whole.to_ns - length);
    view->to_ns = view->from_ns + length;
    view->scroll = weir_clamp(view->scroll, 0, weir_timeline_rows_height(view) - plot.height);
}

void weir_timeline_show(weir_timeline_view *view, weir_period period) {
    view->from_ns = (double)period.from_ns;
    view->to_ns = (double)period.to_ns;
    settle(view);
}

void weir_timeline_move(weir_timeline_view *view, weir_point by) {
    double shift = by.x * pixel_ns(view);
    view->from_ns += shift;
    view->to_ns += shift;
    view->scroll += by.y;
    settle(view);
}

void weir_timeline_reveal_row(weir_timeline_view *view, weir_id row) {
    if (row < 0 || row >= view->timeline->rows.count)
        return;
    weir_rect plot = weir_timeline_plot(view);
    weir_rect area = weir_rect_grown(weir_timeline_row_area(view, row), REVEAL_MARGIN);
    view->scroll += fmin(area.y - plot.y, fmax(weir_rect_bottom(area) - weir_rect_bottom(plot), 0));
    settle(view);
}

void weir_timeline_reveal_rank(weir_timeline_view *view, int32_t rank) {
    if (rank >= 0 && rank < view->timeline->ranks.count)
        weir_timeline_reveal_row(view, view->timeline->ranks.at[rank].main_row);
}

void weir_timeline_zoom(weir_timeline_view *view, double factor, double x) {
    double held = weir_timeline_time(view, x);
    view->to_ns = view->from_ns + (view->to_ns - view->from_ns) / factor;
    settle(view);
    weir_timeline_move(view, (weir_point){weir_timeline_x(view, held) - x, 0});
}

weir_scene_request weir_timeline_request(const weir_timeline_view *view, double margin) {
    weir_rect plot = weir_timeline_plot(view);
    weir_period whole = weir_timeline_whole(view->timeline);
    double beside = (view->to_ns - view->from_ns) * margin, above = plot.height * margin;
    weir_id end = weir_timeline_row_at(view, weir_rect_bottom(plot) + above);
    return (weir_scene_request){
        .period = {(int64_t)fmax(floor(view->from_ns - beside), (double)whole.from_ns),
                   (int64_t)fmin(ceil(view->to_ns + beside), (double)whole.to_ns)},
        .pixel_ns = pixel_ns(view),
        .first_row = weir_timeline_row_at(view, plot.y - above),
        .end_row = MIN(end + 1, view->timeline->rows.count)};
}

bool weir_scene_suits(const weir_scene *scene, const weir_timeline_view *view) {
    weir_scene_request need = weir_timeline_request(view, 0);
    const weir_scene_request *have = &scene->request;
    return scene->timeline == view->timeline && have->period.from_ns <= need.period.from_ns &&
           have->period.to_ns >= need.period.to_ns && have->first_row <= need.first_row &&
           have->end_row >= need.end_row && fabs(log(have->pixel_ns / need.pixel_ns)) < 0.15;
}

static double distance_to(const weir_timeline_view *view, const weir_span *span, double x) {
    return fmax(0, fmax(weir_timeline_x(view, (double)span->start_ns) - x,
                        x - weir_timeline_x(view, (double)span->end_ns)));
}

// Of equals, the one that is painted last.
static weir_span_pick nearest(const weir_timeline_view *view, const weir_scene *scene, weir_id row,
                              double x, double reach) {
    weir_span_pick best = WEIR_NO_SPAN;
    for (weir_layer layer = 0; layer < WEIR_LAYER_COUNT; layer++)
        WEIR_EACH (const weir_span, span, scene->rows[row].layers[layer]) {
            double distance = distance_to(view, span, x);
            if (distance <= reach) {
                best = (weir_span_pick){row, *span};
                reach = distance;
            }
        }
    return best;
}

weir_span_pick weir_timeline_pick(const weir_timeline_view *view, const weir_scene *scene,
                                  weir_point at) {
    weir_id row = weir_timeline_row_at(view, at.y);
    if (!scene || !weir_rect_holds(weir_timeline_plot(view), at) ||
        row >= view->timeline->rows.count || at.y < weir_timeline_row_area(view, row).y)
        return WEIR_NO_SPAN;
    return nearest(view, scene, row, at.x, PICK_REACH);
}

weir_span_pick weir_timeline_find_firing(const weir_timeline *timeline, int32_t graph, int64_t step,
                                         const weir_replay_event *firing) {
    if (graph >= timeline->graphs.count || !timeline->graphs.at[graph].plan)
        return WEIR_NO_SPAN;
    return (weir_span_pick){weir_row_of_task(timeline, graph, firing->task),
                            weir_span_of_firing(graph, step, firing)};
}

weir_span_pick weir_timeline_find_collective(const weir_timeline *timeline, int32_t rank,
                                             const char *group, int64_t sequence) {
    const weir_grid *grid = timeline->grid;
    weir_id column = weir_find_column(grid, group, sequence, rank);
    if (column == WEIR_NONE || rank < 0 || rank >= grid->table.ranks.count)
        return WEIR_NO_SPAN;
    const weir_collective *row = weir_grid_cell_at(grid, rank, column).row;
    if (!row || row->entered_ns < 0)
        return WEIR_NO_SPAN;
    return (weir_span_pick){timeline->ranks.at[rank].main_row,
                            weir_span_of_collective(grid, (weir_id)(row - grid->table.rows.at))};
}

static weir_span_pick along_row(const weir_scene *scene, weir_span_pick from, int way) {
    weir_span_pick best = WEIR_NO_SPAN;
    int64_t least = INT64_MAX;
    for (weir_layer layer = WEIR_LAYER_WORK; layer < WEIR_LAYER_COUNT; layer++)
        WEIR_EACH (const weir_span, span, scene->rows[from.row].layers[layer]) {
            int64_t ahead = (span->start_ns - from.span.start_ns) * way;
            if (ahead > 0 && ahead < least) {
                best = (weir_span_pick){from.row, *span};
                least = ahead;
            }
        }
    return best;
}

weir_span_pick weir_timeline_neighbour(const weir_timeline_view *view, const weir_scene *scene,
                                       weir_span_pick from, weir_point direction) {
    weir_rect plot = weir_timeline_plot(view);
    if (!scene)
        return WEIR_NO_SPAN;
    if (from.row != WEIR_NONE && direction.x != 0)
        return along_row(scene, from, direction.x > 0 ? 1 : -1);
    int way = from.row != WEIR_NONE && direction.y < 0 ? -1 : 1;
    weir_id row = from.row == WEIR_NONE ? weir_timeline_row_at(view, plot.y) : from.row + way;
    double x = weir_rect_centre(from.row == WEIR_NONE
                                    ? plot
                                    : weir_timeline_span_area(view, from.row, &from.span))
                   .x;
    for (; row >= 0 && row < view->timeline->rows.count; row += way) {
        weir_span_pick found = nearest(view, scene, row, x, plot.width);
        if (found.row != WEIR_NONE && found.span.kind != WEIR_SPAN_MEMORY)
            return found;
    }
    return WEIR_NO_SPAN;
}
