// Where a timeline's spans are in a rectangle of pixels, and the painter that draws them there.
#ifndef WEIR_VIZ_TIMELINE_VIEW_H
#define WEIR_VIZ_TIMELINE_VIEW_H

#include "viz/ink.h"
#include "viz/timeline/scene.h"

enum {
    WEIR_RULER_HEIGHT = 42,
    WEIR_LEGEND_HEIGHT = 28,
};

// The names of the rows are on the left, the ruler is above and the legend is below.
typedef struct {
    const weir_timeline *timeline;
    double width, height;
    double from_ns, to_ns; // across the rows
    double scroll;         // how many pixels of the rows are hidden above
} weir_timeline_view;

// Where the rows are.
weir_rect weir_timeline_plot(const weir_timeline_view *view);
double weir_timeline_x(const weir_timeline_view *view, double time_ns);
double weir_timeline_time(const weir_timeline_view *view, double x);
// Rows grow to fill some of the room that there is to spare.
weir_rect weir_timeline_row_area(const weir_timeline_view *view, weir_id row);
double weir_timeline_rows_height(const weir_timeline_view *view);
// The first row that ends below `y`, or else the count of rows.
weir_id weir_timeline_row_at(const weir_timeline_view *view, double y);
// It ends just beyond the plot, however long the span is.
weir_rect weir_timeline_span_area(const weir_timeline_view *view, weir_id row,
                                  const weir_span *span);

// These keep the view on the run.
void weir_timeline_show(weir_timeline_view *view, weir_period period);
void weir_timeline_move(weir_timeline_view *view, weir_point by);
// Scrolls as little as it takes. A rank or a row that is not there is ignored.
void weir_timeline_reveal_row(weir_timeline_view *view, weir_id row);
void weir_timeline_reveal_rank(weir_timeline_view *view, int32_t rank);
// The time at `x` stays there.
void weir_timeline_zoom(weir_timeline_view *view, double factor, double x);

// For what is in sight, and `margin` times as much on each side.
weir_scene_request weir_timeline_request(const weir_timeline_view *view, double margin);
// Whether the scene has all that is in sight, at about this zoom.
bool weir_scene_suits(const weir_scene *scene, const weir_timeline_view *view);

typedef struct {
    weir_id row; // WEIR_NONE for nothing
    weir_span span;
} weir_span_pick;

#define WEIR_NO_SPAN ((weir_span_pick){.row = WEIR_NONE})

weir_span_pick weir_timeline_pick(const weir_timeline_view *view, const weir_scene *scene,
                                  weir_point at);
// Where a firing is, or a rank's part of an imported collective; or WEIR_NO_SPAN.
weir_span_pick weir_timeline_find_firing(const weir_timeline *timeline, int32_t graph, int64_t step,
                                         const weir_replay_event *firing);
weir_span_pick weir_timeline_find_collective(const weir_timeline *timeline, int32_t rank,
                                             const char *group, int64_t sequence);
// The span before or after on the same row, or the nearest on another. {0, 1} is down.
weir_span_pick weir_timeline_neighbour(const weir_timeline_view *view, const weir_scene *scene,
                                       weir_span_pick from, weir_point direction);

typedef struct {
    weir_timeline_view view;
    const weir_scene *scene;     // may be NULL, or one that was read for another view
    const weir_finding *finding; // may be NULL
    weir_span_pick selected, hovered;
    int32_t graph;
    weir_id task;      // whose firings are all outlined, or WEIR_NONE
    int32_t rank;      // that is selected, or WEIR_NONE
    int64_t cursor_ns; // or -1
    bool hides_critical_path;
    bool states_caveat; // beside the legend
} weir_timeline_painting;

// With nothing selected.
weir_timeline_painting weir_timeline_painting_of(weir_timeline_view view, const weir_scene *scene);
void weir_timeline_paint(const weir_timeline_painting *painting, const weir_ink *ink);

#endif
