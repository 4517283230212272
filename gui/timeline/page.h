// What the parts of the timeline's page share.
#ifndef WEIR_GUI_TIMELINE_PAGE_H
#define WEIR_GUI_TIMELINE_PAGE_H

#include "analysis/memory.h"
#include "analysis/timing.h"
#include "gui/pages/board.h"
#include "gui/pages/parts.h"
#include "viz/timeline/view.h"

// Where the time of the cursor's step went, for the inspector.
typedef struct {
    int32_t graph;
    int64_t step;
    weir_timing timing;
    weir_rank_memory *memory; // NULL until it is known
} weir_step_account;

typedef struct {
    WeirState *state;
    GtkWidget *holder, *board, *caveat, *path_button, *streams_button;
    weir_stream_choice streams;
    weir_arena *shared;      // holds the timeline; NULL until that is read
    weir_timeline_view view; // has no timeline until then
    bool stale;              // the timeline is to be read, once the page is on show
    bool placed; // the view has been put somewhere since the document or finding changed
    weir_arena *scene_arena; // shared
    weir_scene *scene;       // or NULL
    bool scene_failed;
    weir_span_pick selected, hovered;
    bool selecting; // the state is being changed to match `selected`
    int64_t followed_ns;

    weir_arena account_arena;
    weir_step_account account;
    GCancellable *reading, *framing, *reading_scene, *accounting;
} weir_timeline_pane;

// After any change to the view: repaints, and reads what is missing.
void weir_timeline_pane_update(weir_timeline_pane *pane);
// Shows the cursor's step.
void weir_timeline_pane_frame_step(weir_timeline_pane *pane);
weir_timeline_painting weir_timeline_pane_painting(const weir_timeline_pane *pane);
// Pans as little as it takes.
void weir_timeline_pane_reveal(weir_timeline_pane *pane, int64_t start_ns, int64_t end_ns);

// input.c
extern const weir_board_class weir_timeline_board;
void weir_timeline_pane_zoom(GtkWidget *page, double factor);
void weir_timeline_pane_fit(GtkWidget *page);
void weir_timeline_pane_pan(GtkWidget *page, weir_point pixels);
void weir_timeline_pane_walk(GtkWidget *page, weir_point direction);

// describe.c
bool weir_timeline_pane_describe(GtkWidget *page, weir_sheet *sheet);

#endif
