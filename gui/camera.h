// Which part of a drawing a canvas shows. It is arithmetic alone.
#ifndef WEIR_GUI_CAMERA_H
#define WEIR_GUI_CAMERA_H

#include "viz/geometry.h"

typedef struct {
    weir_point origin; // the drawing's point at the canvas's top left corner
    double zoom;
    double width, height; // of the canvas
} weir_camera;

weir_point weir_camera_to_drawing(weir_camera camera, weir_point on_canvas);
weir_rect weir_camera_to_canvas(weir_camera camera, weir_rect in_drawing);
weir_rect weir_camera_view(weir_camera camera);

// Whether the rectangle fits at a zoom at which its text can still be made out.
bool weir_camera_can_read(weir_camera camera, weir_rect rect);

// Each returns the camera changed. `bounds` are the drawing's.
weir_camera weir_camera_zoomed(weir_camera camera, double zoom, weir_point fixed_on_canvas);
// All of the drawing, and none of it under the tools.
weir_camera weir_camera_fitted(weir_camera camera, weir_rect bounds);
// With `focus` as near to the middle as leaves the least of the canvas empty.
weir_camera weir_camera_around(weir_camera camera, weir_rect bounds, weir_rect focus);
// The first view: all of the drawing if it can be read so, and otherwise `focus` and what is near
// it.
weir_camera weir_camera_opening(weir_camera camera, weir_rect bounds, weir_rect focus);
// Does not move if the rectangle is in sight already, and not under the minimap.
weir_camera weir_camera_showing(weir_camera camera, weir_rect rect);
// Keeps some of the drawing in sight.
weir_camera weir_camera_confined(weir_camera camera, weir_rect bounds);
weir_camera weir_camera_between(weir_camera from, weir_camera to, double share);

#endif
