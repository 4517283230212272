#include "viz/timeline/timeline.h"

#include <glib.h>
#include <string.h>

#include "analysis/timing.h"
#include "viz/ranks/words.h"
#include "viz/timeline/probe.h"

enum {
    RANK_GAP = 11,
    CALLS_HEIGHT = 16,
    LONE_MEMORY_HEIGHT = 72,
    DEEPEST_SCOPE = 3,
    // Scopes are shown only while the ranks times their depth stay within this.
    MOST_SCOPE_ROWS = 6,
    MOST_UNFOLDED_RANKS = 4,
    SHORTEST_PERIOD_NS = 1000,
};

bool weir_is_schedule(const weir_trace *trace) {
    return weir_same_text(weir_trace_note(trace, "format"), "pipeline-schedule");
}

weir_pass weir_task_pass(const weir_plan *plan, weir_id task) {
    const weir_ids *nodes = &plan->tasks.at[task].nodes;
    return nodes->count > 0 ? plan->job->nodes.at[nodes->at[0]].pass : WEIR_PASS_FORWARD;
}

bool weir_task_is_micro(const weir_timeline_graph *graph, weir_id task) {
    return graph->unrolled ? weir_task_pass(graph->plan, task) != WEIR_PASS_UPDATE
                           : graph->plan->tasks.at[task].firings_per_step > 1;
}

int32_t weir_final_update(const weir_plan *plan, const weir_stream *stream) {
    int32_t position = stream->firings.count;
    for (; position > 0; position--) {
        weir_id task = stream->firings.at[position - 1].task;
        if (plan->tasks.at[task].kind == WEIR_TASK_COMPUTE &&
            weir_task_pass(plan, task) != WEIR_PASS_UPDATE)
            break;
    }
    return position;
}

size_t weir_scope_prefix(const char *scope, int32_t depth) {
    for (size_t length = 0;; length++) {
        length += strcspn(scope + length, "/");
        if (--depth == 0)
            return length;
        if (!scope[length])
            return 0;
    }
}

static weir_error *add_row(weir_arena *arena, weir_timeline *timeline, weir_row row, weir_id *id) {
    static const double heights[] = {
        [WEIR_ROW_PHASES] = 17, [WEIR_ROW_SCOPES] = 17, [WEIR_ROW_FIRINGS] = 25,
        [WEIR_ROW_POSTED] = 16, [WEIR_ROW_MEMORY] = 24, [WEIR_ROW_COLLECTIVES] = 22,
    };
    WEIR_NEED(row.title);
    weir_timeline_rank *rank = &timeline->ranks.at[row.rank];
    if (rank->first_row == WEIR_NONE) {
        rank->first_row = timeline->rows.count;
        timeline->height += timeline->rows.count ? RANK_GAP : RANK_GAP / 2;
    }
    row.y = timeline->height;
    row.height = row.height > 0 ? row.height : heights[row.kind];
    timeline->height += row.height;
    if (id)
        *id = timeline->rows.count;
    WEIR_PUSH(arena, timeline->rows, row);
    return NULL;
}

// What a stream's firings are like, which decides the rows that it gets.
typedef struct {
    int32_t computes, phases, scope_depth;
    bool posts, holds, calls;
} stream_makeup;

static stream_makeup makeup_of(const weir_timeline_graph *graph, const weir_stream *stream) {
    stream_makeup makeup = {0};
    int64_t last_phase = -1;
    int32_t update = weir_final_update(graph->plan, stream);
    WEIR_EACH (const weir_firing, firing, stream->firings) {
        const weir_task *task = &graph->plan->tasks.at[firing->task];
        makeup.calls |= task->kind == WEIR_TASK_CALL;
        *(task->overlaps ? &makeup.posts : &makeup.holds) = true;
        weir_pass pass = weir_task_pass(graph->plan, firing->task);
        makeup.computes += task->kind == WEIR_TASK_COMPUTE;
        if (task->kind != WEIR_TASK_COMPUTE ||
            (pass == WEIR_PASS_UPDATE && firing - stream->firings.at < update))
            continue;
        int64_t phase = (int64_t)firing->micro_batch * WEIR_PASS_COUNT + pass;
        makeup.phases += phase != last_phase;
        last_phase = phase;
        while (
            makeup.scope_depth < DEEPEST_SCOPE &&
            weir_scope_prefix(graph->diagram.nodes.at[firing->task].home, makeup.scope_depth + 1))
            makeup.scope_depth++;
    }
    return makeup;
}

