#include "gui/canvas.h"

#include "gui/commands.h"
#include "gui/widgets.h"
#include "viz/paint.h"

enum {
    GLIDE_MS = 220,
};

struct _WeirCanvas { // NOLINT(bugprone-reserved-identifier): GObject's macros choose the name
    WeirEasel parent;
    WeirState *state;
    weir_view view;
    weir_typesetter *typesetter;
    const weir_picture *picture; // that the drawing is, or will be, of
    weir_drawing *drawing;
    GCancellable *layout; // while one is under way
    bool stale;           // the folds have changed since the drawing was asked for
    weir_id anchor;       // the item that must not move when the new drawing comes
    bool show_selection;  // when it comes
    weir_pick hovered;

    weir_camera camera;
    bool unmoved; // the camera follows the canvas's size until someone moves it
    AdwAnimation *glide;
    weir_camera glide_from, glide_to;
};

G_DEFINE_FINAL_TYPE(WeirCanvas, weir_canvas, WEIR_TYPE_EASEL)

weir_drawing *weir_canvas_drawing(WeirCanvas *canvas) {
    return canvas->drawing;
}

bool weir_canvas_is_busy(WeirCanvas *canvas) {
    return canvas->layout != NULL;
}

weir_camera weir_canvas_camera(WeirCanvas *canvas) {
    return canvas->camera;
}

weir_id weir_canvas_selected_box(WeirCanvas *canvas) {
    const weir_drawing *drawing = canvas->drawing;
    weir_pick pick = canvas->state->selection[canvas->view];
    if (drawing && pick.wire != WEIR_NONE)
        pick.item = weir_wire_owner(drawing->fold->diagram, pick.wire);
    return drawing && pick.item != WEIR_NONE ? drawing->boxes.at[drawing->box_of[pick.item]].item
                                             : WEIR_NONE;
}

static weir_picture *picture_of(WeirCanvas *self) {
    return self->state->graph ? self->state->graph->pictures[self->view] : NULL;
}

// There must be a drawing.
static weir_painting painting_of(WeirCanvas *self) {
    return (weir_painting){.drawing = self->drawing,
                           .overlay = &self->state->graph->pictures[self->view]->overlay,
                           .palette = weir_palette_of(weir_is_dark()),
                           .typesetter = self->typesetter,
                           .selected = self->state->selection[self->view],
                           .hovered = self->hovered,
                           .zoom = self->camera.zoom};
}

static weir_rect bounds_of(WeirCanvas *self) {
    weir_painting painting = painting_of(self);
    return weir_paint_bounds(&painting);
}

static void redraw(WeirCanvas *self) {
    gtk_widget_queue_draw(GTK_WIDGET(self));
    g_signal_emit_by_name(self, "changed");
}

static void on_glide(double share, gpointer data) {
    WeirCanvas *self = data;
    weir_camera at = weir_camera_between(self->glide_from, self->glide_to, share);
    self->camera.origin = at.origin;
    self->camera.zoom = at.zoom;
    redraw(self);
}

static bool is_gliding(WeirCanvas *self) {
    return adw_animation_get_state(self->glide) == ADW_ANIMATION_PLAYING;
}

static void stop_gliding(WeirCanvas *self) {
    if (is_gliding(self))
        adw_animation_pause(self->glide);
}

// Where the camera is going, so that quick key presses add up.
static weir_camera destination(WeirCanvas *self) {
    return is_gliding(self) ? self->glide_to : self->camera;
}

static void glide(WeirCanvas *self, weir_camera to) {
    if (!self->drawing)
        return;
    stop_gliding(self);
    self->unmoved = false;
    self->glide_from = self->camera;
    self->glide_to = weir_camera_confined(to, bounds_of(self));
    adw_animation_play(self->glide);
}

void weir_canvas_jump(WeirCanvas *canvas, weir_camera to) {
    if (!canvas->drawing)
        return;
    stop_gliding(canvas);
    canvas->unmoved = false;
    canvas->camera = weir_camera_confined(to, bounds_of(canvas));
    redraw(canvas);
}

void weir_canvas_zoom_to(WeirCanvas *canvas, double zoom) {
    weir_camera at = destination(canvas);
    weir_point fixed = {at.width / 2, at.height / 2};
    weir_rect selected;
    if (canvas->drawing &&
        weir_drawing_locate(canvas->drawing, canvas->state->selection[canvas->view], &selected) &&
        weir_rect_holds(weir_camera_view(at), weir_rect_centre(selected)))
        fixed = weir_rect_centre(weir_camera_to_canvas(at, selected));
    glide(canvas, weir_camera_zoomed(at, zoom, fixed));
}

void weir_canvas_zoom_by(WeirCanvas *canvas, double factor) {
    weir_canvas_zoom_to(canvas, destination(canvas).zoom * factor);
}

void weir_canvas_pan(WeirCanvas *canvas, weir_point pixels) {
    weir_camera to = destination(canvas);
    to.origin = weir_camera_to_drawing(to, pixels);
    glide(canvas, to);
}

void weir_canvas_fit(WeirCanvas *canvas) {
    if (canvas->drawing)
        glide(canvas, weir_camera_fitted(canvas->camera, bounds_of(canvas)));
}

