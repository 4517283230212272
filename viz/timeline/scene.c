#include <glib.h>
#include <stdlib.h>

#include "analysis/step.h"
#include "viz/timeline/reading.h"

enum {
    // Steps are read whole while they are few, or hold no more firings than this.
    FEW_STEPS = 4,
    MOST_DETAILED_FIRINGS = 120000,
    MOST_DETAILED_STEPS = 600,
    STEP_MARK_PIXELS = 70,
};

weir_error *weir_scene_check_wanted(const weir_scene *scene) {
    if (scene->request.is_unwanted && scene->request.is_unwanted(scene->request.asker))
        return weir_fail(WEIR_CANCELLED, "the timeline is no longer wanted");
    return NULL;
}

bool weir_scene_covers(const weir_scene *scene, int64_t start_ns, int64_t end_ns) {
    return end_ns >= scene->request.period.from_ns && start_ns <= scene->request.period.to_ns;
}

weir_id weir_row_of_task(const weir_timeline *timeline, int32_t graph, weir_id task) {
    const weir_timeline_graph *shown = &timeline->graphs.at[graph];
    const weir_task *record = &shown->plan->tasks.at[task];
    const weir_stream_rows *rows = &shown->streams[record->stream];
    return record->overlaps ? rows->posted : rows->firings;
}

static double pixels(const weir_scene *scene, int64_t from_ns, int64_t to_ns) {
    return ((double)to_ns - (double)from_ns) / scene->request.pixel_ns;
}

static bool is_narrow(const weir_scene *scene, const weir_span *span) {
    return pixels(scene, span->start_ns, span->end_ns) < WEIR_NARROWEST_SPAN;
}

static bool look_alike(const weir_scene *scene, const weir_span *a, const weir_span *b) {
    if (a->mixed || b->mixed || a->task == WEIR_NONE || b->task == WEIR_NONE)
        return a->mixed == b->mixed;
    const weir_plan *plan = scene->timeline->graphs.at[a->graph].plan;
    return a->step == b->step && a->micro_batch == b->micro_batch &&
           weir_task_pass(plan, a->task) == weir_task_pass(plan, b->task);
}

static bool can_merge(const weir_scene *scene, const weir_span *last, const weir_span *span) {
    if (last->kind != span->kind || last->graph != span->graph || last->end_ns == WEIR_NEVER ||
        span->end_ns == WEIR_NEVER || pixels(scene, last->end_ns, span->start_ns) > 1.5)
        return false;
    if (span->kind == WEIR_SPAN_GAP)
        return true;
    if (span->kind == WEIR_SPAN_MEMORY)
        return pixels(scene, last->start_ns, span->end_ns) < 2;
    return (span->mixed || is_narrow(scene, span)) &&
           (is_narrow(scene, last) || (last->count > 1 && look_alike(scene, last, span)));
}

weir_error *weir_scene_add(weir_scene *scene, weir_id row, weir_span span) {
    if (row < scene->request.first_row || row >= scene->request.end_row ||
        !weir_scene_covers(scene, span.start_ns, span.end_ns))
        return NULL;
    weir_layer layer = span.kind == WEIR_SPAN_BUBBLE ? WEIR_LAYER_BUBBLES
                       : span.kind == WEIR_SPAN_WAIT ? WEIR_LAYER_WAITS
                                                     : WEIR_LAYER_WORK;
    weir_spans *spans = &scene->rows[row].layers[layer];
    weir_span *last = spans->count ? &spans->at[spans->count - 1] : NULL;
    span.count = MAX(span.count, 1);
    scene->rows[row].peak_bytes = MAX(scene->rows[row].peak_bytes, span.bytes);
    if (!last || !can_merge(scene, last, &span)) {
        WEIR_PUSH(scene->arena, *spans, span);
        return NULL;
    }
    weir_span merged = span.bytes > last->bytes || span.mixed ? span : *last;
    merged.start_ns = MIN(last->start_ns, span.start_ns);
    merged.end_ns = MAX(last->end_ns, span.end_ns);
    merged.count = last->count + span.count;
    *last = merged;
    return NULL;
}

// The firings of one stream that lie at the two ends of the scene, or just beyond.
typedef struct {
    weir_probe probe;
    weir_recorded_firing first, last;
} stream_reach;

typedef struct {
    int64_t first, last;
} step_range;

typedef struct {
    WEIR_VEC(stream_reach) streams;
    WEIR_VEC(step_range) steps; // ascending, and apart
    step_range worked;          // the steps of other streams than the caller's
} graph_reach;

