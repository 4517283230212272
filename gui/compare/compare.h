// What the parts of the comparison's page share. It shows two graphs, or two lists of calls.
#ifndef WEIR_GUI_COMPARE_COMPARE_H
#define WEIR_GUI_COMPARE_COMPARE_H

#include "api/diff.h"
#include "gui/camera.h"
#include "gui/pages/board.h"
#include "gui/pages/parts.h"
#include "viz/ranks/pairing.h"

// What is worked out on another thread.
typedef struct {
    weir_difference difference;
    weir_picture *pictures[2]; // of the jobs; NULL if calls are compared
    // Those that do not merely follow from another, after the op at which two runs part.
    WEIR_VEC(weir_job_change) stops;

    weir_caller callers[2];
    weir_pairing pairing;
} weir_comparison;

typedef struct weir_compare_pane weir_compare_pane;

typedef struct {
    weir_compare_pane *pane;
    GtkWidget *title, *board;
    weir_drawing *drawing; // or NULL
    GCancellable *laying_out;
    weir_camera camera;
    weir_id selected; // an item
    weir_id wanted;   // an item to bring to the middle, once there is a drawing and a size
} weir_compare_side;

struct weir_compare_pane {
    WeirState *state;
    GtkWidget *holder, *summary, *position, *views, *rows, *rank_bar, *rank_buttons[2],
        *ranks_offer;
    weir_document *other; // NULL if ranks of one run are compared
    GCancellable *loading, *comparing;
    weir_arena *shared;          // holds the comparison
    weir_comparison *comparison; // or NULL
    weir_compare_side sides[2];
    int32_t at; // among the stops or the pairs, or WEIR_NONE
    bool updating;
};

// The first is the window's own.
weir_document *weir_compare_document(const weir_compare_pane *pane, int side);
// After `at` has changed.
void weir_compare_announce(weir_compare_pane *pane);

// graphs.c
GtkWidget *weir_compare_graphs_new(weir_compare_pane *pane);
WEIR_MUST_USE weir_error *weir_compare_graphs_read(weir_arena *arena, weir_trace *first,
                                                   weir_trace *second, weir_comparison *out);
// With WEIR_NONE it shows the start of both.
void weir_compare_graphs_go_to(weir_compare_pane *pane, int32_t stop);
void weir_compare_graphs_forget(weir_compare_pane *pane);
void weir_compare_graphs_describe(const weir_compare_pane *pane, weir_sheet *sheet);
// These move both sides. A factor of 0 is the actual size, and one below that fits.
void weir_compare_graphs_zoom(weir_compare_pane *pane, double factor, weir_point about);
void weir_compare_graphs_move(weir_compare_pane *pane, weir_point by);
void weir_compare_graphs_toggle(weir_compare_pane *pane);
WEIR_MUST_USE weir_error *weir_compare_graphs_take_still(const weir_compare_pane *pane,
                                                         weir_still *still);

// calls.c
GtkWidget *weir_compare_calls_new(weir_compare_pane *pane);
// `second` is NULL for two ranks of the first. A rank of -1 is chosen for the user.
WEIR_MUST_USE weir_error *weir_compare_calls_read(weir_arena *arena, weir_trace *first,
                                                  weir_trace *second, const int32_t ranks[2],
                                                  weir_comparison *out);
void weir_compare_calls_show(weir_compare_pane *pane);
void weir_compare_calls_describe(const weir_compare_pane *pane, weir_sheet *sheet);

#endif