void weir_canvas_hover(WeirCanvas *canvas, weir_pick pick) {
    if (pick.item == canvas->hovered.item && pick.wire == canvas->hovered.wire)
        return;
    canvas->hovered = pick;
    gtk_widget_queue_draw(GTK_WIDGET(canvas));
}

// The selection, with the finding's note if that is about it.
static bool locate_selection(WeirCanvas *self, weir_rect *out) {
    weir_painting painting = painting_of(self);
    weir_rect note;
    if (!weir_drawing_locate(self->drawing, painting.selected, out))
        return false;
    if (painting.selected.item == painting.overlay->subject.item &&
        weir_paint_note_area(&painting, &note))
        *out = weir_rect_union(*out, note);
    return true;
}

// Grows the rectangle to hold all that a finding marks, if that can still be read.
static void include_marks(WeirCanvas *self, weir_rect *focus) {
    const weir_overlay *overlay = painting_of(self).overlay;
    weir_rect all = *focus;
    WEIR_EACH (const weir_box, box, self->drawing->boxes)
        if (!box->open && overlay->item_marks[box->item])
            all = weir_rect_union(all, box->rect);
    WEIR_EACH (const weir_tag, tag, self->drawing->tags)
        if (weir_tag_is_marked(overlay, tag))
            all = weir_rect_union(all, tag->rect);
    if (weir_camera_can_read(self->camera, all))
        *focus = all;
}

// The first box, and with it the start of the forward pass if there is one.
static weir_rect beginning_of(const weir_drawing *drawing, weir_rect otherwise) {
    weir_id first = 1;
    while (first < drawing->boxes.count && drawing->boxes.at[first].open)
        first++;
    if (first == drawing->boxes.count)
        return otherwise;
    weir_rect rect = drawing->boxes.at[first].rect;
    for (weir_id id = 1; id < drawing->boxes.count; id++)
        if (weir_box_column(drawing, id) == WEIR_COLUMN_FORWARD)
            return (weir_rect){drawing->boxes.at[id].rect.x, rect.y, rect.width, rect.height};
    return rect;
}

static void take_first_view(WeirCanvas *self) {
    if (!self->drawing || !self->unmoved || self->camera.width <= 0)
        return;
    weir_rect bounds = bounds_of(self), focus = {bounds.x, bounds.y, 0, 0};
    if (!locate_selection(self, &focus))
        focus = beginning_of(self->drawing, focus);
    include_marks(self, &focus);
    self->camera = weir_camera_opening(self->camera, bounds, focus);
}

static void bring_into_sight(WeirCanvas *self, weir_rect rect) {
    weir_camera from = destination(self), to = weir_camera_showing(from, rect);
    if (to.origin.x != from.origin.x || to.origin.y != from.origin.y)
        glide(self, to);
}

static void show_selection(WeirCanvas *self) {
    weir_rect rect;
    self->show_selection = self->layout || self->stale;
    if (self->show_selection || !self->drawing)
        return;
    if (self->camera.width <= 0)
        take_first_view(self);
    else if (locate_selection(self, &rect))
        bring_into_sight(self, rect);
}

static void show_event(WeirCanvas *self) {
    const weir_replay_event *event = weir_state_event(self->state);
    if (!event || !self->drawing)
        return;
    const weir_ids *nodes = &self->state->graph->plan->tasks.at[event->task].nodes;
    weir_id item = self->view == WEIR_VIEW_PLAN ? event->task
                   : nodes->count > 0           ? nodes->at[0]
                                                : WEIR_NONE;
    weir_rect rect;
    if (weir_drawing_locate(self->drawing, (weir_pick){item, WEIR_NONE}, &rect))
        bring_into_sight(self, rect);
}

// With no group to hold still: the first box from the top that is in sight.
static weir_id topmost_in_sight(WeirCanvas *self) {
    const weir_box *best = NULL;
    WEIR_EACH (const weir_box, box, self->drawing->boxes)
        if (!box->open && weir_rects_overlap(box->rect, weir_camera_view(self->camera)) &&
            (!best || box->rect.y < best->rect.y))
            best = box;
    return best ? best->item : self->drawing->fold->root;
}

static void replace_drawing(WeirCanvas *self, weir_drawing *drawing) {
    weir_drawing *before = self->drawing;
    weir_camera camera = self->camera;
    if (before) {
        weir_id item = self->anchor == WEIR_NONE ? topmost_in_sight(self) : self->anchor;
        const weir_box *was = &before->boxes.at[before->box_of[item]];
        const weir_box *is = &drawing->boxes.at[drawing->box_of[item]];
        camera.origin.x += is->spine - was->spine;
        camera.origin.y += is->rect.y - was->rect.y;
    }
    self->drawing = drawing;
    self->hovered = WEIR_NO_PICK;
    if (before && camera.width > 0)
        weir_canvas_jump(self, camera);
    else
        take_first_view(self);
    if (drawing->trouble && !(before && before->trouble)) {
        g_autofree char *message = g_strdup_printf("using a simpler layout: %s", drawing->trouble);
        g_signal_emit_by_name(self->state, "failed", message);
    }
    weir_drawing_destroy(before);
}

