// The pointer, the wheel and touch on a canvas.
#include "gui/canvas.h"

#include "viz/type.h"

#define ZOOM_PER_NOTCH 1.2

enum {
    PIXELS_PER_NOTCH = 70,
    DRAG_THRESHOLD = 4,
    LONGEST_TOOLTIP = 300,
};

typedef struct {
    WeirCanvas *canvas;
    WeirState *state;
    weir_point pointer;
    weir_camera held; // as it was when a drag or a pinch began
    bool dragged;
} input;

static weir_pick pick_at(const input *in, double x, double y, bool *on_expander) {
    const weir_drawing *drawing = weir_canvas_drawing(in->canvas);
    weir_point at = weir_camera_to_drawing(weir_canvas_camera(in->canvas), (weir_point){x, y});
    *on_expander = false;
    return drawing ? weir_drawing_pick(drawing, at, on_expander) : WEIR_NO_PICK;
}

static void on_motion(input *in, double x, double y) {
    bool on_expander = false;
    in->pointer = (weir_point){x, y};
    weir_canvas_hover(in->canvas, pick_at(in, x, y, &on_expander));
    if (!in->dragged)
        gtk_widget_set_cursor_from_name(GTK_WIDGET(in->canvas), on_expander ? "pointer" : NULL);
}

static void on_leave(input *in) {
    weir_canvas_hover(in->canvas, WEIR_NO_PICK);
}

static void on_released(input *in, int presses, double x, double y) {
    bool on_expander = false;
    weir_pick pick = pick_at(in, x, y, &on_expander);
    if (in->dragged || !weir_canvas_drawing(in->canvas))
        return;
    // The second click of a double one on the arrow must not undo the first.
    if (pick.item != WEIR_NONE && presses == (on_expander ? 1 : 2))
        weir_state_set_open(in->state, pick.item, !weir_state_picture(in->state)->open[pick.item]);
    else if (presses == 1)
        weir_state_select(in->state, pick);
}

static void on_hold(input *in) {
    in->held = weir_canvas_camera(in->canvas);
    in->dragged = false;
    gtk_widget_grab_focus(GTK_WIDGET(in->canvas));
}

static void on_drag(input *in, double x, double y) {
    if (!in->dragged && hypot(x, y) < DRAG_THRESHOLD)
        return;
    in->dragged = true;
    gtk_widget_set_cursor_from_name(GTK_WIDGET(in->canvas), "grabbing");
    weir_camera to = in->held;
    to.origin = weir_camera_to_drawing(to, (weir_point){-x, -y});
    weir_canvas_jump(in->canvas, to);
}

static void on_drag_end(input *in) {
    in->dragged = false;
    gtk_widget_set_cursor(GTK_WIDGET(in->canvas), NULL);
}

static void on_pinch(input *in, double scale, GtkGesture *gesture) {
    weir_point centre = in->pointer;
    gtk_gesture_get_bounding_box_center(gesture, &centre.x, &centre.y);
    weir_canvas_jump(in->canvas, weir_camera_zoomed(in->held, in->held.zoom * scale, centre));
}

static gboolean on_scroll(input *in, double x, double y, GtkEventControllerScroll *controller) {
    GdkModifierType held =
        gtk_event_controller_get_current_event_state(GTK_EVENT_CONTROLLER(controller));
    bool wheel = gtk_event_controller_scroll_get_unit(controller) == GDK_SCROLL_UNIT_WHEEL;
    double scale = wheel ? PIXELS_PER_NOTCH : 2;
    weir_point by = held & GDK_SHIFT_MASK ? (weir_point){y * scale, x * scale}
                                          : (weir_point){x * scale, y * scale};
    weir_camera to = weir_canvas_camera(in->canvas);
    if (held & GDK_CONTROL_MASK)
        to = weir_camera_zoomed(to, to.zoom * pow(ZOOM_PER_NOTCH, -by.y / PIXELS_PER_NOTCH),
                                in->pointer);
    else
        to.origin = weir_camera_to_drawing(to, by);
    weir_canvas_jump(in->canvas, to);
    return TRUE;
}

static gboolean on_tooltip(input *in, int x, int y, gboolean by_keyboard, GtkTooltip *tooltip) {
    bool on_expander = false;
    weir_pick pick = pick_at(in, x, y, &on_expander);
    if (by_keyboard || (pick.item == WEIR_NONE && pick.wire == WEIR_NONE))
        return FALSE;
    const weir_diagram *diagram = weir_canvas_drawing(in->canvas)->fold->diagram;
    const char *name = "Double-click to open or close";
    if (pick.wire != WEIR_NONE)
        name = diagram->plan ? diagram->plan->registers.at[pick.wire].name
                             : diagram->job->values.at[pick.wire].name;
    else if (pick.item < diagram->nodes.count)
        name = diagram->nodes.at[pick.item].name;
    g_autofree char *shown = weir_printable(name, LONGEST_TOOLTIP);
    gtk_tooltip_set_text(tooltip, shown);
    return TRUE;
}

static gpointer attach(WeirCanvas *canvas, gpointer controller) {
    gtk_widget_add_controller(GTK_WIDGET(canvas), controller);
    return controller;
}

void weir_canvas_add_input(WeirCanvas *canvas, WeirState *state) {
    input *in = g_new(input, 1);
    *in = (input){.canvas = canvas, .state = state};
    g_object_set_data_full(G_OBJECT(canvas), "weir-input", in, g_free);

    gpointer motion = attach(canvas, gtk_event_controller_motion_new());
    g_signal_connect_swapped(motion, "motion", G_CALLBACK(on_motion), in);
    g_signal_connect_swapped(motion, "leave", G_CALLBACK(on_leave), in);
    gpointer drag = attach(canvas, gtk_gesture_drag_new());
    gtk_gesture_single_set_button(drag, 0);
    g_signal_connect_swapped(drag, "drag-begin", G_CALLBACK(on_hold), in);
    g_signal_connect_swapped(drag, "drag-update", G_CALLBACK(on_drag), in);
    g_signal_connect_swapped(drag, "drag-end", G_CALLBACK(on_drag_end), in);
    // Added after the drag, so that it hears of a release first.
    gpointer click = attach(canvas, gtk_gesture_click_new());
    g_signal_connect_swapped(click, "released", G_CALLBACK(on_released), in);
    gpointer pinch = attach(canvas, gtk_gesture_zoom_new());
    g_signal_connect_swapped(pinch, "begin", G_CALLBACK(on_hold), in);
    g_signal_connect_swapped(pinch, "scale-changed", G_CALLBACK(on_pinch), in);
    gpointer scroll =
        attach(canvas, gtk_event_controller_scroll_new(GTK_EVENT_CONTROLLER_SCROLL_BOTH_AXES));
    g_signal_connect_swapped(scroll, "scroll", G_CALLBACK(on_scroll), in);
    gtk_widget_set_has_tooltip(GTK_WIDGET(canvas), TRUE);
    g_signal_connect_swapped(canvas, "query-tooltip", G_CALLBACK(on_tooltip), in);
}
