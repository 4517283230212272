// Reads the timeline and its scenes on other threads, and follows the selection and the cursor.
#include "gui/timeline/page.h"

#include "viz/timeline/figure.h"

// How much is read on each side of what is in sight, so that panning finds it there.
#define SCENE_MARGIN 0.75

static bool is_shown(const weir_timeline_pane *pane) {
    return pane->state->document && pane->state->page == WEIR_PAGE_TIMELINE;
}

typedef struct {
    const weir_timeline *timeline;
    weir_scene_request request;
    weir_scene *scene;
} scene_question;

static bool is_cancelled(void *cancellable) {
    return g_cancellable_is_cancelled(cancellable);
}

static weir_error *read_scene(weir_trace *trace, weir_arena *arena, void *data,
                              GCancellable *cancellable) {
    scene_question *question = data;
    question->request.is_unwanted = is_cancelled;
    question->request.asker = cancellable;
    WEIR_ALLOC(arena, question->scene, 1);
    return weir_scene_read(arena, question->timeline, trace, &question->request, question->scene);
}

static void keep_scene(weir_timeline_pane *pane, weir_scene *scene, weir_arena *arena) {
    g_clear_pointer(&pane->scene_arena, weir_shared_arena_unref);
    pane->scene = scene;
    pane->scene_arena = arena ? weir_shared_arena_adopt(arena) : NULL;
}

static void on_scene(void *asker, void *data, weir_arena *arena, const weir_error *error) {
    weir_timeline_pane *pane = asker;
    pane->scene_failed = error != NULL;
    if (error)
        weir_holder_show_hint(pane->holder, "No Timeline", weir_error_message(error));
    else
        keep_scene(pane, ((scene_question *)data)->scene, arena);
    weir_label caveat = pane->scene ? weir_scene_caveat(pane->scene) : (weir_label){0};
    weir_label_show(pane->caveat, *caveat.chars ? caveat.chars : "W and S zoom, A and D pan");
    weir_timeline_pane_update(pane);
}

// A scene that is being read is left to finish, so that a long zoom still gets new pictures.
void weir_timeline_pane_update(weir_timeline_pane *pane) {
    weir_board_redraw(pane->board);
    if (!pane->view.timeline || !is_shown(pane) || pane->view.width <= 0 || pane->reading_scene ||
        pane->scene_failed || (pane->scene && weir_scene_suits(pane->scene, &pane->view)))
        return;
    scene_question question = {pane->view.timeline,
                               weir_timeline_request(&pane->view, SCENE_MARGIN)};
    weir_document_query(pane->state->document, read_scene, &question, sizeof question, on_scene,
                        pane, &pane->reading_scene);
    weir_query_holds(pane->reading_scene, pane->shared);
}

void weir_timeline_pane_reveal(weir_timeline_pane *pane, int64_t start_ns, int64_t end_ns) {
    weir_timeline_view *view = &pane->view;
    if ((double)end_ns < view->from_ns || (double)start_ns > view->to_ns) {
        weir_rect plot = weir_timeline_plot(view);
        double share = (double)start_ns > view->to_ns ? 0.2 : 0.8;
        weir_timeline_move(view, (weir_point){weir_timeline_x(view, (double)start_ns) - plot.x -
                                              share * plot.width});
    }
}

static int64_t step_to_show(const WeirState *state) {
    weir_replay *replay = weir_state_replay(state);
    return replay ? weir_replay_where(replay).step : 0;
}

typedef struct {
    weir_timeline *timeline; // NULL if it is to be read
    int32_t graph;
    int64_t step;
    weir_stream_choice streams;
    weir_period period;
    weir_scene_request request; // for a first scene, if it has a period
    weir_scene *scene;
} frame_question;

static weir_error *read_frame(weir_trace *trace, weir_arena *arena, void *data,
                              G_GNUC_UNUSED GCancellable *cancellable) {
    frame_question *question = data;
    if (!question->timeline) {
        WEIR_ALLOC(arena, question->timeline, 1);
        WEIR_TRY(weir_timeline_create(arena, trace, question->graph, question->streams,
                                      question->timeline));
    }
    return weir_timeline_step(question->timeline, trace, question->graph, question->step,
                              &question->period);
}

