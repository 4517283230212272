// Shows one view of the state's graph, and has it laid out when its folds change.
//
//   "changed": its drawing, its zoom or whether it is busy has changed
#ifndef WEIR_GUI_CANVAS_H
#define WEIR_GUI_CANVAS_H

#include <adwaita.h>

#include "gui/camera.h"
#include "gui/easel.h"
#include "gui/state.h"

#define WEIR_TYPE_CANVAS (weir_canvas_get_type())
G_DECLARE_FINAL_TYPE(WeirCanvas, weir_canvas, WEIR, CANVAS, WeirEasel)

WeirCanvas *weir_canvas_new(WeirState *state, weir_view view);

// NULL until the first layout is ready.
weir_drawing *weir_canvas_drawing(WeirCanvas *canvas);
bool weir_canvas_is_busy(WeirCanvas *canvas);
// Goes back to the groups that are open in the drawing, or with none closes them all.
void weir_canvas_cancel_layout(WeirCanvas *canvas);
weir_camera weir_canvas_camera(WeirCanvas *canvas);
// The item of the box that stands for the selection in the picture, or WEIR_NONE.
weir_id weir_canvas_selected_box(WeirCanvas *canvas);

// These glide there. Zooming is about the selection if that is in sight, or else the centre.
void weir_canvas_zoom_by(WeirCanvas *canvas, double factor);
void weir_canvas_zoom_to(WeirCanvas *canvas, double zoom);
void weir_canvas_pan(WeirCanvas *canvas, weir_point pixels);
void weir_canvas_fit(WeirCanvas *canvas);

// For canvas_input.c, which turns gestures into these.
void weir_canvas_add_input(WeirCanvas *canvas, WeirState *state);
void weir_canvas_jump(WeirCanvas *canvas, weir_camera to);
void weir_canvas_hover(WeirCanvas *canvas, weir_pick pick);

#endif
