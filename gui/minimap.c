#include "gui/panes.h"
#include "gui/widgets.h"
#include "viz/pen.h"

enum {
    MAP_WIDTH = 64,
    MAP_HEIGHT = 190,
    PADDING = 7,
};

typedef struct {
    WeirState *state;
    WeirCanvas *canvas;
} minimap;

static bool is_needed(const minimap *map) {
    const weir_drawing *drawing = weir_canvas_drawing(map->canvas);
    if (!drawing)
        return false;
    weir_rect all = drawing->boxes.at[0].rect;
    weir_rect view = weir_camera_view(weir_canvas_camera(map->canvas));
    return all.width > view.width || all.height > view.height;
}

// Graphs are far taller than they are wide, so each axis has a scale of its own.
static weir_point scale_of(weir_rect all) {
    return (weir_point){(MAP_WIDTH - 2 * PADDING) / fmax(all.width, 1),
                        (MAP_HEIGHT - 2 * PADDING) / fmax(all.height, 1)};
}

static weir_rect on_map(weir_rect all, weir_rect rect) {
    weir_point scale = scale_of(all);
    return (weir_rect){PADDING + rect.x * scale.x, PADDING + rect.y * scale.y, rect.width * scale.x,
                       rect.height * scale.y};
}

static void draw_box(cairo_t *cr, const weir_picture *picture, weir_id item, weir_rect rect) {
    const weir_palette *palette = weir_palette_of(weir_is_dark());
    weir_task_state state = WEIR_STATE_DONE;
    bool marked = picture->overlay.item_marks[item] != 0;
    bool running = picture->overlay.has_state &&
                   weir_tally_state(&picture->overlay.tallies[item], &state) &&
                   state == WEIR_STATE_RUNNING;
    weir_colour colour = item < picture->diagram.nodes.count
                             ? palette->looks[picture->diagram.nodes.at[item].look]
                             : palette->wire;
    if (marked || running) {
        colour = marked ? palette->alarm : palette->accent;
        rect = weir_rect_grown(rect, 1);
    } else {
        colour = weir_mix(palette->card, colour, 0.55);
    }
    cairo_rectangle(cr, rect.x, rect.y, rect.width, rect.height);
    weir_pen_fill(cr, colour);
}

static void draw(G_GNUC_UNUSED GtkDrawingArea *area, cairo_t *cr, int width, int height,
                 gpointer data) {
    const minimap *map = data;
    const weir_picture *picture = weir_state_picture(map->state);
    const weir_drawing *drawing = weir_canvas_drawing(map->canvas);
    if (!is_needed(map) || !picture || drawing->fold != &picture->fold)
        return;
    const weir_palette *palette = weir_palette_of(weir_is_dark());
    weir_rect all = drawing->boxes.at[0].rect;
    weir_pen_rounded(cr, (weir_rect){0.5, 0.5, width - 1, height - 1}, 8);
    weir_pen_plate(cr, palette->card, weir_mix(palette->card, palette->text, 0.14), WEIR_SOLID);
    WEIR_EACH (const weir_box, box, drawing->boxes)
        if (!box->open)
            draw_box(cr, picture, box->item, on_map(all, box->rect));
    weir_rect view = on_map(all, weir_camera_view(weir_canvas_camera(map->canvas)));
    double left = weir_clamp(view.x, 3, width - 6), top = weir_clamp(view.y, 3, height - 6);
    weir_pen_rounded(cr,
                     (weir_rect){left, top,
                                 weir_clamp(weir_rect_right(view), left + 3, width - 3) - left,
                                 weir_clamp(weir_rect_bottom(view), top + 3, height - 3) - top},
                     4);
    weir_pen_stroke(cr, palette->accent, 1.5, WEIR_SOLID);
}

static void on_drag(minimap *map, G_GNUC_UNUSED double x, G_GNUC_UNUSED double y,
                    GtkGesture *drag) {
    weir_point at;
    if (!is_needed(map) || !gtk_gesture_get_point(drag, NULL, &at.x, &at.y))
        return;
    weir_rect all = weir_canvas_drawing(map->canvas)->boxes.at[0].rect;
    weir_camera to = weir_canvas_camera(map->canvas);
    weir_rect view = weir_camera_view(to);
    if (all.width > view.width)
        to.origin.x = (at.x - PADDING) / scale_of(all).x - view.width / 2;
    if (all.height > view.height)
        to.origin.y = (at.y - PADDING) / scale_of(all).y - view.height / 2;
    weir_canvas_jump(map->canvas, to);
}

static void on_canvas_changed(GtkWidget *area) {
    gtk_widget_set_can_target(area, is_needed(g_object_get_data(G_OBJECT(area), "weir-minimap")));
    gtk_widget_queue_draw(area);
}

GtkWidget *weir_minimap_new(WeirState *state, WeirCanvas *canvas) {
    GtkWidget *area =
        g_object_new(GTK_TYPE_DRAWING_AREA, "content-width", MAP_WIDTH, "content-height",
                     MAP_HEIGHT, "halign", GTK_ALIGN_START, "valign", GTK_ALIGN_END,
                     "accessible-role", GTK_ACCESSIBLE_ROLE_PRESENTATION, NULL);
    minimap *map = g_new(minimap, 1);
    *map = (minimap){state, canvas};
    g_object_set_data_full(G_OBJECT(area), "weir-minimap", map, g_free);
    gtk_drawing_area_set_draw_func(GTK_DRAWING_AREA(area), draw, map, NULL);
    GtkGesture *drag = gtk_gesture_drag_new();
    g_signal_connect_swapped(drag, "drag-begin", G_CALLBACK(on_drag), map);
    g_signal_connect_swapped(drag, "drag-update", G_CALLBACK(on_drag), map);
    gtk_widget_add_controller(area, GTK_EVENT_CONTROLLER(drag));
    g_signal_connect_object(canvas, "changed", G_CALLBACK(on_canvas_changed), area,
                            G_CONNECT_SWAPPED);
    g_signal_connect_object(adw_style_manager_get_default(), "notify::dark",
                            G_CALLBACK(gtk_widget_queue_draw), area, G_CONNECT_SWAPPED);
    return weir_styled(area, "floating");
}
