#include "viz/ranks/figure.h"

enum {
    FIGURE_WIDTH = 1000,
    TALLEST_ROWS = 3000,
    TITLE_HEIGHT = 30,
    MARGIN = 24,
};

static void paint_title(const weir_ink *ink, const char *title) {
    weir_ink_text(ink, (weir_lettering){WEIR_FONT_TITLE, ink->palette->dim_text}, title,
                  (weir_rect){MARGIN, 8, FIGURE_WIDTH, TITLE_HEIGHT - 8});
    cairo_translate(ink->cr, 0, TITLE_HEIGHT);
}

static void paint(const void *subject, const weir_ink *ink) {
    const weir_matrix_painting *painting = subject;
    const weir_wait_graph *graph = painting->view.matrix->graph;
    double indent = round((painting->view.width - graph->width) / 2);
    paint_title(ink, weir_wait_graph_summary(graph).chars);
    cairo_translate(ink->cr, indent, 0);
    weir_wait_graph_paint(graph, WEIR_NO_WAIT, WEIR_NO_WAIT, ink);
    cairo_translate(ink->cr, -indent, graph->height);
    if (painting->view.matrix->columns.count == 0)
        return;
    paint_title(ink, "Collectives");
    weir_matrix_paint(painting, ink);
}

static weir_matrix_view page_of(weir_matrix_view view) {
    view.width = fmax(view.width, view.matrix->graph->width);
    view.height = fmin(weir_matrix_size(view.matrix).y, TALLEST_ROWS) + WEIR_MATRIX_HEADER +
                  WEIR_MATRIX_LEGEND;
    weir_matrix_move(&view, (weir_point){0});
    return view;
}

weir_error *weir_ranks_render(const weir_matrix_painting *painting, weir_figure style,
                              const char *name, weir_text *bytes) {
    weir_matrix_painting page = {page_of(painting->view), WEIR_NO_SPOT, WEIR_NO_SPOT,
                                 painting->cursor_ns};
    const weir_matrix *matrix = page.view.matrix;
    style.bounds = (weir_rect){0, 0, page.view.width,
                               TITLE_HEIGHT + matrix->graph->height +
                                   (matrix->columns.count ? TITLE_HEIGHT + page.view.height : 0)};
    return weir_ink_render(style, paint, &page, name, bytes);
}

static weir_error *read_matrix(weir_arena *arena, weir_trace *trace, const weir_findings *findings,
                               int64_t step, weir_matrix *out) {
    weir_standings *standings;
    weir_wait_graph *graph;
    weir_grid *earlier = NULL;
    WEIR_ALLOC(arena, standings, 1);
    WEIR_ALLOC(arena, graph, 1);
    WEIR_TRY(weir_standings_read(arena, trace, findings, standings));
    WEIR_TRY(weir_wait_graph_create(arena, standings, graph));
    if (step >= 0)
        WEIR_TRY(weir_grid_read(arena, trace, step, &earlier));
    const weir_grid *grid = earlier ? earlier : standings->grid;
    return weir_matrix_create(grid, graph, weir_matrix_first_group(grid), NULL, out);
}

weir_error *weir_ranks_render_step(weir_trace *trace, const weir_findings *findings, int64_t step,
                                   weir_figure style, const char *name, weir_text *bytes) {
    weir_arena arena = {0};
    weir_matrix matrix = {0};
    weir_error *error = read_matrix(&arena, trace, findings, step, &matrix);
    if (!error) {
        weir_matrix_painting painting = {page_of((weir_matrix_view){&matrix, FIGURE_WIDTH}),
                                         .cursor_ns = -1};
        weir_matrix_open(&painting.view);
        error = weir_ranks_render(&painting, style, name, bytes);
    }
    weir_arena_free(&matrix.arena);
    weir_arena_free(&arena);
    return error;
}
