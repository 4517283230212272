// Puts one step's timing and memory into a scene.
#include <glib.h>
#include <string.h>

#include "analysis/memory.h"
#include "analysis/timing.h"
#include "viz/timeline/reading.h"

typedef struct {
    weir_scene *scene;
    const weir_timeline_graph *graph;
    int32_t index; // of the graph
    weir_timing timing;
    int64_t *waited_ns; // for each firing
} step_reading;

static weir_span span_of(const step_reading *r, weir_span_kind kind, int64_t start_ns,
                         int64_t end_ns) {
    return (weir_span){.kind = kind,
                       .start_ns = start_ns,
                       .end_ns = end_ns < 0 ? WEIR_NEVER : end_ns,
                       .graph = r->index,
                       .step = r->timing.step.number,
                       .task = WEIR_NONE};
}

weir_span weir_span_of_firing(int32_t graph, int64_t step, const weir_replay_event *firing) {
    return (weir_span){.kind = WEIR_SPAN_FIRING,
                       .start_ns = firing->start_ns,
                       .end_ns = firing->end_ns < 0 ? WEIR_NEVER : firing->end_ns,
                       .count = 1,
                       .graph = graph,
                       .micro_batch = firing->micro_batch,
                       .step = step,
                       .task = firing->task};
}

// In a folded timeline the task's stream may have no row.
static weir_id row_near(const step_reading *r, weir_id task) {
    const weir_timeline *timeline = r->scene->timeline;
    weir_id row = weir_row_of_task(timeline, r->index, task);
    return row != WEIR_NONE ? row
                            : timeline->ranks.at[r->graph->plan->tasks.at[task].rank].main_row;
}

static weir_error *add_firings(const step_reading *r, weir_id stream) {
    const weir_step *step = &r->timing.step;
    const weir_replay_event *firings = step->firings.at;
    for (int32_t i = step->first[stream], end = step->first[stream + 1]; i < end; i++) {
        if (step->estimated && r->graph->plan->tasks.at[firings[i].task].kind != WEIR_TASK_COMPUTE)
            continue;
        weir_span span = weir_span_of_firing(r->index, step->number, &firings[i]);
        span.waited_ns = r->waited_ns[i];
        WEIR_TRY(weir_scene_add(r->scene, row_near(r, span.task), span));
    }
    return NULL;
}

static bool continues(const step_reading *r, const weir_row *row, const weir_span *band,
                      const weir_replay_event *firing) {
    const weir_plan *plan = r->graph->plan;
    if (band->micro_batch != firing->micro_batch ||
        weir_task_pass(plan, band->task) != weir_task_pass(plan, firing->task))
        return false;
    if (row->kind == WEIR_ROW_PHASES)
        return true;
    const char *a = r->graph->diagram.nodes.at[band->task].home;
    const char *b = r->graph->diagram.nodes.at[firing->task].home;
    size_t length = weir_scope_prefix(a, row->depth);
    return length == weir_scope_prefix(b, row->depth) && memcmp(a, b, length) == 0;
}

static weir_error *end_band(const step_reading *r, weir_id id, const weir_span *band) {
    const weir_row *row = &r->scene->timeline->rows.at[id];
    if (band->task == WEIR_NONE ||
        (row->kind == WEIR_ROW_SCOPES &&
         weir_scope_prefix(r->graph->diagram.nodes.at[band->task].home, row->depth) == 0))
        return NULL;
    return weir_scene_add(r->scene, id, *band);
}

static weir_error *add_bands(const step_reading *r, weir_id id) {
    const weir_row *row = &r->scene->timeline->rows.at[id];
    const weir_step *step = &r->timing.step;
    const weir_plan *plan = r->graph->plan;
    int32_t update =
        step->first[row->stream] + weir_final_update(plan, &plan->streams.at[row->stream]);
    weir_span band = {.task = WEIR_NONE};
    for (int32_t i = step->first[row->stream]; i < step->first[row->stream + 1]; i++) {
        const weir_replay_event *firing = &step->firings.at[i];
        if (firing->inferred || plan->tasks.at[firing->task].kind != WEIR_TASK_COMPUTE ||
            (i < update && weir_task_pass(plan, firing->task) == WEIR_PASS_UPDATE))
            continue;
        weir_span next = weir_span_of_firing(r->index, step->number, firing);
        next.kind = row->kind == WEIR_ROW_PHASES ? WEIR_SPAN_PHASE : WEIR_SPAN_SCOPE;
        if (band.task != WEIR_NONE && continues(r, row, &band, firing)) {
            band.end_ns = next.end_ns;
            // One that fires for each micro-batch stands for the band, if any does.
            if (weir_task_is_micro(r->graph, next.task))
                band.task = next.task;
            continue;
        }
        WEIR_TRY(end_band(r, id, &band));
        band = next;
    }
    return end_band(r, id, &band);
}

