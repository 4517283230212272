#include "gui/pages/board.h"

#include "gui/commands.h"
#include "gui/easel.h"

#define ZOOM_PER_NOTCH 1.3
#define AWAY ((weir_point){-1, -1})

enum {
    PIXELS_PER_NOTCH = 60,
    DRAG_THRESHOLD = 4,
    LONGEST_TOOLTIP_LINE = 160,
};

typedef struct {
    const weir_board_class *class;
    void *owner;
    GtkWidget *area, *bars[2]; // by GtkOrientation
    weir_typesetter *typesetter;
    weir_point pointer, held, dragged_by;
    double pinched_by;
    bool dragged, setting_bars;
    guint bar_setter;
} board;

static board *board_of(GtkWidget *widget) {
    return g_object_get_data(G_OBJECT(widget), "weir-board");
}

static gboolean set_bars(gpointer data) {
    board *self = data;
    weir_point whole;
    weir_rect sight = self->class->sight(self->owner, &whole);
    const double figures[2][3] = {{sight.x, sight.width, whole.x},
                                  {sight.y, sight.height, whole.y}};
    self->bar_setter = 0;
    self->setting_bars = true;
    for (int way = 0; way < 2; way++) {
        const double *its = figures[way];
        gtk_adjustment_configure(gtk_scrollbar_get_adjustment(GTK_SCROLLBAR(self->bars[way])),
                                 its[0], 0, MAX(its[2], its[1]), its[1] / 10, its[1], its[1]);
        gtk_widget_set_visible(self->bars[way], its[2] > its[1] + 1);
    }
    self->setting_bars = false;
    return G_SOURCE_REMOVE;
}

// The picture may change while it is being sized, when no other widget may be.
static void redraw(board *self) {
    gtk_widget_queue_draw(self->area);
    if (self->class->sight && !self->bar_setter)
        self->bar_setter = g_idle_add(set_bars, self);
}

void weir_board_redraw(GtkWidget *widget) {
    redraw(board_of(widget));
}

void weir_board_take_focus(GtkWidget *widget) {
    gtk_widget_grab_focus(board_of(widget)->area);
}

weir_point weir_board_pointer(GtkWidget *widget) {
    if (board_of(widget)->pointer.x >= 0)
        return board_of(widget)->pointer;
    return (weir_point){gtk_widget_get_width(widget) / 2.0, gtk_widget_get_height(widget) / 2.0};
}

static void paint(void *data, cairo_t *cr) {
    board *self = data;
    self->class->paint(self->owner,
                       &(weir_ink){cr, self->typesetter, weir_palette_of(weir_is_dark())});
}

static void on_resize(board *self, int width, int height) {
    self->class->resize(self->owner, width, height);
    redraw(self);
}

static void on_motion(board *self, double x, double y) {
    self->pointer = (weir_point){x, y};
    if (self->class->hover)
        self->class->hover(self->owner, self->dragged ? AWAY : self->pointer);
}

static void on_leave(board *self) {
    on_motion(self, AWAY.x, AWAY.y);
}

static void move(board *self, weir_point by) {
    self->class->move(self->owner, by);
    on_motion(self, self->pointer.x, self->pointer.y);
    redraw(self);
}

static void zoom(board *self, double factor, weir_point about) {
    if (self->class->zoom)
        self->class->zoom(self->owner, factor, about);
    redraw(self);
}

static void on_hold(board *self, double x, double y) {
    self->held = (weir_point){x, y};
    self->dragged_by = (weir_point){0};
    self->dragged = false;
    gtk_widget_grab_focus(self->area);
}

static void on_drag(board *self, double x, double y) {
    if (!self->dragged && hypot(x, y) < DRAG_THRESHOLD)
        return;
    self->dragged = true;
    weir_point to = {self->held.x + x, self->held.y + y};
    if (self->class->drag && self->class->drag(self->owner, self->held, to))
        return;
    gtk_widget_set_cursor_from_name(self->area, "grabbing");
    move(self, (weir_point){self->dragged_by.x - x, self->dragged_by.y - y});
    self->dragged_by = (weir_point){x, y};
}

static void on_drag_end(board *self) {
    self->dragged = false;
    gtk_widget_set_cursor(self->area, NULL);
}

static void on_released(board *self, int presses, double x, double y) {
    if (!self->dragged)
        self->class->click(self->owner, (weir_point){x, y}, presses);
}

static void on_pinch_begin(board *self) {
    self->pinched_by = 1;
}

static void on_pinch(board *self, double scale, GtkGesture *gesture) {
    weir_point centre = self->pointer;
    gtk_gesture_get_bounding_box_center(gesture, &centre.x, &centre.y);
    if (scale <= 0)
        return;
    zoom(self, scale / self->pinched_by, centre);
    self->pinched_by = scale;
}