static void on_laid_out(G_GNUC_UNUSED GObject *source, GAsyncResult *result, gpointer data) {
    WeirCanvas *self = data;
    g_autoptr(GError) error = NULL;
    weir_drawing *drawing = weir_document_lay_out_finish(result, &error);
    if (g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
        return;
    g_clear_object(&self->layout);
    if (drawing)
        replace_drawing(self, drawing);
    else
        g_signal_emit_by_name(self->state, "failed", error->message);
    if (self->show_selection)
        show_selection(self);
    redraw(self);
}

void weir_canvas_cancel_layout(WeirCanvas *canvas) {
    const weir_drawing *drawing = canvas->drawing;
    weir_picture *picture = picture_of(canvas);
    if (!canvas->layout)
        return;
    weir_fold_open_to(&picture->fold, 0, picture->open);
    for (int32_t i = 0; drawing && i < drawing->boxes.count; i++)
        picture->open[drawing->boxes.at[i].item] = drawing->boxes.at[i].open;
    weir_state_announce(canvas->state, WEIR_CHANGED_FOLDS);
}

static void on_state_changed(WeirCanvas *self, guint changes) {
    bool on_show = self->state->page == (weir_page_id)self->view && picture_of(self);
    if ((changes & WEIR_CHANGED_GRAPH) ||
        ((changes & WEIR_CHANGED_PICTURE) && picture_of(self) != self->picture)) {
        self->picture = picture_of(self);
        weir_cancel(&self->layout);
        stop_gliding(self);
        g_clear_pointer(&self->drawing, weir_drawing_destroy);
        self->hovered = WEIR_NO_PICK;
        self->unmoved = self->stale = true;
    }
    // A finding opens groups in every view.
    if (((changes & WEIR_CHANGED_FINDING) && (changes & WEIR_CHANGED_FOLDS)) ||
        (self->state->view == self->view && (changes & WEIR_CHANGED_FOLDS)))
        self->stale = true;
    if (on_show && self->stale) {
        weir_cancel(&self->layout);
        self->stale = false;
        self->anchor = self->state->toggled;
        self->layout = g_cancellable_new();
        weir_document_lay_out(self->state->document, picture_of(self), self->layout, on_laid_out,
                              self);
    }
    if (on_show && (changes & WEIR_SHOW_SELECTION))
        show_selection(self);
    if (on_show && (changes & WEIR_SHOW_EVENT))
        show_event(self);
    redraw(self);
}

static void paint(void *owner, cairo_t *cr) {
    WeirCanvas *self = owner;
    if (!self->drawing)
        return;
    weir_camera camera = self->camera;
    cairo_translate(cr, -round(camera.origin.x * camera.zoom),
                    -round(camera.origin.y * camera.zoom));
    cairo_scale(cr, camera.zoom, camera.zoom);
    weir_painting painting = painting_of(self);
    weir_paint(&painting, cr);
}

static void on_resize(GtkDrawingArea *area, int width, int height) {
    WeirCanvas *self = WEIR_CANVAS(area);
    self->camera.origin.x -= (width - self->camera.width) / 2 / self->camera.zoom;
    self->camera.width = width;
    self->camera.height = height;
    take_first_view(self);
    g_signal_emit_by_name(self, "changed");
}

WeirCanvas *weir_canvas_new(WeirState *state, weir_view view) {
    WeirCanvas *self = g_object_new(WEIR_TYPE_CANVAS, NULL);
    self->state = state;
    self->view = view;
    weir_easel_set_up(WEIR_EASEL(self), view == WEIR_VIEW_JOB ? "Job graph" : "Plan graph", paint,
                      self);
    weir_follow_state(self, state, G_CALLBACK(on_state_changed));
    weir_canvas_add_input(self, state);
    weir_commands_bind(GTK_WIDGET(self), true);
    return self;
}

static void weir_canvas_dispose(GObject *object) {
    WeirCanvas *self = WEIR_CANVAS(object);
    weir_cancel(&self->layout);
    if (self->glide)
        stop_gliding(self);
    g_clear_object(&self->glide);
    g_clear_pointer(&self->drawing, weir_drawing_destroy);
    g_clear_pointer(&self->typesetter, weir_typesetter_destroy);
    G_OBJECT_CLASS(weir_canvas_parent_class)->dispose(object);
}

static void weir_canvas_class_init(WeirCanvasClass *klass) {
    G_OBJECT_CLASS(klass)->dispose = weir_canvas_dispose;
    GTK_DRAWING_AREA_CLASS(klass)->resize = on_resize;
    g_signal_new("changed", WEIR_TYPE_CANVAS, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE,
                 0);
}

static void weir_canvas_init(WeirCanvas *self) {
    self->typesetter = weir_typesetter_create();
    self->hovered = WEIR_NO_PICK;
    self->camera.zoom = 1;
    self->glide = adw_timed_animation_new(GTK_WIDGET(self), 0, 1, GLIDE_MS,
                                          adw_callback_animation_target_new(on_glide, self, NULL));
}
