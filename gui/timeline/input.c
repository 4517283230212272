// The pointer and the keys on a timeline.
#include "gui/timeline/page.h"

#define ZOOM_PER_KEY 1.5

static void paint(void *owner, const weir_ink *ink) {
    const weir_timeline_pane *pane = owner;
    if (!pane->view.timeline)
        return;
    weir_timeline_painting painting = weir_timeline_pane_painting(pane);
    weir_timeline_paint(&painting, ink);
}

static void move(void *owner, weir_point by) {
    weir_timeline_pane *pane = owner;
    if (pane->view.timeline)
        weir_timeline_move(&pane->view, by);
    weir_timeline_pane_update(pane);
}

static void resize(void *owner, double width, double height) {
    weir_timeline_pane *pane = owner;
    bool first = pane->view.height <= 0;
    pane->view.width = width;
    pane->view.height = height;
    if (first && pane->view.timeline)
        weir_timeline_reveal_rank(&pane->view, pane->state->focus.rank);
    move(pane, (weir_point){0});
}

static void zoom(void *owner, double factor, weir_point about) {
    weir_timeline_pane *pane = owner;
    if (pane->view.timeline)
        weir_timeline_zoom(&pane->view, factor, fmax(about.x, weir_timeline_plot(&pane->view).x));
    weir_timeline_pane_update(pane);
}

static weir_span_pick pick_at(const weir_timeline_pane *pane, weir_point at) {
    return pane->scene ? weir_timeline_pick(&pane->view, pane->scene, at) : WEIR_NO_SPAN;
}

static void hover(void *owner, weir_point at) {
    weir_timeline_pane *pane = owner;
    weir_span_pick before = pane->hovered;
    pane->hovered = pick_at(pane, at);
    if (before.row != pane->hovered.row || before.span.start_ns != pane->hovered.span.start_ns ||
        before.span.kind != pane->hovered.span.kind)
        weir_board_redraw(pane->board);
}

static void explain(void *owner, weir_point at, weir_text *tooltip) {
    const weir_timeline_pane *pane = owner;
    weir_span_pick pick = pick_at(pane, at);
    if (pick.row != WEIR_NONE)
        weir_span_explain(tooltip, pane->view.timeline, &pane->view.timeline->rows.at[pick.row],
                          &pick.span);
}

// To just after it began; for a wait that never ended, to the end.
static void seek_to(WeirState *state, const weir_span *span) {
    weir_state_set_graph(state, span->graph);
    if (span->kind == WEIR_SPAN_WAIT && span->end_ns == WEIR_NEVER) {
        weir_state_seek(state, INT64_MAX, INT32_MAX);
        return;
    }
    weir_moment start = weir_moment_at_time(span->step, span->start_ns);
    start.task = span->kind == WEIR_SPAN_FIRING ? span->task : WEIR_NONE;
    weir_state_seek_moment(state, start, 0);
}

static void select_span(weir_timeline_pane *pane, weir_span_pick pick) {
    const weir_timeline *timeline = pane->view.timeline;
    const weir_span *span = &pick.span;
    weir_focus focus = WEIR_NO_FOCUS;
    pane->selected = pick;
    pane->selecting = true;
    if (pick.row != WEIR_NONE)
        focus.rank = timeline->rows.at[pick.row].rank;
    if (pick.row != WEIR_NONE && timeline->grid) {
        const weir_collective *row = &timeline->grid->table.rows.at[span->collective];
        focus.group = timeline->grid->table.groups.at[row->group].name;
        focus.sequence = row->sequence;
    } else if (pick.row != WEIR_NONE) {
        seek_to(pane->state, span);
        if (span->count == 1 && (span->kind == WEIR_SPAN_FIRING || span->kind == WEIR_SPAN_WAIT))
            focus = (weir_focus){focus.rank, span->task, span->step, span->micro_batch, NULL, -1};
    }
    weir_state_set_focus(pane->state, focus);
    pane->selecting = false;
}

