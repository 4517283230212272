#include "gui/panes.h"
#include "gui/widgets.h"
#include "viz/pen.h"

enum {
    MAP_WIDTH = 120,
    MAP_HEIGHT = 150,
    SHORTEST_SIDE = 56,
    PADDING = 7,
    ABOVE_TOOLS = 40,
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

// The map has about the drawing's shape.
static weir_rect frame_of(weir_rect all) {
    double scale = fmin(MAP_WIDTH / fmax(all.width, 1), MAP_HEIGHT / fmax(all.height, 1));
    double width = round(fmax(all.width * scale, SHORTEST_SIDE));
    return (weir_rect){0, 0, width, round(fmax(all.height * scale, SHORTEST_SIDE))};
}

// A graph may be far taller than it is wide, so each axis has a scale of its own.
static weir_point scale_of(weir_rect all) {
    weir_rect inner = weir_rect_grown(frame_of(all), -PADDING);
    return (weir_point){inner.width / fmax(all.width, 1), inner.height / fmax(all.height, 1)};
}

static weir_rect on_map(weir_point scale, weir_rect rect) {
    return (weir_rect){PADDING + rect.x * scale.x, PADDING + rect.y * scale.y, rect.width * scale.x,
                       rect.height * scale.y};
}

// Of many boxes that fall on the same pixels, only the first is drawn, and those that stand out.
static void draw_box(cairo_t *cr, const weir_picture *picture, weir_id item, weir_rect rect,
                     weir_rect *before) {
    bool marked = picture->overlay.item_marks[item] != 0;
    bool running = picture->overlay.tallies[item].in[WEIR_STATE_RUNNING] > 0;
    rect = (weir_rect){(int)rect.x, (int)rect.y, (int)rect.width + 1, (int)rect.height + 1};
    if (!marked && !running && rect.y == before->y && fabs(rect.x - before->x) < rect.width)
        return;
    *before = rect;
    const weir_palette *palette = weir_palette_of(weir_is_dark());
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

static void draw(G_GNUC_UNUSED GtkDrawingArea *area, cairo_t *cr, G_GNUC_UNUSED int width,
                 G_GNUC_UNUSED int height, gpointer data) {
    const minimap *map = data;
    const weir_picture *picture = weir_state_picture(map->state);
    const weir_drawing *drawing = weir_canvas_drawing(map->canvas);
    if (!is_needed(map) || !picture || drawing->fold != &picture->fold)
        return;
    const weir_palette *palette = weir_palette_of(weir_is_dark());
    weir_rect all = drawing->boxes.at[0].rect;
    weir_rect frame = frame_of(all), room = weir_rect_grown(frame, -3);
    weir_pen_box(cr, weir_rect_grown(frame, -0.5), 8,
                 (weir_coat){palette->card, weir_mix(palette->card, palette->text, 0.14), 1});
    weir_point scale = scale_of(all);
    weir_rect before = {0};
    WEIR_EACH (const weir_box, box, drawing->boxes)
        if (!box->open)
            draw_box(cr, picture, box->item, on_map(scale, box->rect), &before);
    weir_rect view = on_map(scale, weir_camera_view(weir_canvas_camera(map->canvas)));
    double right = weir_rect_right(room), bottom = weir_rect_bottom(room);
    double left = weir_clamp(view.x, room.x, right - 3),
           top = weir_clamp(view.y, room.y, bottom - 3);
    weir_pen_box(cr,
                 (weir_rect){left, top, weir_clamp(weir_rect_right(view), left + 3, right) - left,
                             weir_clamp(weir_rect_bottom(view), top + 3, bottom) - top},
                 4, (weir_coat){WEIR_NO_COLOUR, palette->accent, 1.5});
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

void weir_minimap_resize(GtkWidget *area) {
    const minimap *map = g_object_get_data(G_OBJECT(area), "weir-minimap");
    gtk_widget_set_visible(area, is_needed(map));
    if (!is_needed(map))
        return;
    weir_rect frame = frame_of(weir_canvas_drawing(map->canvas)->boxes.at[0].rect);
    gtk_drawing_area_set_content_width(GTK_DRAWING_AREA(area), (int)frame.width);
    gtk_drawing_area_set_content_height(GTK_DRAWING_AREA(area), (int)frame.height);
}

GtkWidget *weir_minimap_new(WeirState *state, WeirCanvas *canvas) {
    GtkWidget *area = weir_drawing_area_new(NULL);
    g_object_set(area, "halign", GTK_ALIGN_END, "valign", GTK_ALIGN_END, "margin-bottom",
                 ABOVE_TOOLS, "visible", FALSE, NULL);
    minimap *map = g_new(minimap, 1);
    *map = (minimap){state, canvas};
    g_object_set_data_full(G_OBJECT(area), "weir-minimap", map, g_free);
    gtk_drawing_area_set_draw_func(GTK_DRAWING_AREA(area), draw, map, NULL);
    GtkGesture *drag = gtk_gesture_drag_new();
    g_signal_connect_swapped(drag, "drag-begin", G_CALLBACK(on_drag), map);
    g_signal_connect_swapped(drag, "drag-update", G_CALLBACK(on_drag), map);
    gtk_widget_add_controller(area, GTK_EVENT_CONTROLLER(drag));
    g_signal_connect_object(canvas, "changed", G_CALLBACK(gtk_widget_queue_draw), area,
                            G_CONNECT_SWAPPED);
    return weir_styled(area, "floating");
}
