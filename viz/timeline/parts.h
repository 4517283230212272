// What the parts of the timeline's painter share.
#ifndef WEIR_VIZ_TIMELINE_PARTS_H
#define WEIR_VIZ_TIMELINE_PARTS_H

#include "viz/timeline/view.h"

enum {
    WEIR_MOST_GUARDED_LABELS = 1024,
};

// Where text has been written, so that the lines that are drawn later can pass behind it.
typedef struct {
    weir_rect at[WEIR_MOST_GUARDED_LABELS];
    int32_t count;
} weir_written;

typedef struct {
    const weir_timeline_painting *painting;
    const weir_timeline_view *view;
    const weir_timeline *timeline;
    const weir_scene *scene; // or NULL
    const weir_ink *ink;
    const weir_palette *palette;
    weir_rect plot;
    weir_id first_row, end_row; // in sight
    weir_written *written;
} weir_timeline_brush;

void weir_paint_row(const weir_timeline_brush *brush, weir_id row);
// Ticks and steps, with their lines across the rows.
void weir_paint_ruler(const weir_timeline_brush *brush);
void weir_paint_row_names(const weir_timeline_brush *brush);
void weir_paint_legend(const weir_timeline_brush *brush);

// These serve the legend too.
void weir_paint_work(const weir_ink *ink, weir_rect area, weir_colour colour, weir_pass pass);
void weir_paint_meeting(const weir_ink *ink, weir_rect area, weir_colour colour);
void weir_paint_loose_end(const weir_ink *ink, weir_point centre);
void weir_paint_whisker(const weir_ink *ink, weir_point centre, double reach, weir_colour colour);
void weir_paint_crowd(const weir_ink *ink, weir_rect area, weir_colour colour);
void weir_paint_waiting(const weir_ink *ink, weir_rect area, weir_colour colour);

#endif