static void on_framed(void *asker, void *data, G_GNUC_UNUSED weir_arena *arena,
                      const weir_error *error) {
    weir_timeline_pane *pane = asker;
    if (error)
        return;
    weir_timeline_show(&pane->view, ((frame_question *)data)->period);
    if (pane->view.height > 0)
        weir_timeline_reveal_rank(&pane->view, pane->state->focus.rank);
    pane->placed = true;
    // The cursor may be on a call that was queued long before the end that is on show.
    pane->followed_ns = weir_state_time(pane->state);
    weir_timeline_pane_update(pane);
}

void weir_timeline_pane_frame_step(weir_timeline_pane *pane) {
    frame_question question = {(weir_timeline *)pane->view.timeline, pane->state->graph_index,
                               step_to_show(pane->state)};
    weir_document_query(pane->state->document, read_frame, &question, sizeof question, on_framed,
                        pane, &pane->framing);
    weir_query_holds(pane->framing, pane->shared);
}

static void forget_timeline(weir_timeline_pane *pane) {
    weir_cancel(&pane->framing);
    weir_cancel(&pane->reading_scene);
    weir_cancel(&pane->accounting);
    weir_arena_free(&pane->account_arena);
    pane->account = (weir_step_account){.step = -1};
    keep_scene(pane, NULL, NULL);
    g_clear_pointer(&pane->shared, weir_shared_arena_unref);
    pane->view.timeline = NULL;
    pane->selected = pane->hovered = WEIR_NO_SPAN;
    pane->scene_failed = false;
}

// The selected task's firing in the cursor's step, or the selected collective's row.
static weir_span_pick span_of_selection(const weir_timeline_pane *pane) {
    const WeirState *state = pane->state;
    const weir_timeline *timeline = pane->view.timeline;
    if (timeline->grid)
        return weir_timeline_find_collective(timeline, state->focus.rank, state->focus.group,
                                             state->focus.sequence);
    weir_replay *replay = weir_state_replay(state);
    weir_replay_position at = replay ? weir_replay_where(replay) : (weir_replay_position){0};
    weir_id task = state->selection[WEIR_VIEW_PLAN].item;
    for (int32_t i = 0; i < at.event_count; i++)
        if (at.events[i].task == task &&
            (state->focus.micro_batch < 0 || at.events[i].micro_batch == state->focus.micro_batch))
            return weir_timeline_find_firing(timeline, state->graph_index, at.step, &at.events[i]);
    return WEIR_NO_SPAN;
}

static void follow(weir_timeline_pane *pane, guint changes) {
    int64_t time = weir_state_time(pane->state);
    bool entered = changes & WEIR_CHANGED_PAGE;
    if (!pane->placed && !pane->framing)
        weir_timeline_pane_frame_step(pane);
    if (!pane->selecting && time >= 0 && time != pane->followed_ns && pane->placed)
        weir_timeline_pane_reveal(pane, time, time);
    pane->followed_ns = time;
    if (!pane->selecting && (entered || (changes & WEIR_CHANGED_SELECTION)))
        pane->selected = span_of_selection(pane);
    if (!pane->selecting && pane->selected.row != WEIR_NONE && pane->view.height > 0 &&
        (entered || (changes & WEIR_SHOW_SELECTION))) {
        weir_timeline_reveal_row(&pane->view, pane->selected.row);
        weir_timeline_pane_reveal(pane, pane->selected.span.start_ns, pane->selected.span.end_ns);
    }
    weir_timeline_pane_update(pane);
}

// While a run is followed, the new timeline comes with its scene, so that nothing flickers.
static weir_error *read_timeline(weir_trace *trace, weir_arena *arena, void *data,
                                 GCancellable *cancellable) {
    frame_question *question = data;
    WEIR_TRY(read_frame(trace, arena, data, cancellable));
    if (question->request.pixel_ns <= 0)
        return NULL;
    WEIR_ALLOC(arena, question->scene, 1);
    return weir_scene_read(arena, question->timeline, trace, &question->request, question->scene);
}

