#include "viz/picture.h"

static weir_error *fold(weir_arena *arena, weir_picture *picture, const bool *kept,
                        int32_t task_count) {
    WEIR_TRY(weir_fold_diagram(arena, &picture->diagram, kept, &picture->fold));
    WEIR_TRY(weir_overlay_init(arena, &picture->fold, task_count, &picture->overlay));
    WEIR_ALLOC(arena, picture->open, picture->fold.items.count);
    weir_fold_open_first(&picture->fold, picture->open);
    return NULL;
}

weir_error *weir_picture_create(weir_arena *arena, const weir_trace_graph *graph, weir_view view,
                                weir_picture **out) {
    weir_picture *picture = NULL;
    WEIR_ALLOC(arena, picture, 1);
    WEIR_TRY(view == WEIR_VIEW_PLAN ? weir_diagram_of_plan(arena, graph->plan, &picture->diagram)
                                    : weir_diagram_of_job(arena, graph->job, &picture->diagram));
    WEIR_TRY(fold(arena, picture, NULL, graph->plan ? graph->plan->tasks.count : 0));
    *out = picture;
    return NULL;
}

weir_error *weir_picture_narrow(weir_arena *arena, weir_picture *whole, weir_id node,
                                weir_picture **out) {
    weir_picture *picture = NULL;
    bool *kept = NULL;
    WEIR_ALLOC(arena, picture, 1);
    *picture = (weir_picture){.diagram = whole->diagram, .whole = whole, .descendant = node};
    WEIR_TRY(weir_diagram_ancestors(arena, &picture->diagram, node, &kept));
    WEIR_TRY(fold(arena, picture, kept, whole->overlay.tasks.count));
    weir_fold_reveal(&picture->fold, picture->diagram.nodes.at[node].host, picture->open);
    *out = picture;
    return NULL;
}

int32_t weir_finding_graph(const weir_trace_contents *contents, const weir_finding *finding) {
    const char *name = finding->graph;
    if (!name && finding->waits.count > 0)
        name = finding->waits.at[0].graph;
    for (int32_t i = 0; i < contents->graphs.count; i++)
        if (weir_same_text(contents->graphs.at[i].job->name, name))
            return i;
    return 0;
}

weir_view weir_finding_view(const weir_trace_graph *graph, const weir_finding *finding) {
    return graph->plan && finding->waits.count > 0 ? WEIR_VIEW_PLAN : WEIR_VIEW_JOB;
}

int64_t weir_finding_moment(const weir_finding *finding) {
    return weir_finding_ends_in_waits(finding) || finding->step < 0 ? INT64_MAX : finding->step;
}

bool weir_finding_is_current(const weir_finding *finding, const weir_replay *replay) {
    if (!replay)
        return true;
    weir_replay_position at = weir_replay_where(replay);
    int64_t moment = weir_finding_moment(finding), last = weir_replay_steps(replay) - 1;
    return moment <= last ? at.step == moment : at.step == last && at.applied == at.event_count;
}

bool weir_graph_was_run(const weir_trace_contents *contents, int32_t graph) {
    return contents->status != WEIR_RUN_NONE && contents->graphs.at[graph].plan;
}
