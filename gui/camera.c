#include "gui/camera.h"

#define LEAST_ZOOM 0.005
#define MOST_ZOOM 4.0
#define MOST_FITTED_ZOOM 1.25
#define READABLE_ZOOM 0.8
#define LEAST_WHOLE_ZOOM 0.7
#define BARELY_READABLE_ZOOM 0.6

enum {
    EDGE_ROOM = 28,
    CORNER_WIDTH = 150, // of the bottom right, where the minimap and the tools float
    CORNER_HEIGHT = 210,
    TOOLS_WIDTH = 230, // those alone
    TOOLS_HEIGHT = 40,
    ALWAYS_IN_SIGHT = 120,
};

weir_point weir_camera_to_drawing(weir_camera camera, weir_point on_canvas) {
    return (weir_point){camera.origin.x + on_canvas.x / camera.zoom,
                        camera.origin.y + on_canvas.y / camera.zoom};
}

weir_rect weir_camera_to_canvas(weir_camera camera, weir_rect in_drawing) {
    return (weir_rect){(in_drawing.x - camera.origin.x) * camera.zoom,
                       (in_drawing.y - camera.origin.y) * camera.zoom,
                       in_drawing.width * camera.zoom, in_drawing.height * camera.zoom};
}

weir_rect weir_camera_view(weir_camera camera) {
    return (weir_rect){camera.origin.x, camera.origin.y, camera.width / camera.zoom,
                       camera.height / camera.zoom};
}

weir_camera weir_camera_zoomed(weir_camera camera, double zoom, weir_point fixed_on_canvas) {
    weir_point fixed = weir_camera_to_drawing(camera, fixed_on_canvas);
    camera.zoom = weir_clamp(zoom, LEAST_ZOOM, MOST_ZOOM);
    camera.origin = (weir_point){fixed.x - fixed_on_canvas.x / camera.zoom,
                                 fixed.y - fixed_on_canvas.y / camera.zoom};
    return camera;
}

static weir_camera centred(weir_camera camera, double zoom, weir_point centre) {
    camera.zoom = zoom;
    camera.origin =
        (weir_point){centre.x - camera.width / zoom / 2, centre.y - camera.height / zoom / 2};
    return camera;
}

static weir_camera filled_with(weir_camera camera, weir_rect bounds) {
    double zoom = fmin(camera.width / bounds.width, camera.height / bounds.height);
    return centred(camera, weir_clamp(zoom, LEAST_ZOOM, MOST_FITTED_ZOOM),
                   weir_rect_centre(bounds));
}

weir_camera weir_camera_fitted(weir_camera camera, weir_rect bounds) {
    weir_camera fitted = filled_with(camera, bounds);
    weir_rect tools = {camera.width - TOOLS_WIDTH, camera.height - TOOLS_HEIGHT, TOOLS_WIDTH,
                       TOOLS_HEIGHT};
    if (tools.y <= 0 || !weir_rects_overlap(weir_camera_to_canvas(fitted, bounds), tools))
        return fitted;
    fitted.height = tools.y;
    fitted = filled_with(fitted, bounds);
    fitted.height = camera.height;
    return fitted;
}

// Along one axis: where a view starts so as to show as much of the bounds as it can.
static double fill(double start, double length, double low, double extent) {
    return extent <= length ? low + (extent - length) / 2
                            : weir_clamp(start, low, low + extent - length);
}

weir_camera weir_camera_around(weir_camera camera, weir_rect bounds, weir_rect focus) {
    weir_rect view = weir_camera_view(centred(camera, camera.zoom, weir_rect_centre(focus)));
    view.height -= TOOLS_HEIGHT / camera.zoom;
    camera.origin = (weir_point){fill(view.x, view.width, bounds.x, bounds.width),
                                 fill(view.y, view.height, bounds.y, bounds.height)};
    return camera;
}

static double zoom_with_room(weir_camera camera, weir_rect rect) {
    return filled_with(camera, weir_rect_grown(rect, EDGE_ROOM)).zoom;
}

bool weir_camera_can_read(weir_camera camera, weir_rect rect) {
    return zoom_with_room(camera, rect) >= BARELY_READABLE_ZOOM;
}

weir_camera weir_camera_opening(weir_camera camera, weir_rect bounds, weir_rect focus) {
    weir_camera whole = weir_camera_fitted(camera, bounds);
    if (whole.zoom >= LEAST_WHOLE_ZOOM)
        return whole;
    double zoom = fmin(weir_clamp(camera.width / bounds.width, READABLE_ZOOM, 1),
                       fmax(zoom_with_room(camera, focus), BARELY_READABLE_ZOOM));
    // Rather than cut a little off the sides.
    if (camera.width / bounds.width >= fmax(0.85 * zoom, BARELY_READABLE_ZOOM))
        zoom = fmin(zoom, camera.width / bounds.width);
    camera.zoom = zoom;
    return weir_camera_around(camera, bounds, focus);
}

weir_camera weir_camera_showing(weir_camera camera, weir_rect rect) {
    weir_rect view = weir_camera_view(camera);
    weir_rect inner = weir_rect_grown(view, -EDGE_ROOM / 2.0 / camera.zoom);
    if (rect.x < inner.x || weir_rect_right(rect) > weir_rect_right(inner))
        camera.origin.x = fmin(weir_rect_centre(rect).x - view.width / 2, rect.x - EDGE_ROOM);
    weir_point centre = weir_rect_centre(weir_camera_to_canvas(camera, rect));
    bool covered = centre.x > camera.width - CORNER_WIDTH - EDGE_ROOM &&
                   centre.y > camera.height - CORNER_HEIGHT;
    if (covered || rect.y < inner.y || weir_rect_bottom(rect) > weir_rect_bottom(inner))
        camera.origin.y = fmin(weir_rect_centre(rect).y - view.height / 2, rect.y - EDGE_ROOM);
    return camera;
}

weir_camera weir_camera_confined(weir_camera camera, weir_rect bounds) {
    weir_rect view = weir_camera_view(camera);
    double across = fmin(ALWAYS_IN_SIGHT / camera.zoom, bounds.width);
    double down = fmin(ALWAYS_IN_SIGHT / camera.zoom, bounds.height);
    camera.origin.x =
        weir_clamp(view.x, bounds.x + across - view.width, weir_rect_right(bounds) - across);
    camera.origin.y =
        weir_clamp(view.y, bounds.y + down - view.height, weir_rect_bottom(bounds) - down);
    return camera;
}

weir_camera weir_camera_between(weir_camera from, weir_camera to, double share) {
    to.origin.x += (from.origin.x - to.origin.x) * (1 - share);
    to.origin.y += (from.origin.y - to.origin.y) * (1 - share);
    to.zoom = 1 / (share / to.zoom + (1 - share) / from.zoom);
    return to;
}