static int by_first_step(const void *a, const void *b) {
    const step_range *x = a, *y = b;
    return (x->first > y->first) - (x->first < y->first);
}

static void join_ranges(graph_reach *reach) {
    if (reach->steps.count > 0)
        qsort(reach->steps.at, (size_t)reach->steps.count, sizeof(step_range), by_first_step);
    int32_t kept = 0;
    WEIR_EACH (const step_range, range, reach->steps) {
        step_range *last = kept ? &reach->steps.at[kept - 1] : NULL;
        if (last && range->first <= last->last)
            last->last = MAX(last->last, range->last);
        else
            reach->steps.at[kept++] = *range;
    }
    reach->steps.count = kept;
}

static weir_error *find_reach(weir_scene *scene, weir_trace *trace, int32_t index,
                              graph_reach *reach) {
    const weir_timeline_graph *graph = &scene->timeline->graphs.at[index];
    reach->worked = (step_range){INT64_MAX, -1};
    for (weir_id stream = 0; graph->plan && stream < graph->plan->streams.count; stream++) {
        const weir_stream_rows *rows = &graph->streams[stream];
        if (rows->posted < scene->request.first_row || rows->first >= scene->request.end_row)
            continue;
        stream_reach ends = {weir_probe_of(trace, index, stream)};
        WEIR_TRY(weir_probe_at(&ends.probe, scene->request.period.from_ns, &ends.first));
        WEIR_TRY(weir_probe_at(&ends.probe, scene->request.period.to_ns, &ends.last));
        // The firing after the last may be waited for within the scene.
        step_range steps = {MAX(ends.first.sequence, 0) / ends.probe.length,
                            (ends.last.sequence + 1) / ends.probe.length};
        if (rows->calls)
            steps.first = steps.last;
        else
            reach->worked = (step_range){MIN(reach->worked.first, steps.first),
                                         MAX(reach->worked.last, steps.last)};
        WEIR_PUSH(scene->arena, reach->steps, steps);
        WEIR_PUSH(scene->arena, reach->streams, ends);
    }
    join_ranges(reach);
    return NULL;
}

static bool is_worth_detail(const weir_timeline *timeline, const graph_reach *reaches) {
    double firings = 0, most_steps = 0;
    for (int32_t index = 0; index < timeline->graphs.count; index++) {
        double steps = 0;
        WEIR_EACH (const step_range, range, reaches[index].steps)
            steps += (double)(range->last - range->first + 1);
        firings += steps * (double)timeline->graphs.at[index].firings_per_step;
        most_steps = MAX(most_steps, steps);
    }
    return most_steps <= FEW_STEPS ||
           (firings <= MOST_DETAILED_FIRINGS && most_steps <= MOST_DETAILED_STEPS);
}

static weir_error *find_loss(weir_scene *scene, weir_trace *trace, int32_t graph, int64_t number) {
    weir_arena scratch = {0};
    weir_step step = {0};
    weir_error *error = weir_step_read(trace, &scratch, graph, number, &step);
    WEIR_EACH (const weir_replay_event, firing, step.firings)
        scene->has_loss |= firing->inferred;
    weir_arena_free(&scratch);
    return error;
}

// Waits and memory cannot be worked out from firings whose times were lost.
static weir_error *choose_detail(weir_scene *scene, weir_trace *trace, const graph_reach *reaches) {
    scene->detailed = is_worth_detail(scene->timeline, reaches);
    if (!scene->detailed || weir_trace_describe(trace)->gaps.count == 0)
        return NULL;
    for (int32_t graph = 0; graph < scene->timeline->graphs.count; graph++)
        WEIR_EACH (const step_range, range, reaches[graph].steps)
            for (int64_t step = range->first; step <= range->last && !scene->has_loss; step++)
                WEIR_TRY(find_loss(scene, trace, graph, step));
    scene->detailed = !scene->has_loss;
    return NULL;
}

// Where the steps since the last mark took much room, some between are marked too, down to single
// ones. So a slow step always has a mark of its own.
static weir_error *mark_step(weir_scene *scene, weir_trace *trace, int32_t graph, int64_t step) {
    weir_period taken;
    WEIR_TRY(weir_probe_step(scene->timeline, trace, graph, step, &taken));
    for (int32_t count = 0; taken.from_ns >= 0 && count < scene->steps.count;) {
        count = scene->steps.count;
        weir_step_mark last = scene->steps.at[count - 1];
        if (last.graph == graph && step - last.step > 1 &&
            weir_scene_covers(scene, last.time_ns, taken.from_ns) &&
            pixels(scene, last.time_ns, taken.from_ns) > 4 * STEP_MARK_PIXELS)
            WEIR_TRY(mark_step(scene, trace, graph, last.step + (step - last.step) / 2));
    }
    if (taken.from_ns >= 0)
        WEIR_PUSH(scene->arena, scene->steps, (weir_step_mark){graph, step, taken.from_ns});
    return NULL;
}