static weir_error *add_waits(const step_reading *r) {
    const weir_timeline *timeline = r->scene->timeline;
    WEIR_EACH (const weir_timed_wait, wait, r->timing.waits) {
        weir_span span = span_of(r, WEIR_SPAN_WAIT, wait->start_ns, wait->end_ns);
        const weir_task *task = &r->graph->plan->tasks.at[wait->task];
        bool within = wait->need.kind == WEIR_NEEDS_PEER;
        // A posted transfer waits while its stream works, and an estimate has no row for that.
        if (timeline->estimated && within && task->overlaps)
            continue;
        // A stream that only serves the others is idle rather than held up.
        if (!within && wait->end_ns >= 0 && !r->graph->streams[task->stream].computes)
            continue;
        // After a run's last step every stream waits for a call that need never come.
        if (wait->end_ns < 0 && !timeline->unfinished)
            continue;
        span.task = wait->task;
        span.need = wait->need;
        if (wait->firing != WEIR_NONE)
            span.micro_batch = r->timing.step.firings.at[wait->firing].micro_batch;
        const weir_stream_rows *rows = &r->graph->streams[task->stream];
        WEIR_TRY(weir_scene_add(r->scene, within && task->overlaps ? rows->posted : rows->firings,
                                span));
    }
    WEIR_EACH (const weir_bubble, bubble, r->timing.bubbles)
        WEIR_TRY(weir_scene_add(r->scene, timeline->ranks.at[bubble->rank].main_row,
                                span_of(r, WEIR_SPAN_BUBBLE, bubble->start_ns, bubble->end_ns)));
    return NULL;
}

static weir_error *add_arrow(const step_reading *r, const weir_transfer *transfer) {
    const weir_plan *plan = r->graph->plan;
    const weir_replay_event *firings = r->timing.step.firings.at;
    weir_arrow arrow = {{WEIR_NONE, WEIR_NEVER}, {WEIR_NONE, WEIR_NEVER}};
    WEIR_EACH (const weir_id, member, plan->meetings.at[transfer->meeting].members)
        (plan->tasks.at[*member].kind == WEIR_TASK_SEND ? &arrow.from : &arrow.to)->row =
            row_near(r, *member);
    if (arrow.from.row == WEIR_NONE || arrow.to.row == WEIR_NONE)
        return NULL;
    if (transfer->send != WEIR_NONE)
        arrow.from.time_ns = firings[transfer->send].start_ns;
    if (transfer->receive != WEIR_NONE)
        arrow.to.time_ns =
            MAX(firings[transfer->receive].start_ns, firings[transfer->receive].end_ns);
    const weir_timeline *timeline = r->scene->timeline;
    arrow.uncertain = timeline->ranks.at[timeline->rows.at[arrow.from.row].rank].host !=
                      timeline->ranks.at[timeline->rows.at[arrow.to.row].rank].host;
    if (transfer->send != WEIR_NONE && transfer->receive != WEIR_NONE &&
        firings[transfer->receive].end_ns >= 0 && arrow.uncertain)
        r->scene->skew_ns = MAX(r->scene->skew_ns, arrow.from.time_ns - arrow.to.time_ns);
    if (weir_scene_covers(r->scene, MIN(arrow.from.time_ns, arrow.to.time_ns),
                          MAX(arrow.from.time_ns, arrow.to.time_ns)))
        WEIR_PUSH(r->scene->arena, r->scene->arrows, arrow);
    return NULL;
}