static weir_error *add_stream(weir_arena *arena, weir_timeline *timeline, int32_t index,
                              weir_id id) {
    weir_timeline_graph *graph = &timeline->graphs.at[index];
    const weir_stream *stream = &graph->plan->streams.at[id];
    stream_makeup makeup = makeup_of(graph, stream);
    weir_stream_rows *rows = &graph->streams[id];
    if (stream->firings.count == 0 || (timeline->folded && makeup.computes == 0))
        return NULL;
    rows->first = timeline->rows.count;
    rows->computes = makeup.computes > 0;
    weir_row row = {WEIR_ROW_PHASES, stream->rank, index, id, .title = "pass"};
    // Where each firing is a phase, as in a schedule, the row would only repeat them.
    bool coarse = makeup.computes > 2 * makeup.phases;
    if (makeup.phases > 1 && coarse)
        WEIR_TRY(add_row(arena, timeline, row, NULL));
    row.kind = WEIR_ROW_SCOPES;
    row.title = "scope";
    int32_t depth = coarse ? MIN(makeup.scope_depth, MOST_SCOPE_ROWS / timeline->ranks.count) : 0;
    for (row.depth = 1; row.depth <= depth; row.depth++)
        WEIR_TRY(add_row(arena, timeline, row, NULL));
    row.kind = WEIR_ROW_FIRINGS;
    row.title = timeline->shown_graphs == 1
                    ? stream->name
                    : weir_arena_printf(arena, "%s · %s", graph->plan->job->name, stream->name);
    row.height = makeup.computes ? 0 : CALLS_HEIGHT;
    WEIR_TRY(add_row(arena, timeline, row, &rows->firings));
    if (makeup.computes && timeline->ranks.at[stream->rank].main_row == WEIR_NONE)
        timeline->ranks.at[stream->rank].main_row = rows->firings;
    rows->posted = rows->firings;
    if (!makeup.posts || !makeup.holds || timeline->estimated)
        return NULL;
    return add_row(arena, timeline,
                   (weir_row){WEIR_ROW_POSTED, stream->rank, index, id, .title = "posted"},
                   &rows->posted);
}

static weir_error *add_rank(weir_arena *arena, weir_timeline *timeline, int32_t rank,
                            weir_ids *const *streams) {
    bool has_memory = false;
    for (int32_t index = 0; index < timeline->graphs.count; index++) {
        const weir_plan *plan = timeline->graphs.at[index].plan;
        if (!plan || rank >= plan->rank_count)
            continue;
        WEIR_EACH (const weir_id, stream, streams[index][rank])
            WEIR_TRY(add_stream(arena, timeline, index, *stream));
        has_memory |= plan->memory_bytes[rank] > 0;
    }
    if (!has_memory || timeline->ranks.at[rank].first_row == WEIR_NONE)
        return NULL;
    return add_row(arena, timeline,
                   (weir_row){WEIR_ROW_MEMORY, rank, WEIR_NONE, WEIR_NONE, .title = "memory",
                              .height = timeline->ranks.count == 1 ? LONE_MEMORY_HEIGHT : 0},
                   &timeline->ranks.at[rank].memory_row);
}

static void include_time(weir_timeline *timeline, int64_t start_ns, int64_t end_ns) {
    if (start_ns < 0)
        return;
    timeline->start_ns = MIN(timeline->start_ns, start_ns);
    timeline->end_ns = MAX(timeline->end_ns, MAX(start_ns, end_ns));
}