static void show_controls(const weir_timeline_pane *pane) {
    const weir_timeline *timeline = pane->view.timeline;
    gtk_widget_set_visible(pane->path_button, !timeline->grid);
    gtk_widget_set_visible(pane->streams_button, !timeline->grid && !timeline->estimated);
    weir_button_set_on(pane->streams_button, !timeline->folded);
}

static void catch_up(weir_timeline_pane *pane, guint changes);

static void on_timeline(void *asker, void *data, weir_arena *arena, const weir_error *error) {
    weir_timeline_pane *pane = asker;
    const frame_question *question = data;
    forget_timeline(pane);
    if (error || question->timeline->rows.count == 0) {
        weir_holder_show_hint(pane->holder, "No Timeline",
                              error ? weir_error_message(error)
                                    : "the run ended before any task fired");
    } else {
        pane->shared = weir_shared_arena_adopt(arena);
        pane->view.timeline = question->timeline;
        pane->scene = question->scene;
        weir_holder_show_content(pane->holder);
        show_controls(pane);
        if (pane->placed)
            weir_timeline_move(&pane->view, (weir_point){0});
        else
            on_framed(pane, data, NULL, NULL);
        if (!question->scene)
            weir_state_announce(pane->state, WEIR_CHANGED_SELECTION);
    }
    catch_up(pane, 0);
}

static void catch_up(weir_timeline_pane *pane, guint changes) {
    if (!is_shown(pane))
        return;
    if (pane->stale && !pane->reading) {
        frame_question question = {NULL, pane->state->graph_index, step_to_show(pane->state),
                                   pane->streams};
        if (!pane->view.timeline)
            weir_holder_show_waiting(pane->holder);
        else if (pane->placed)
            question.request = weir_timeline_request(&pane->view, 0);
        pane->stale = false;
        weir_document_query(pane->state->document, read_timeline, &question, sizeof question,
                            on_timeline, pane, &pane->reading);
    }
    if (pane->view.timeline)
        follow(pane, changes);
}

static void clear(gpointer data) {
    weir_timeline_pane *pane = data;
    weir_cancel(&pane->reading);
    forget_timeline(pane);
}

static void on_state_changed(GtkWidget *page, guint changes) {
    weir_timeline_pane *pane = weir_page_data(page);
    if (changes & WEIR_CHANGED_DOCUMENT) {
        clear(pane);
        pane->view.scroll = 0;
        pane->streams = WEIR_STREAMS_BY_SIZE;
    }
    const weir_timeline *timeline = pane->view.timeline;
    int32_t graph = pane->state->graph_index;
    if ((changes & WEIR_CHANGED_GRAPH) &&
        (!timeline || (graph < timeline->graphs.count && !timeline->graphs.at[graph].plan))) {
        clear(pane);
        pane->stale = true;
        pane->placed = false;
    }
    weir_button_set_on(pane->path_button, pane->state->shows_critical_path);
    pane->stale |= (changes & (WEIR_CHANGED_DOCUMENT | WEIR_CHANGED_RECORDING)) != 0;
    if ((changes & WEIR_CHANGED_DOCUMENT) ||
        ((changes & WEIR_CHANGED_FINDING) && (changes & WEIR_SHOW_SELECTION)))
        pane->placed = false;
    catch_up(pane, changes);
}

weir_timeline_painting weir_timeline_pane_painting(const weir_timeline_pane *pane) {
    const WeirState *state = pane->state;
    weir_timeline_painting painting = weir_timeline_painting_of(pane->view, pane->scene);
    painting.finding = state->finding;
    painting.selected = pane->selected;
    painting.hovered = pane->hovered;
    painting.graph = state->graph_index;
    painting.task = state->selection[WEIR_VIEW_PLAN].item;
    painting.rank = state->focus.rank;
    painting.cursor_ns = weir_state_time(state);
    painting.hides_critical_path = !state->shows_critical_path;
    return painting;
}

