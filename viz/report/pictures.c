#include "viz/export.h"
#include "viz/picture.h"
#include "viz/ranks/figure.h"
#include "viz/report/report.h"
#include "viz/timeline/figure.h"

#define FORMAT "picture.svg"

typedef struct {
    weir_arena arena;
    weir_replay *replay;
    weir_arranger arranger;
    weir_drawing *drawing;
} graph_work;

static weir_error *render_graph(graph_work *work, weir_trace *trace, const weir_finding *finding,
                                const weir_exhibit *exhibit, weir_text *svg) {
    const weir_trace_contents *contents = weir_trace_describe(trace);
    if (exhibit->graph < 0 || exhibit->graph >= contents->graphs.count ||
        (exhibit->kind == WEIR_EXHIBIT_PLAN && !contents->graphs.at[exhibit->graph].plan))
        return weir_fail(WEIR_UNSUPPORTED, "there is no such graph");
    weir_picture *picture;
    WEIR_TRY(weir_picture_create(
        &work->arena, &contents->graphs.at[exhibit->graph],
        exhibit->kind == WEIR_EXHIBIT_PLAN ? WEIR_VIEW_PLAN : WEIR_VIEW_JOB, &picture));
    if (finding && weir_finding_graph(contents, finding) != exhibit->graph)
        finding = NULL;
    if (weir_graph_was_run(contents, exhibit->graph) && (finding || exhibit->step >= 0)) {
        WEIR_TRY(weir_replay_open(trace, exhibit->graph, &work->replay));
        WEIR_TRY(exhibit->step >= 0
                     ? weir_replay_seek(work->replay, exhibit->step, exhibit->applied)
                     : weir_replay_seek(work->replay, weir_finding_moment(finding), INT32_MAX));
    }
    if (finding && weir_finding_is_current(finding, work->replay))
        weir_overlay_mark(&picture->overlay, finding);
    if (work->replay)
        weir_overlay_show_state(&picture->overlay, weir_replay_machine(work->replay),
                                weir_replay_where(work->replay).step);
    weir_overlay_reveal(&picture->overlay, picture->open);
    if (exhibit->item >= 0 && exhibit->item < picture->fold.items.count)
        weir_fold_reveal(&picture->fold, exhibit->item, picture->open);
    WEIR_TRY(weir_drawing_create(&picture->fold, picture->open, &work->arranger, &work->drawing));
    return weir_export_render(
        &(weir_export_params){work->drawing, &picture->overlay, weir_palette_of(false)}, FORMAT,
        svg);
}

weir_error *weir_exhibit_render(weir_trace *trace, const weir_findings *findings,
                                const weir_exhibit *exhibit, weir_text *svg) {
    const weir_finding *finding = findings->count > 0 ? &findings->at[0] : NULL;
    weir_figure style = {.finding = finding, .palette = weir_palette_of(false)};
    if (exhibit->kind == WEIR_EXHIBIT_RANKS)
        return weir_ranks_render_step(trace, findings, exhibit->step, style, FORMAT, svg);
    if (exhibit->kind == WEIR_EXHIBIT_TIMELINE)
        return weir_timeline_render_step(trace, exhibit->graph, exhibit->step, style, FORMAT, svg);
    graph_work work = {0};
    weir_error *error = render_graph(&work, trace, finding, exhibit, svg);
    weir_drawing_destroy(work.drawing);
    weir_arranger_free(&work.arranger);
    if (work.replay)
        weir_replay_close(work.replay);
    weir_arena_free(&work.arena);
    return error;
}