static weir_error *measure_estimate(weir_timeline *timeline, const weir_timeline_graph *graph) {
    weir_arena scratch = {0};
    weir_step step = {0};
    weir_error *error = weir_step_estimate(&scratch, graph->plan, &step);
    WEIR_EACH (const weir_replay_event, firing, step.firings)
        include_time(timeline, firing->start_ns, firing->end_ns);
    timeline->unfinished |= step.firings.count < graph->firings_per_step;
    weir_arena_free(&scratch);
    return error;
}

static bool is_unfinished(const weir_trace_graph *graph) {
    return graph->steps_passed < graph->steps_begun;
}

static weir_error *measure_run(weir_timeline *timeline, weir_trace *trace, int32_t index) {
    const weir_trace_graph *recorded = &weir_trace_describe(trace)->graphs.at[index];
    timeline->unfinished |= is_unfinished(recorded);
    for (weir_id stream = 0; stream < recorded->plan->streams.count; stream++) {
        weir_probe probe = weir_probe_of(trace, index, stream);
        weir_recorded_firing first, last;
        WEIR_TRY(weir_probe_next(&probe, probe.first, probe.end, &first));
        WEIR_TRY(weir_probe_next(&probe, MAX(probe.end - 1, 0), probe.end, &last));
        // The first steps that were kept may have been called long before they began.
        if (recorded->first_step > 0 && timeline->graphs.at[index].streams[stream].calls) {
            timeline->end_ns = MAX(timeline->end_ns, MAX(last.start_ns, last.end_ns));
        } else {
            include_time(timeline, first.start_ns, first.end_ns);
            include_time(timeline, last.start_ns, last.end_ns);
        }
    }
    return NULL;
}

// Also lists its streams by rank.
static weir_error *add_graph(weir_arena *arena, weir_timeline *timeline, weir_trace *trace,
                             int32_t index, weir_ids **streams) {
    const weir_plan *plan = weir_trace_describe(trace)->graphs.at[index].plan;
    weir_timeline_graph *graph = &timeline->graphs.at[index];
    if (!plan)
        return NULL;
    timeline->shown_graphs++;
    *graph = (weir_timeline_graph){.plan = plan, .micro_batches = 1};
    WEIR_TRY(weir_diagram_of_plan(arena, plan, &graph->diagram));
    WEIR_ALLOC(arena, graph->streams, plan->streams.count);
    WEIR_ALLOC(arena, *streams, plan->rank_count);
    for (weir_id id = 0; id < plan->streams.count; id++) {
        const weir_stream *stream = &plan->streams.at[id];
        WEIR_PUSH(arena, (*streams)[stream->rank], id);
        stream_makeup makeup = makeup_of(graph, stream);
        graph->streams[id] =
            (weir_stream_rows){WEIR_NONE, WEIR_NONE, WEIR_NONE, makeup.calls && !makeup.computes};
        graph->firings_per_step += stream->firings.count;
        WEIR_EACH (const weir_firing, firing, stream->firings) {
            graph->micro_batches = MAX(graph->micro_batches, firing->micro_batch + 1);
            timeline->has_pass[weir_task_pass(plan, firing->task)] = true;
        }
    }
    graph->unrolled = graph->micro_batches > 1 && graph->firings_per_step == plan->tasks.count;
    return timeline->estimated ? measure_estimate(timeline, graph)
                               : measure_run(timeline, trace, index);
}

static weir_error *find_hosts(weir_arena *arena, weir_timeline *timeline,
                              const weir_trace_contents *contents) {
    weir_map hosts = {0};
    WEIR_EACH (const weir_trace_process, process, contents->processes) {
        if (!process->host)
            continue;
        if (weir_map_get(&hosts, process->host) == WEIR_NONE)
            WEIR_TRY(weir_map_put(arena, &hosts, process->host, timeline->host_count++));
        WEIR_EACH (const weir_id, rank, process->ranks)
            if (*rank < timeline->ranks.count)
                timeline->ranks.at[*rank].host = weir_map_get(&hosts, process->host);
    }
    return NULL;
}

