// Two jobs side by side. They pan, zoom, open and select together.
#include "gui/compare/compare.h"

#include "viz/paint.h"

enum {
    EXPORT_GAP = 16,
};

static int index_of(const weir_compare_side *side) {
    return side == &side->pane->sides[1];
}

static weir_picture *picture_of(const weir_compare_side *side) {
    return side->pane->comparison->pictures[index_of(side)];
}

static weir_id node_of(const weir_job_change *change, int side) {
    return side ? change->after : change->before;
}

weir_error *weir_compare_graphs_read(weir_arena *arena, weir_trace *first, weir_trace *second,
                                     weir_comparison *out) {
    WEIR_TRY(weir_diff(arena, first, second, &(weir_diff_params){0}, &out->difference));
    const weir_job_diff *jobs = &out->difference.jobs;
    for (int side = 0; side < 2; side++)
        WEIR_TRY(weir_picture_create(
            arena,
            &weir_trace_describe(side ? second : first)->graphs.at[out->difference.graphs[side]],
            WEIR_VIEW_JOB, &out->pictures[side]));
    weir_id parting = WEIR_NONE;
    WEIR_EACH (const weir_finding, finding, out->difference.diagnosis.findings) {
        if (!finding->op || finding->step < 0)
            continue;
        parting = weir_job_find_node(out->pictures[1]->diagram.job, finding->op);
        if (parting != WEIR_NONE)
            WEIR_PUSH(arena, out->stops,
                      (weir_job_change){WEIR_OP_CHANGED, jobs->to_before[parting], parting,
                                        "its result differs"});
    }
    WEIR_EACH (const weir_job_change, change, jobs->changes)
        if (!change->follows && (parting == WEIR_NONE || change->after != parting))
            WEIR_PUSH(arena, out->stops, *change);
    return NULL;
}

static void centre(weir_compare_side *side) {
    weir_rect rect = {0};
    if (!side->drawing || side->laying_out || side->camera.width <= 0 || side->wanted == WEIR_NONE)
        return;
    weir_id item = side->wanted == picture_of(side)->fold.root
                       ? weir_drawing_neighbour(side->drawing, WEIR_NONE, (weir_point){0, 1})
                       : side->wanted;
    weir_drawing_locate(side->drawing, (weir_pick){item, WEIR_NONE}, &rect);
    side->camera = weir_camera_around(side->camera, side->drawing->boxes.at[0].rect, rect);
    side->camera.origin = (weir_point){round(side->camera.origin.x), round(side->camera.origin.y)};
    side->wanted = WEIR_NONE;
    weir_board_redraw(side->board);
}