static void frame_span(weir_timeline_pane *pane, const weir_span *span) {
    int64_t end = MIN(span->end_ns, weir_timeline_whole(pane->view.timeline).to_ns);
    int64_t margin = (end - span->start_ns) / 6 + 1;
    weir_timeline_show(&pane->view, (weir_period){span->start_ns - margin, end + margin});
    weir_timeline_pane_update(pane);
}

static bool scrub(void *owner, weir_point from, weir_point to) {
    weir_timeline_pane *pane = owner;
    if (from.y >= WEIR_RULER_HEIGHT || !pane->scene || !weir_state_replay(pane->state))
        return false;
    double x = weir_clamp(to.x, weir_timeline_plot(&pane->view).x, pane->view.width);
    int64_t time = (int64_t)weir_timeline_time(&pane->view, x);
    pane->selecting = true;
    int64_t step = weir_scene_step_at(pane->scene, pane->state->graph_index, time);
    weir_state_seek_moment(pane->state, weir_moment_at_time(step, MAX(time, 0)), 0);
    pane->selecting = false;
    return true;
}

static void click(void *owner, weir_point at, int presses) {
    weir_timeline_pane *pane = owner;
    if (!pane->scene || scrub(pane, at, at))
        return;
    weir_span_pick pick = pick_at(pane, at);
    weir_id row = weir_timeline_row_at(&pane->view, at.y);
    if (presses == 2 && pick.row != WEIR_NONE) {
        frame_span(pane, &pick.span);
    } else if (at.x < weir_timeline_plot(&pane->view).x && row < pane->view.timeline->rows.count) {
        weir_focus focus = WEIR_NO_FOCUS;
        focus.rank = pane->view.timeline->rows.at[row].rank;
        weir_state_set_focus(pane->state, focus);
    } else {
        select_span(pane, pick);
    }
}

static weir_rect sight(void *owner, weir_point *whole) {
    const weir_timeline_pane *pane = owner;
    *whole = (weir_point){0};
    if (!pane->view.timeline)
        return (weir_rect){0};
    whole->y = weir_timeline_rows_height(&pane->view);
    return (weir_rect){0, pane->view.scroll, 0, weir_timeline_plot(&pane->view).height};
}

const weir_board_class weir_timeline_board = {
    "Timeline", paint, resize, move, click, zoom, hover, explain, scrub, sight,
};

void weir_timeline_pane_zoom(GtkWidget *page, double factor) {
    weir_timeline_pane *pane = weir_page_data(page);
    if (factor > 0)
        zoom(pane, factor, weir_board_pointer(pane->board));
    else if (pane->view.timeline)
        weir_timeline_pane_frame_step(pane);
}

// To the selection, and from there to the whole run.
void weir_timeline_pane_fit(GtkWidget *page) {
    weir_timeline_pane *pane = weir_page_data(page);
    weir_timeline_view before = pane->view;
    if (!pane->view.timeline)
        return;
    if (pane->selected.row != WEIR_NONE)
        frame_span(pane, &pane->selected.span);
    if (pane->view.from_ns == before.from_ns && pane->view.to_ns == before.to_ns)
        weir_timeline_show(&pane->view, weir_timeline_whole(pane->view.timeline));
    weir_timeline_pane_update(pane);
}

// W and S zoom, as they do in other timelines.
void weir_timeline_pane_pan(GtkWidget *page, weir_point pixels) {
    if (pixels.y != 0)
        weir_timeline_pane_zoom(page, pixels.y < 0 ? ZOOM_PER_KEY : 1 / ZOOM_PER_KEY);
    else
        move(weir_page_data(page), pixels);
}

void weir_timeline_pane_walk(GtkWidget *page, weir_point direction) {
    weir_timeline_pane *pane = weir_page_data(page);
    if (!pane->scene)
        return;
    weir_span_pick next =
        weir_timeline_neighbour(&pane->view, pane->scene, pane->selected, direction);
    if (next.row == WEIR_NONE)
        return;
    weir_timeline_reveal_row(&pane->view, next.row);
    weir_timeline_pane_reveal(pane, next.span.start_ns, next.span.end_ns);
    select_span(pane, next);
}
