// Halves a stream's range of sequence numbers until each part takes only a few pixels. So a firing
// or a pause that is wide enough to see is always found, however many surround it.
#include <glib.h>

#include "viz/timeline/reading.h"

typedef struct {
    weir_scene *scene;
    const weir_probe *probe;
} survey;

static weir_span span_of(const survey *s, weir_recorded_firing firing) {
    const weir_plan *plan = s->scene->timeline->graphs.at[s->probe->graph].plan;
    weir_firing planned = weir_stream_firing(&plan->streams.at[s->probe->stream], firing.sequence);
    weir_replay_event event = {false, planned.task, planned.micro_batch, firing.start_ns,
                               firing.end_ns};
    return weir_span_of_firing(s->probe->graph, firing.sequence / s->probe->length, &event);
}

static weir_error *add_one(const survey *s, weir_span span) {
    return weir_scene_add(s->scene, weir_row_of_task(s->scene->timeline, span.graph, span.task),
                          span);
}

// Adds `from` and all that comes before `to`. Nothing is recorded from `limit` up to `to`.
static weir_error *add_between(const survey *s, weir_recorded_firing from, int64_t limit,
                               weir_recorded_firing to) {
    weir_id row = s->scene->timeline->graphs.at[s->probe->graph].streams[s->probe->stream].firings;
    weir_span span = span_of(s, from);
    int64_t count = to.sequence - from.sequence;
    if (count > 1 &&
        (double)(to.start_ns - from.start_ns) <= WEIR_NARROWEST_SPAN * s->scene->request.pixel_ns) {
        span.end_ns = MAX(to.start_ns, from.start_ns);
        span.count = count;
        span.mixed = true;
        return weir_scene_add(s->scene, row, span);
    }
    while (limit - from.sequence > 1) {
        int64_t middle = from.sequence + (limit - from.sequence) / 2;
        weir_recorded_firing found;
        WEIR_TRY(weir_scene_check_wanted(s->scene));
        WEIR_TRY(weir_probe_next(s->probe, middle, limit, &found));
        if (found.sequence >= 0) {
            WEIR_TRY(add_between(s, from, middle, found));
            return add_between(s, found, limit, to);
        }
        limit = middle;
    }
    if (count == 1)
        return add_one(s, span);
    span.end_ns = MAX(from.start_ns, from.end_ns); // its end may be among what was lost
    WEIR_TRY(add_one(s, span));
    span.kind = WEIR_SPAN_GAP;
    span.start_ns = span.end_ns;
    span.end_ns = MAX(to.start_ns, span.start_ns);
    span.count = count - 1;
    return weir_scene_add(s->scene, row, span);
}

weir_error *weir_scene_survey(weir_scene *scene, const weir_probe *probe,
                              weir_recorded_firing first, weir_recorded_firing last) {
    survey s = {scene, probe};
    if (first.sequence < 0)
        return NULL;
    // The next may lie beyond a gap, which the scene should then show.
    weir_recorded_firing next;
    WEIR_TRY(weir_probe_next(probe, last.sequence + 1, probe->end, &next));
    if (next.sequence >= 0)
        last = next;
    if (last.sequence > first.sequence)
        WEIR_TRY(add_between(&s, first, last.sequence, last));
    return add_one(&s, span_of(&s, last));
}