static weir_error *mark_steps(weir_scene *scene, weir_trace *trace, int32_t graph,
                              step_range steps) {
    weir_period period = scene->request.period;
    int64_t from = MAX(period.from_ns, scene->timeline->start_ns);
    int64_t to = MIN(period.to_ns, scene->timeline->end_ns);
    double room = MAX(pixels(scene, from, to) / STEP_MARK_PIXELS, FEW_STEPS);
    int64_t every = 1; // 1, 2, 5, 10 and so on
    for (int turn = 0; (double)steps.last - (double)steps.first > room * (double)every; turn++)
        every = turn % 3 == 1 ? every / 2 * 5 : every * 2;
    // The last is always marked, so that any time lies between two marks.
    int64_t last = MIN(steps.last, weir_trace_describe(trace)->graphs.at[graph].steps_begun - 1);
    for (int64_t step = steps.first / every * every; step <= last;
         step = step < last ? MIN(step + every, last) : last + 1)
        WEIR_TRY(mark_step(scene, trace, graph, step));
    return NULL;
}

static int by_time(const void *a, const void *b) {
    const weir_step_mark *x = a, *y = b;
    return (x->time_ns > y->time_ns) - (x->time_ns < y->time_ns);
}

static weir_error *add_graph(weir_scene *scene, weir_trace *trace, int32_t graph,
                             const graph_reach *reach) {
    WEIR_EACH (const stream_reach, ends, reach->streams)
        if (!scene->detailed || scene->timeline->graphs.at[graph].streams[ends->probe.stream].calls)
            WEIR_TRY(weir_scene_survey(scene, &ends->probe, ends->first, ends->last));
    WEIR_EACH (const step_range, range, reach->steps)
        for (int64_t step = range->first; scene->detailed && step <= range->last; step++)
            WEIR_TRY(weir_scene_add_step(scene, trace, graph, step));
    return mark_steps(scene, trace, graph, reach->worked);
}

weir_error *weir_scene_read(weir_arena *arena, const weir_timeline *timeline, weir_trace *trace,
                            const weir_scene_request *request, weir_scene *scene) {
    *scene = (weir_scene){.arena = arena, .timeline = timeline, .request = *request};
    WEIR_ALLOC(scene->arena, scene->rows, timeline->rows.count);
    scene->detailed = true;
    if (timeline->rows.count == 0)
        return NULL;
    if (timeline->grid)
        return weir_scene_add_imported(scene);
    for (int32_t graph = 0; timeline->estimated && graph < timeline->graphs.count; graph++)
        if (timeline->graphs.at[graph].plan)
            return weir_scene_add_step(scene, trace, graph, 0);
    graph_reach *reaches;
    WEIR_ALLOC(scene->arena, reaches, timeline->graphs.count);
    for (int32_t graph = 0; graph < timeline->graphs.count; graph++)
        WEIR_TRY(find_reach(scene, trace, graph, &reaches[graph]));
    WEIR_TRY(choose_detail(scene, trace, reaches));
    for (int32_t graph = 0; graph < timeline->graphs.count; graph++)
        WEIR_TRY(add_graph(scene, trace, graph, &reaches[graph]));
    if (scene->steps.count > 0)
        qsort(scene->steps.at, (size_t)scene->steps.count, sizeof(weir_step_mark), by_time);
    return NULL;
}

int64_t weir_scene_step_at(const weir_scene *scene, int32_t graph, int64_t time_ns) {
    const weir_step_mark *before = NULL;
    WEIR_EACH (const weir_step_mark, mark, scene->steps) {
        if (mark->graph != graph)
            continue;
        if (mark->time_ns > time_ns && !before)
            return mark->step;
        if (mark->time_ns > time_ns)
            return before->step + (int64_t)((double)(mark->step - before->step) *
                                            (double)(time_ns - before->time_ns) /
                                            (double)(mark->time_ns - before->time_ns));
        before = mark;
    }
    return before ? before->step : 0;
}