static gboolean on_scroll(board *self, double x, double y, GtkEventControllerScroll *controller) {
    GdkModifierType held =
        gtk_event_controller_get_current_event_state(GTK_EVENT_CONTROLLER(controller));
    bool wheel = gtk_event_controller_scroll_get_unit(controller) == GDK_SCROLL_UNIT_WHEEL;
    double scale = wheel ? PIXELS_PER_NOTCH : 2;
    if (held & GDK_CONTROL_MASK)
        zoom(self, pow(ZOOM_PER_NOTCH, -y * scale / PIXELS_PER_NOTCH), self->pointer);
    else if (held & GDK_SHIFT_MASK)
        move(self, (weir_point){y * scale, x * scale});
    else
        move(self, (weir_point){x * scale, y * scale});
    return TRUE;
}

static void on_bar_moved(board *self, GtkAdjustment *adjustment) {
    if (self->setting_bars)
        return;
    weir_point whole;
    weir_rect sight = self->class->sight(self->owner, &whole);
    double value = gtk_adjustment_get_value(adjustment);
    bool across = adjustment == gtk_scrollbar_get_adjustment(GTK_SCROLLBAR(self->bars[0]));
    move(self, across ? (weir_point){value - sight.x, 0} : (weir_point){0, value - sight.y});
}

static gboolean on_tooltip(board *self, int x, int y, gboolean by_keyboard, GtkTooltip *tooltip) {
    weir_text text = {0};
    if (!by_keyboard && self->class->explain)
        self->class->explain(self->owner, (weir_point){x, y}, &text);
    g_auto(GStrv) lines = g_strsplit(text.chars ? text.chars : "", "\n", 8);
    weir_text_free(&text);
    for (char **line = lines; *line; line++) {
        g_autofree char *raw = *line;
        *line = weir_printable(raw, LONGEST_TOOLTIP_LINE);
    }
    g_autofree char *shown = g_strjoinv("\n", lines);
    gtk_tooltip_set_text(tooltip, shown);
    return *shown != '\0';
}

static gpointer attach(board *self, gpointer controller) {
    gtk_widget_add_controller(self->area, controller);
    return controller;
}

static void add_input(board *self) {
    gpointer motion = attach(self, gtk_event_controller_motion_new());
    g_signal_connect_swapped(motion, "motion", G_CALLBACK(on_motion), self);
    g_signal_connect_swapped(motion, "leave", G_CALLBACK(on_leave), self);
    gpointer drag = attach(self, gtk_gesture_drag_new());
    gtk_gesture_single_set_button(drag, 0);
    g_signal_connect_swapped(drag, "drag-begin", G_CALLBACK(on_hold), self);
    g_signal_connect_swapped(drag, "drag-update", G_CALLBACK(on_drag), self);
    g_signal_connect_swapped(drag, "drag-end", G_CALLBACK(on_drag_end), self);
    // Added after the drag, so that it hears of a release first.
    g_signal_connect_swapped(attach(self, gtk_gesture_click_new()), "released",
                             G_CALLBACK(on_released), self);
    gpointer pinch = attach(self, gtk_gesture_zoom_new());
    g_signal_connect_swapped(pinch, "begin", G_CALLBACK(on_pinch_begin), self);
    g_signal_connect_swapped(pinch, "scale-changed", G_CALLBACK(on_pinch), self);
    g_signal_connect_swapped(
        attach(self, gtk_event_controller_scroll_new(GTK_EVENT_CONTROLLER_SCROLL_BOTH_AXES)),
        "scroll", G_CALLBACK(on_scroll), self);
    g_signal_connect_swapped(self->area, "query-tooltip", G_CALLBACK(on_tooltip), self);
    weir_commands_bind(self->area, true);
}

static GtkWidget *bar_new(board *self, GtkOrientation way) {
    bool across = way == GTK_ORIENTATION_HORIZONTAL;
    GtkWidget *bar = g_object_new(GTK_TYPE_SCROLLBAR, "orientation", way, "visible", FALSE,
                                  across ? "valign" : "halign", GTK_ALIGN_END, NULL);
    weir_name(bar, across ? "Scroll sideways" : "Scroll up and down");
    g_signal_connect_swapped(gtk_scrollbar_get_adjustment(GTK_SCROLLBAR(bar)), "value-changed",
                             G_CALLBACK(on_bar_moved), self);
    return weir_styled(bar, "overlay-indicator");
}

static void free_board(gpointer data) {
    board *self = data;
    g_clear_handle_id(&self->bar_setter, g_source_remove);
    weir_typesetter_destroy(self->typesetter);
    g_free(self);
}

GtkWidget *weir_board_new(const weir_board_class *class, void *owner) {
    board *self = g_new(board, 1);
    *self = (board){class, owner, .typesetter = weir_typesetter_create(), .pointer = AWAY};
    self->area = g_object_new(WEIR_TYPE_EASEL, "has-tooltip", TRUE, NULL);
    weir_easel_set_up(WEIR_EASEL(self->area), class->name, paint, self);
    g_signal_connect_swapped(self->area, "resize", G_CALLBACK(on_resize), self);
    add_input(self);
    GtkWidget *overlay = g_object_new(GTK_TYPE_OVERLAY, "child", self->area, NULL);
    for (int way = 0; way < 2; way++)
        gtk_overlay_add_overlay(GTK_OVERLAY(overlay), self->bars[way] = bar_new(self, way));
    g_object_set_data_full(G_OBJECT(overlay), "weir-board", self, free_board);
    return overlay;
}