static GtkWidget *content_new(weir_timeline_pane *pane) {
    GtkWidget *content = weir_box_new(GTK_ORIENTATION_VERTICAL, 0, "");
    GtkWidget *bar = weir_append(content, weir_page_bar_new());
    gtk_box_set_spacing(GTK_BOX(bar), 2);
    pane->caveat = weir_append(bar, weir_line_new("", "dim-label detail"));
    gtk_widget_set_hexpand(pane->caveat, TRUE);
    pane->path_button = weir_append(
        bar, weir_command_button_new("Critical Path", "win.critical-path", "flat detail"));
    pane->streams_button =
        weir_append(bar, weir_command_button_new("All Streams", "win.all-streams", "flat detail"));
    weir_append(bar, weir_icon_button_new("list-remove-symbolic", "win.zoom-out"));
    weir_append(bar, weir_icon_button_new("list-add-symbolic", "win.zoom-in"));
    weir_append(bar, weir_icon_button_new("zoom-fit-best-symbolic", "win.fit"));
    pane->board = weir_append(content, weir_board_new(&weir_timeline_board, pane));
    return content;
}

static GtkWidget *create(WeirState *state) {
    GtkWidget *page = adw_bin_new();
    weir_timeline_pane *pane =
        weir_page_data_new(page, state, sizeof *pane, clear, on_state_changed);
    pane->holder = weir_holder_new(content_new(pane), weir_timeline_page.icon);
    adw_bin_set_child(ADW_BIN(page), pane->holder);
    return page;
}

static bool applies(const WeirState *state) {
    return weir_trace_is_imported(state->document->trace) || (state->graph && state->graph->plan);
}

static bool is_best(const WeirState *state) {
    if (state->finding && weir_same_text(state->finding->kind, "straggler") && state->graph)
        return true;
    return weir_is_schedule(state->document->trace);
}

static void take_focus(GtkWidget *page) {
    weir_board_take_focus(((weir_timeline_pane *)weir_page_data(page))->board);
}

static weir_error *render(const weir_still *still, weir_text *bytes) {
    return weir_timeline_render(still->subject, still->style, still->path, bytes);
}

static weir_error *take_still(GtkWidget *page, weir_still *still) {
    const weir_timeline_pane *pane = weir_page_data(page);
    if (!pane->scene)
        return weir_fail(WEIR_INVALID, "there is no timeline to export");
    weir_still_hold_arena(still, pane->shared);
    if (pane->scene_arena)
        weir_still_hold_arena(still, pane->scene_arena);
    weir_timeline_painting painting = weir_timeline_pane_painting(pane);
    painting.finding = still->style.finding;
    still->render = render;
    return weir_still_copy(still, &painting, sizeof painting);
}

static bool is_busy(GtkWidget *page) {
    const weir_timeline_pane *pane = weir_page_data(page);
    return pane->reading || pane->framing || pane->reading_scene || pane->accounting;
}

const weir_page_class weir_timeline_page = {
    WEIR_PAGE("timeline", "Timeline"),
    .create = create,
    .applies = applies,
    .is_best = is_best,
    .zoom = weir_timeline_pane_zoom,
    .fit = weir_timeline_pane_fit,
    .pan = weir_timeline_pane_pan,
    .walk = weir_timeline_pane_walk,
    .toggle = weir_timeline_pane_fit,
    .describe = weir_timeline_pane_describe,
};

static bool has_streams(const WeirState *state) {
    return state->page == WEIR_PAGE_TIMELINE && weir_state_replay(state);
}

static void toggle_streams(weir_invocation r) {
    weir_timeline_pane *pane = weir_page_data(r.page);
    if (!pane->view.timeline)
        return;
    pane->streams = pane->view.timeline->folded ? WEIR_STREAMS_ALL : WEIR_STREAMS_COMPUTING;
    pane->stale = true;
    catch_up(pane, 0);
}

const weir_command weir_timeline_commands[] = {
    {.title = "Timeline and Ranks"},
    {"all-streams", "All Streams, or Those That Compute", "m", toggle_streams, has_streams},
    {0},
};