static void on_laid_out(G_GNUC_UNUSED GObject *source, GAsyncResult *result, gpointer data) {
    weir_compare_side *side = data;
    g_autoptr(GError) error = NULL;
    weir_drawing *drawing = weir_document_lay_out_finish(result, &error);
    if (g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
        return;
    g_clear_object(&side->laying_out);
    weir_drawing_destroy(side->drawing);
    side->drawing = drawing;
    if (error)
        weir_holder_show_hint(side->pane->holder, "The Graphs Cannot Be Drawn", error->message);
    centre(side);
    weir_board_redraw(side->board);
}

static void lay_out(weir_compare_side *side) {
    weir_cancel(&side->laying_out);
    side->laying_out = g_cancellable_new();
    weir_query_holds(side->laying_out, side->pane->shared);
    weir_document_lay_out(weir_compare_document(side->pane, index_of(side)), picture_of(side),
                          side->laying_out, on_laid_out, side);
}

// A variable is a line in the box of its user.
static weir_id box_item(const weir_picture *picture, weir_id item) {
    return item >= 0 && item < picture->diagram.nodes.count ? picture->diagram.nodes.at[item].host
                                                            : item;
}

static void show_item(weir_compare_side *side, weir_id item, bool selected) {
    weir_picture *picture = picture_of(side);
    item = box_item(picture, item);
    side->selected = selected ? item : WEIR_NONE;
    side->wanted = item == WEIR_NONE ? picture->fold.root : item;
    bool opened = item != WEIR_NONE && weir_fold_reveal(&picture->fold, item, picture->open);
    if (opened || (!side->drawing && !side->laying_out))
        lay_out(side);
    centre(side);
}

// In the other side: the op's match, or the group of the same scope; or WEIR_NONE.
static weir_id match_of(const weir_compare_side *side, weir_id item) {
    const weir_comparison *comparison = side->pane->comparison;
    const weir_fold *own = &picture_of(side)->fold,
                    *other = &comparison->pictures[!index_of(side)]->fold;
    if (item == WEIR_NONE)
        return WEIR_NONE;
    if (item < own->diagram->nodes.count)
        return (index_of(side) ? comparison->difference.jobs.to_before
                               : comparison->difference.jobs.to_after)[item];
    WEIR_EACH (const weir_id, id, other->order) {
        const weir_item *a = &own->items.at[item], *b = &other->items.at[*id];
        if (a->kind == b->kind && a->column == b->column && weir_same_text(a->scope, b->scope) &&
            weir_same_text(a->title, b->title))
            return *id;
    }
    return WEIR_NONE;
}

// An op that one side lacks is shown there by the nearest before it that both have.
static weir_id stand_in(const weir_compare_side *side, weir_id node) {
    while (node >= 0 && match_of(side, node) == WEIR_NONE)
        node--;
    return match_of(side, node);
}

static void share_selection(weir_compare_pane *pane) {
    weir_id item = pane->sides[0].selected;
    if (item != WEIR_NONE && item < pane->comparison->pictures[0]->diagram.nodes.count) {
        weir_state_set_graph(pane->state, pane->comparison->difference.graphs[0]);
        weir_state_point_at(pane->state, WEIR_VIEW_JOB, (weir_pick){item, WEIR_NONE});
    }
    weir_compare_announce(pane);
}

void weir_compare_graphs_go_to(weir_compare_pane *pane, int32_t stop) {
    weir_job_change change = stop == WEIR_NONE
                                 ? (weir_job_change){.before = WEIR_NONE, .after = WEIR_NONE}
                                 : pane->comparison->stops.at[stop];
    pane->at = stop;
    for (int side = 0; side < 2; side++) {
        weir_id own = node_of(&change, side);
        show_item(&pane->sides[side],
                  own != WEIR_NONE ? own : stand_in(&pane->sides[!side], node_of(&change, !side)),
                  own != WEIR_NONE);
    }
    share_selection(pane);
}

void weir_compare_graphs_forget(weir_compare_pane *pane) {
    for (weir_compare_side *side = pane->sides; side < pane->sides + 2; side++) {
        weir_cancel(&side->laying_out);
        g_clear_pointer(&side->drawing, weir_drawing_destroy);
        side->selected = side->wanted = WEIR_NONE;
        side->camera.zoom = 1;
    }
}

static const struct {
    const char *sign, *word;
    weir_task_state colour;
} kinds[] = {
    [WEIR_OP_ADDED] = {"+", "Added", WEIR_STATE_DONE},
    [WEIR_OP_REMOVED] = {"−", "Removed", WEIR_STATE_BLOCKED},
    [WEIR_OP_CHANGED] = {"≠", "Changed", WEIR_STATE_BLOCKED},
};

// A closed group shows how many it hides.
static void paint_marks(const weir_compare_side *side, const weir_painting *painting,
                        const weir_ink *ink) {
    const weir_drawing *drawing = side->drawing;
    int32_t *counts = g_new0(int32_t, drawing->boxes.count);
    weir_change_kind *last = g_new0(weir_change_kind, drawing->boxes.count);
    WEIR_EACH (const weir_job_change, change, side->pane->comparison->stops) {
        weir_id item = box_item(picture_of(side), node_of(change, index_of(side)));
        if (item != WEIR_NONE && drawing->box_of[item] != WEIR_NONE) {
            counts[drawing->box_of[item]]++;
            last[drawing->box_of[item]] = change->kind;
        }
    }
    for (weir_id id = 0; id < drawing->boxes.count; id++) {
        weir_rect rect = drawing->boxes.at[id].rect;
        if (counts[id] == 0 || !weir_rects_overlap(rect, weir_camera_view(side->camera)))
            continue;
        bool group = drawing->boxes.at[id].item >= picture_of(side)->diagram.nodes.count;
        weir_colour colour = ink->palette->states[kinds[group ? WEIR_OP_CHANGED : last[id]].colour];
        weir_pen_box(ink->cr, rect, 8, (weir_coat){WEIR_NO_COLOUR, colour, 2});
        weir_paint_label_of(painting, &drawing->boxes.at[id], ink->cr);
        weir_ink_badge(ink, (weir_point){rect.x, rect.y}, colour,
                       group ? weir_label_printf("%d", counts[id]).chars : kinds[last[id]].sign);
    }
    g_free(counts);
    g_free(last);
}

static void paint(void *owner, const weir_ink *ink) {
    const weir_compare_side *side = owner;
    if (!side->drawing)
        return;
    weir_ink_clip(ink, (weir_rect){0, 0, side->camera.width, side->camera.height});
    cairo_scale(ink->cr, side->camera.zoom, side->camera.zoom);
    cairo_translate(ink->cr, -side->camera.origin.x, -side->camera.origin.y);
    weir_painting painting = {.drawing = side->drawing,
                              .overlay = &picture_of(side)->overlay,
                              .palette = ink->palette,
                              .typesetter = ink->typesetter,
                              .selected = {side->selected, WEIR_NONE},
                              .hovered = WEIR_NO_PICK,
                              .zoom = side->camera.zoom};
    weir_paint(&painting, ink->cr);
    paint_marks(side, &painting, ink);
    cairo_restore(ink->cr);
}

static void paint_both(const void *subject, const weir_ink *ink) {
    weir_compare_pane *pane = (weir_compare_pane *)subject;
    paint(&pane->sides[0], ink);
    cairo_translate(ink->cr, pane->sides[0].camera.width + EXPORT_GAP, 0);
    paint(&pane->sides[1], ink);
}

static weir_error *render(const weir_still *still, weir_text *bytes) {
    return weir_ink_render(still->style, paint_both, still->subject, still->path, bytes);
}

weir_error *weir_compare_graphs_take_still(const weir_compare_pane *pane, weir_still *still) {
    WEIR_TRY(weir_still_copy(still, pane, sizeof *pane));
    weir_compare_pane *copy = (weir_compare_pane *)still->subject;
    for (weir_compare_side *side = copy->sides; side < copy->sides + 2; side++) {
        side->pane = copy;
        if (side->drawing)
            weir_still_hold_drawing(still, side->drawing);
    }
    WEIR_NEED(still->style.title =
                  weir_arena_strdup(&still->arena, gtk_label_get_text(GTK_LABEL(pane->summary))));
    still->style.finding = NULL;
    still->style.bounds =
        (weir_rect){0, 0, pane->sides[0].camera.width + EXPORT_GAP + pane->sides[1].camera.width,
                    pane->sides[0].camera.height};
    still->render = render;
    return NULL;
}

static void resize(void *owner, double width, double height) {
    weir_compare_side *side = owner;
    side->camera.origin.x -= (width - side->camera.width) / 2 / side->camera.zoom;
    side->camera.origin.y -= (height - side->camera.height) / 2 / side->camera.zoom;
    side->camera.width = width;
    side->camera.height = height;
    centre(side);
}

void weir_compare_graphs_move(weir_compare_pane *pane, weir_point by) {
    for (weir_compare_side *side = pane->sides; side < pane->sides + 2 && side->drawing; side++) {
        side->camera.origin = weir_camera_to_drawing(side->camera, by);
        side->camera = weir_camera_confined(side->camera, side->drawing->boxes.at[0].rect);
        weir_board_redraw(side->board);
    }
}

void weir_compare_graphs_zoom(weir_compare_pane *pane, double factor, weir_point about) {
    for (weir_compare_side *side = pane->sides; side < pane->sides + 2 && side->drawing; side++) {
        side->camera = factor < 0
                           ? weir_camera_fitted(side->camera, side->drawing->boxes.at[0].rect)
                           : weir_camera_zoomed(side->camera,
                                                factor > 0 ? side->camera.zoom * factor : 1, about);
        weir_board_redraw(side->board);
    }
}

static void move(void *owner, weir_point by) {
    weir_compare_graphs_move(((weir_compare_side *)owner)->pane, by);
}

static void zoom(void *owner, double factor, weir_point about) {
    weir_compare_graphs_zoom(((weir_compare_side *)owner)->pane, factor, about);
}

void weir_compare_graphs_toggle(weir_compare_pane *pane) {
    int open = -1;
    for (weir_compare_side *side = pane->sides; side < pane->sides + 2; side++) {
        weir_picture *picture = picture_of(side);
        if (side->selected < picture->diagram.nodes.count)
            continue;
        open = open < 0 ? !picture->open[side->selected] : open;
        picture->open[side->selected] = open;
        side->wanted = side->selected;
        lay_out(side);
    }
}

static void click(void *owner, weir_point at, int presses) {
    weir_compare_side *side = owner;
    weir_compare_pane *pane = side->pane;
    if (!side->drawing)
        return;
    bool on_expander = false;
    weir_id item =
        weir_drawing_pick(side->drawing, weir_camera_to_drawing(side->camera, at), &on_expander)
            .item;
    weir_compare_side *other = &pane->sides[!index_of(side)];
    side->selected = item;
    other->selected = WEIR_NONE;
    if (match_of(side, item) != WEIR_NONE)
        show_item(other, match_of(side, item), true);
    if (presses == (on_expander ? 1 : 2))
        weir_compare_graphs_toggle(pane);
    pane->at = WEIR_NONE;
    for (int32_t i = 0; item != WEIR_NONE && i < pane->comparison->stops.count; i++)
        if (node_of(&pane->comparison->stops.at[i], index_of(side)) == item)
            pane->at = i;
    weir_board_redraw(side->board);
    weir_board_redraw(other->board);
    share_selection(pane);
}

static const weir_node *changed_node(const weir_comparison *comparison,
                                     const weir_job_change *change) {
    int side = change->after != WEIR_NONE;
    return &comparison->pictures[side]->diagram.job->nodes.at[node_of(change, side)];
}

void weir_compare_graphs_describe(const weir_compare_pane *pane, weir_sheet *sheet) {
    const weir_comparison *comparison = pane->comparison;
    const weir_job_change *change = pane->at == WEIR_NONE ? NULL : &comparison->stops.at[pane->at];
    g_autofree char *summary = weir_capitalized(comparison->difference.summary);
    if (change)
        weir_sheet_heading(sheet, NULL, changed_node(comparison, change)->name,
                           kinds[change->kind].word, change->detail);
    else
        weir_sheet_heading(sheet, NULL, "Two Jobs", NULL, summary);
    weir_sheet_section(sheet, "First Difference");
    WEIR_EACH (const weir_finding, finding, comparison->difference.diagnosis.findings) {
        const char *facts[][2] = {{"Tensor", finding->tensor},
                                  {"This file", finding->expected},
                                  {"The other", finding->actual},
                                  {"Source", finding->source},
                                  {"Fix", finding->fix}};
        for (int32_t i = 0; i < WEIR_LENGTH(facts); i++)
            if (facts[i][1])
                weir_sheet_sentence(sheet, facts[i][0], facts[i][1]);
    }
    weir_sheet_section(sheet, "Not Compared");
    WEIR_EACH (const weir_finding, warning, comparison->difference.diagnosis.warnings)
        weir_sheet_add(sheet, weir_sentence_new(warning->summary, "detail fact"));
    weir_sheet_section(sheet, "Differences");
    WEIR_EACH (const weir_job_change, stop, comparison->stops)
        weir_sheet_action(sheet, "win.difference", (int)(stop - comparison->stops.at),
                          changed_node(comparison, stop)->name,
                          weir_label_printf("%s · %s", kinds[stop->kind].word, stop->detail).chars);
}

GtkWidget *weir_compare_graphs_new(weir_compare_pane *pane) {
    static const weir_board_class classes[] = {
        {"This file's job", paint, resize, move, click, zoom},
        {"The other file's job", paint, resize, move, click, zoom},
    };
    GtkWidget *both = weir_box_new(GTK_ORIENTATION_HORIZONTAL, 0, "");
    for (int i = 0; i < 2; i++) {
        weir_compare_side *side = &pane->sides[i];
        if (i > 0)
            weir_append(both, gtk_separator_new(GTK_ORIENTATION_VERTICAL));
        GtkWidget *column = weir_append(both, weir_box_new(GTK_ORIENTATION_VERTICAL, 0, ""));
        *side = (weir_compare_side){pane, weir_line_new("", "heading"),
                                    weir_board_new(&classes[i], side), .camera.zoom = 1};
        g_object_set(weir_append(column, side->title), "xalign", 0.5, "max-width-chars", 1,
                     "margin-top", 6, "margin-bottom", 6, NULL);
        weir_append(column, side->board);
    }
    return both;
}
