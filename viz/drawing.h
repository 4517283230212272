// A folded diagram with some groups open, laid out: what the painter draws and the pointer hits.
// It never changes, and it knows nothing of a run, so stepping never causes a new layout.
#ifndef WEIR_VIZ_DRAWING_H
#define WEIR_VIZ_DRAWING_H

#include <stdatomic.h>

#include "viz/arrange.h"
#include "viz/fold.h"
#include "viz/geometry.h"

// An edge that would cross more layers than this is left out, and shown as a stub at each end.
#define WEIR_LONGEST_EDGE 16

// A node, a closed group, or the frame of an open one.
typedef struct {
    weir_rect rect;
    double spine;         // the x at which it hangs in its parent, open or closed
    double heading_width; // of a frame
    weir_id item;
    weir_id parent; // a box; WEIR_NONE for box 0, which is the root and is not drawn
    bool open;
    weir_ids children; // boxes
    weir_ids tags;
} weir_box;

// The label under a box for a wire that leaves it. Edges start from it, and a wire that goes
// nowhere still has one. A box with too many wires has one tag for all the rest.
typedef struct {
    weir_rect rect;
    weir_id box;
    weir_ids wires;
    const char *label;
    bool for_later; // all that a group hands to other parts of a training step
} weir_tag;

typedef struct {
    weir_id tag, target; // the target is a box that is not open
    bool stub;           // it has its two ends only
    bool aside; // it is a stub only because its tag feeds so many, so its target still lies below
    // Each is joined to the next by a curve that is vertical at both.
    WEIR_VEC(weir_point) points;
    weir_rect bounds;
} weir_flow;

// Two boxes that hold members of one meeting.
typedef struct {
    weir_id first, second;
} weir_bridge;

typedef struct weir_route_memory weir_route_memory;

typedef struct {
    weir_arena arena;
    atomic_int sharers; // besides its maker
    const weir_fold *fold;
    WEIR_VEC(weir_box) boxes; // each before those inside it
    WEIR_VEC(weir_tag) tags;
    WEIR_VEC(weir_flow) flows;
    WEIR_VEC(weir_bridge) bridges;
    weir_id *box_of;     // for each item: its box, or that of the closed group that hides it
    weir_id *tag_of;     // for each wire; WEIR_NONE if it is hidden
    const char *trouble; // why Graphviz could not lay out some group, or NULL
    weir_route_memory *routes;
} weir_drawing;

// `open` has a flag for each item. The fold must outlive the drawing.
WEIR_MUST_USE weir_error *weir_drawing_create(const weir_fold *fold, const bool *open,
                                              weir_arranger *arranger, weir_drawing **out);
// Returns it. It then lasts until it has been destroyed once more, on any thread.
weir_drawing *weir_drawing_share(weir_drawing *drawing);
void weir_drawing_destroy(weir_drawing *drawing);

static inline weir_side weir_box_column(const weir_drawing *drawing, weir_id box) {
    return drawing->fold->items.at[drawing->boxes.at[box].item].column;
}

// What can be selected: an item, or else a wire, or neither.
typedef struct {
    weir_id item, wire;
} weir_pick;

#define WEIR_NO_PICK ((weir_pick){WEIR_NONE, WEIR_NONE})

static inline bool weir_picks(weir_pick pick) {
    return pick.item != WEIR_NONE || pick.wire != WEIR_NONE;
}

// The innermost thing at the point. An open group is picked by its heading only. `on_expander` is
// set to whether the point is on a group's arrow.
weir_pick weir_drawing_pick(const weir_drawing *drawing, weir_point at, bool *on_expander);
// Where the pick is shown, or what hides it; for an open group, its heading. False for no pick.
bool weir_drawing_locate(const weir_drawing *drawing, weir_pick pick, weir_rect *out);
// The item of the box nearest to this item's in a direction, such as {0, 1} for down, or WEIR_NONE.
weir_id weir_drawing_neighbour(const weir_drawing *drawing, weir_id item, weir_point direction);

#endif