// A path that changes rows many times in a pixel gets one piece on each.
static weir_error *add_critical_path(const step_reading *r, weir_arena *scratch) {
    weir_scene *scene = r->scene;
    bool joined = false;
    int32_t *latest; // for each row: its last piece, plus one
    WEIR_ALLOC(scratch, latest, scene->timeline->rows.count);
    WEIR_EACH (const weir_path_link, link, r->timing.critical_path) {
        const weir_replay_event *firing = &r->timing.step.firings.at[link->firing];
        int64_t end = MAX(firing->start_ns, firing->end_ns);
        weir_path_piece piece = {row_near(r, firing->task), end - link->work_ns, end, joined};
        if (piece.row == WEIR_NONE || link->work_ns <= 0)
            continue;
        int32_t *count = &latest[piece.row];
        weir_path_piece *last = *count ? &scene->critical_path.at[*count - 1] : NULL;
        if (last && (*count == scene->critical_path.count ||
                     (double)piece.end_ns - (double)last->end_ns < scene->request.pixel_ns)) {
            last->end_ns = piece.end_ns;
        } else {
            WEIR_PUSH(scene->arena, scene->critical_path, piece);
            *count = scene->critical_path.count;
        }
        joined = true;
    }
    return NULL;
}

static weir_error *add_memory(const step_reading *r, weir_arena *scratch) {
    weir_rank_memory *ranks;
    WEIR_TRY(weir_step_memory(scratch, &r->timing.step, &ranks));
    for (int32_t rank = 0; rank < r->graph->plan->rank_count; rank++) {
        const weir_rank_memory *memory = &ranks[rank];
        for (int32_t i = 0; i < memory->samples.count; i++) {
            const weir_memory_sample *sample = &memory->samples.at[i];
            int64_t end =
                i + 1 < memory->samples.count ? sample[1].time_ns : r->timing.ranks[rank].end_ns;
            weir_span span =
                span_of(r, WEIR_SPAN_MEMORY, sample->time_ns, MAX(end, sample->time_ns));
            span.bytes = sample->bytes;
            if (sample->applied == memory->peak.applied)
                span.task = memory->peak_task;
            WEIR_TRY(weir_scene_add(r->scene, r->scene->timeline->ranks.at[rank].memory_row, span));
        }
    }
    return NULL;
}

// The share of all ranks' time, from the first firing of any to the last, in which they are idle.
static double idle_share(const step_reading *r) {
    const weir_timeline *timeline = r->scene->timeline;
    double working = 0;
    for (int32_t rank = 0; rank < r->graph->plan->rank_count; rank++)
        working += (double)r->timing.ranks[rank].working_ns;
    double all = (double)(timeline->end_ns - timeline->start_ns) * r->graph->plan->rank_count;
    return all > 0 ? 1 - working / all : 0;
}

static weir_error *add_step(step_reading *r, weir_trace *trace, weir_arena *scratch, int64_t step) {
    WEIR_TRY(weir_scene_check_wanted(r->scene));
    WEIR_TRY(weir_time_step(trace, scratch, r->index, step, &r->timing));
    WEIR_ALLOC(scratch, r->waited_ns, r->timing.step.firings.count);
    WEIR_EACH (const weir_timed_wait, wait, r->timing.waits)
        if (wait->need.kind == WEIR_NEEDS_PEER && wait->firing != WEIR_NONE && wait->end_ns >= 0)
            r->waited_ns[wait->firing] = wait->end_ns - wait->start_ns;
    for (weir_id stream = 0; stream < r->graph->plan->streams.count; stream++) {
        const weir_stream_rows *rows = &r->graph->streams[stream];
        if (rows->calls || rows->first == WEIR_NONE)
            continue;
        WEIR_TRY(add_firings(r, stream));
        for (weir_id row = rows->first; row < rows->firings; row++)
            WEIR_TRY(add_bands(r, row));
    }
    WEIR_TRY(add_waits(r));
    WEIR_EACH (const weir_transfer, transfer, r->timing.transfers)
        WEIR_TRY(add_arrow(r, transfer));
    WEIR_TRY(add_critical_path(r, scratch));
    if (r->timing.step.estimated)
        r->scene->bubble_share = idle_share(r);
    return add_memory(r, scratch);
}

weir_error *weir_scene_add_step(weir_scene *scene, weir_trace *trace, int32_t graph, int64_t step) {
    weir_arena scratch = {0};
    step_reading reading = {scene, &scene->timeline->graphs.at[graph], graph};
    weir_error *error = add_step(&reading, trace, &scratch, step);
    weir_arena_free(&scratch);
    return error;
}
