// A job or a plan made ready to draw, and where in a trace a finding is best seen. The window and
// `weir render` both start here.
#ifndef WEIR_VIZ_PICTURE_H
#define WEIR_VIZ_PICTURE_H

#include "analysis/replay.h"
#include "viz/overlay.h"

typedef enum {
    WEIR_VIEW_JOB,
    WEIR_VIEW_PLAN,
    WEIR_VIEW_COUNT,
} weir_view;

typedef struct weir_picture {
    weir_diagram diagram;
    weir_fold fold;
    weir_overlay overlay;
    bool *open; // for each item; it starts as the fold's first depth says
    // If it is narrowed: the picture that it was made from, and the node whose ancestors it keeps.
    struct weir_picture *whole;
    weir_id descendant;
} weir_picture;

// The picture is in the arena. The plan view needs a graph that has a plan.
WEIR_MUST_USE weir_error *weir_picture_create(weir_arena *arena, const weir_trace_graph *graph,
                                              weir_view view, weir_picture **out);
// A picture of the node and its ancestors, with all the rest in one group. It shares the diagram of
// `whole`, of which it reads nothing that changes.
WEIR_MUST_USE weir_error *weir_picture_narrow(weir_arena *arena, weir_picture *whole, weir_id node,
                                              weir_picture **out);

// The graph that the finding is about, or the first if it names none.
int32_t weir_finding_graph(const weir_trace_contents *contents, const weir_finding *finding);
weir_view weir_finding_view(const weir_trace_graph *graph, const weir_finding *finding);
// The step to show it at, or INT64_MAX for the end of the recording, where waits are seen.
int64_t weir_finding_moment(const weir_finding *finding);
// Whether the cursor is where the finding's marks hold. `replay` is NULL if nothing was run.
bool weir_finding_is_current(const weir_finding *finding, const weir_replay *replay);
// Whether there is anything to step through.
bool weir_graph_was_run(const weir_trace_contents *contents, int32_t graph);

#endif