static weir_error *add_imported(weir_arena *arena, weir_timeline *timeline, weir_trace *trace) {
    weir_grid *grid;
    WEIR_TRY(weir_grid_read(arena, trace, WEIR_LAST_STEPS, &grid));
    timeline->grid = grid;
    timeline->unfinished = grid->waits.count > 0;
    WEIR_EACH (const weir_collective, row, grid->table.rows)
        include_time(timeline, row->entered_ns, row->done_ns);
    for (int32_t rank = 0; rank < timeline->ranks.count; rank++)
        WEIR_TRY(add_row(arena, timeline,
                         (weir_row){WEIR_ROW_COLLECTIVES, rank, WEIR_NONE, WEIR_NONE, .title = ""},
                         &timeline->ranks.at[rank].main_row));
    return NULL;
}

weir_error *weir_timeline_create(weir_arena *arena, weir_trace *trace, int32_t graph,
                                 weir_stream_choice choice, weir_timeline *out) {
    const weir_trace_contents *contents = weir_trace_describe(trace);
    bool imported = weir_trace_is_imported(trace);
    *out = (weir_timeline){.estimated = !imported && contents->status == WEIR_RUN_NONE,
                           .start_ns = INT64_MAX};
    int32_t rank_count = weir_ranks_in(contents);
    for (int32_t rank = 0; rank < rank_count; rank++)
        WEIR_PUSH(arena, out->ranks, (weir_timeline_rank){WEIR_NONE, WEIR_NONE, WEIR_NONE});
    weir_ids **streams;
    WEIR_ALLOC(arena, streams, contents->graphs.count);
    WEIR_ALLOC(arena, out->graphs.at, contents->graphs.count);
    out->graphs.count = contents->graphs.count;
    for (int32_t index = 0; index < out->graphs.count; index++)
        if (index == graph || is_unfinished(&contents->graphs.at[index]))
            WEIR_TRY(add_graph(arena, out, trace, index, &streams[index]));
    // A stall was recorded while it lasted, and the run may have got past it.
    WEIR_EACH (const weir_finding, finding, contents->findings)
        out->unfinished |=
            finding->waits.count > 0 && !finding->warning && !weir_finding_is_stall(finding);
    out->folded =
        out->estimated || choice == WEIR_STREAMS_COMPUTING ||
        (choice == WEIR_STREAMS_BY_SIZE && rank_count > MOST_UNFOLDED_RANKS && !out->unfinished);
    for (int32_t rank = 0; rank < rank_count; rank++)
        WEIR_TRY(add_rank(arena, out, rank, streams));
    if (imported)
        WEIR_TRY(add_imported(arena, out, trace));
    if (out->start_ns == INT64_MAX)
        out->start_ns = out->rows.count = 0;
    out->height += RANK_GAP / 2.0;
    return find_hosts(arena, out, contents);
}

static weir_period with_margins(const weir_timeline *timeline, weir_period period) {
    int64_t length = MAX(period.to_ns - period.from_ns,
                         timeline->estimated ? WEIR_ESTIMATED_FIRING_NS : SHORTEST_PERIOD_NS);
    bool open = timeline->unfinished && period.to_ns >= timeline->end_ns;
    return (weir_period){period.from_ns - length / 50,
                         period.from_ns + length + (open ? length / 3 : length / 50)};
}

weir_period weir_timeline_whole(const weir_timeline *timeline) {
    return with_margins(timeline, (weir_period){timeline->start_ns, timeline->end_ns});
}

weir_error *weir_timeline_step(const weir_timeline *timeline, weir_trace *trace, int32_t graph,
                               int64_t step, weir_period *out) {
    *out = weir_timeline_whole(timeline);
    if (timeline->estimated || graph < 0 || graph >= timeline->graphs.count)
        return NULL;
    const weir_trace_graph *recorded = &weir_trace_describe(trace)->graphs.at[graph];
    bool ending = step >= recorded->steps_passed;
    weir_period period;
    // An end is best understood beside the last step that went well.
    WEIR_TRY(weir_probe_step(timeline, trace, graph, ending ? weir_typical_step(recorded) : step,
                             &period));
    if (ending)
        period.to_ns = timeline->end_ns;
    if (period.from_ns >= 0)
        *out = with_margins(timeline, period);
    return NULL;
}
