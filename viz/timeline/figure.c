#include "viz/timeline/figure.h"

#include "viz/picture.h"

enum {
    FIGURE_WIDTH = 1400,
    TOP_MARGIN = 12,
    SHORTEST_ROWS = 160,
    TALLEST_ROWS = 6000,
};

static void paint(const void *painting, const weir_ink *ink) {
    weir_timeline_paint(painting, ink);
}

weir_error *weir_timeline_render(const weir_timeline_painting *painting, weir_figure style,
                                 const char *name, weir_text *bytes) {
    style.bounds =
        (weir_rect){0, -TOP_MARGIN, painting->view.width, painting->view.height + TOP_MARGIN};
    weir_timeline_painting page = *painting;
    page.hovered = WEIR_NO_SPAN;
    page.states_caveat = true;
    return weir_ink_render(style, paint, &page, name, bytes);
}

static weir_error *read_painting(weir_arena *arena, weir_trace *trace, int32_t graph, int64_t step,
                                 const weir_finding *finding, weir_timeline_painting *out) {
    weir_timeline *timeline;
    weir_scene *scene;
    WEIR_ALLOC(arena, timeline, 1);
    WEIR_ALLOC(arena, scene, 1);
    WEIR_TRY(weir_timeline_create(arena, trace, graph, WEIR_STREAMS_BY_SIZE, timeline));
    if (timeline->rows.count == 0)
        return weir_fail(WEIR_UNSUPPORTED, "there is no timeline to draw: nothing has a time");
    weir_period period;
    if (step < 0)
        step = finding ? weir_finding_moment(finding) : INT64_MAX;
    WEIR_TRY(weir_timeline_step(timeline, trace, graph, step, &period));
    weir_timeline_view view = {timeline, FIGURE_WIDTH,
                               ceil(weir_clamp(timeline->height, SHORTEST_ROWS, TALLEST_ROWS)) +
                                   WEIR_RULER_HEIGHT + WEIR_LEGEND_HEIGHT};
    weir_timeline_show(&view, period);
    if (finding && finding->culprit_ranks.count > 0)
        weir_timeline_reveal_rank(&view, weir_foremost_culprit(finding));
    weir_scene_request request = weir_timeline_request(&view, 0);
    WEIR_TRY(weir_scene_read(arena, timeline, trace, &request, scene));
    *out = weir_timeline_painting_of(view, scene);
    out->finding = finding;
    return NULL;
}

weir_error *weir_timeline_render_step(weir_trace *trace, int32_t graph, int64_t step,
                                      weir_figure style, const char *name, weir_text *bytes) {
    weir_arena arena = {0};
    weir_timeline_painting painting;
    weir_error *error = read_painting(&arena, trace, graph, step, style.finding, &painting);
    if (!error)
        error = weir_timeline_render(&painting, style, name, bytes);
    weir_arena_free(&arena);
    return error;
}
