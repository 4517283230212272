// Reads firings and metas, which stay in the database until they are asked for.
#include "store/reader.h"
#include "store/rows.h"

static weir_error *require_graph(const weir_trace *trace, int32_t graph) {
    if (!weir_below(graph, trace->graphs.count))
        return weir_fail(WEIR_INVALID, "the trace has no graph %d", graph);
    return NULL;
}

weir_error *weir_trace_plan(const weir_trace *trace, int32_t graph, const weir_plan **out) {
    WEIR_TRY(require_graph(trace, graph));
    const weir_stored_graph *stored = &trace->graphs.at[graph];
    *out = stored->plan;
    return *out ? NULL : weir_fail(WEIR_INVALID, "graph \"%s\" has no plan", stored->job->name);
}

const weir_stream_progress *weir_trace_progress(const weir_trace *trace, int32_t graph) {
    return weir_below(graph, trace->graphs.count) ? trace->graphs.at[graph].progress : NULL;
}

static weir_error *open_firings(weir_trace *trace, int32_t graph, weir_id stream, int64_t first,
                                int64_t end, weir_firing_cursor *out) {
    WEIR_TRY(require_graph(trace, graph));
    const weir_stored_graph *stored = &trace->graphs.at[graph];
    if (!stored->plan || !weir_below(stream, stored->plan->streams.count))
        return weir_fail(WEIR_INVALID, "graph \"%s\" has no stream %d", stored->job->name, stream);
    first = first < 0 ? 0 : first;
    end = end < stored->progress[stream].begun ? end : stored->progress[stream].begun;
    *out = first < end ? weir_firings_open(trace->db, stored->lanes[stream], first, end)
                       : (weir_firing_cursor){0};
    return NULL;
}

weir_error *weir_trace_firings(weir_trace *trace, weir_arena *arena, int32_t graph, weir_id stream,
                               int64_t first, int64_t end, weir_recorded_firings *out) {
    *out = (weir_recorded_firings){0};
    weir_firing_cursor cursor;
    WEIR_TRY(open_firings(trace, graph, stream, first, end, &cursor));
    for (weir_recorded_firing firing; weir_firings_next(&cursor, &firing);)
        WEIR_PUSH(arena, *out, firing);
    return weir_firings_close(&cursor);
}

weir_error *weir_trace_next_recorded(weir_trace *trace, int32_t graph, weir_id stream,
                                     int64_t first, int64_t *out) {
    weir_firing_cursor cursor;
    weir_recorded_firing firing;
    WEIR_TRY(open_firings(trace, graph, stream, first, INT64_MAX, &cursor));
    *out = weir_firings_next(&cursor, &firing) ? firing.sequence : -1;
    return weir_firings_close(&cursor);
}

static weir_error *add_times(weir_trace *trace, const weir_stored_graph *graph, weir_id id,
                             int64_t first, int64_t end, weir_task_time *times) {
    const weir_stream *stream = &graph->plan->streams.at[id];
    end = end < graph->progress[id].begun ? end : graph->progress[id].begun;
    weir_firing_cursor cursor = weir_firings_open(trace->db, graph->lanes[id], first, end);
    for (weir_recorded_firing firing; weir_firings_next(&cursor, &firing);) {
        if (firing.end_ns < 0)
            continue;
        weir_task_time *time =
            &times[stream->firings.at[firing.sequence % stream->firings.count].task];
        int64_t duration = firing.end_ns - firing.start_ns;
        time->firings++;
        time->total_ns =
            time->total_ns < WEIR_TIME_END ? time->total_ns + duration : time->total_ns;
        time->longest_ns = duration > time->longest_ns ? duration : time->longest_ns;
    }
    return weir_firings_close(&cursor);
}

static int64_t scaled(int64_t number, double factor) {
    double product = (double)number * factor + 0.5;
    return product < (double)WEIR_TIME_END ? (int64_t)product : WEIR_TIME_END;
}

// Reads about one step in `stride`. Those of a short stream are read some at a time, so that a
// look-up brings in enough to be worth it.
static weir_error *time_stream(weir_trace *trace, const weir_stored_graph *graph, weir_id id,
                               int64_t stride, weir_task_time *times) {
    const weir_stream *stream = &graph->plan->streams.at[id];
    const weir_stream_progress *progress = &graph->progress[id];
    int64_t length = stream->firings.count, first = progress->first / length;
    int64_t steps = progress->begun / length - first, together = 1 + 64 / length;
    int64_t samples = steps / together / stride;
    samples = samples ? samples : 1;
    if (stride == 1 || samples * together >= steps)
        return add_times(trace, graph, id, progress->first, progress->begun, times);
    for (int64_t i = 0, spacing = steps / samples; i < samples; i++) {
        int64_t step = first + i * spacing + (spacing - together) / 2;
        WEIR_TRY(add_times(trace, graph, id, step * length, (step + together) * length, times));
    }
    double factor = (double)steps / (double)(samples * together);
    WEIR_EACH (const weir_firing, firing, stream->firings) {
        weir_task_time *time = &times[firing->task];
        if (!time->sampled)
            *time = (weir_task_time){scaled(time->firings, factor), scaled(time->total_ns, factor),
                                     time->longest_ns, true};
    }
    return NULL;
}

weir_error *weir_trace_task_times(weir_trace *trace, weir_arena *arena, int32_t graph,
                                  weir_task_time **out) {
    WEIR_TRY(require_graph(trace, graph));
    const weir_stored_graph *stored = &trace->graphs.at[graph];
    const weir_plan *plan = stored->plan;
    WEIR_ALLOC(arena, *out, plan ? plan->tasks.count : 0);
    int64_t firings = 0;
    for (weir_id id = 0; plan && id < plan->streams.count; id++)
        firings += stored->progress[id].begun - stored->progress[id].first;
    int64_t stride = 1 + (firings - 1) / WEIR_MOST_FIRINGS_TIMED;
    for (weir_id id = 0; plan && id < plan->streams.count; id++)
        if (stored->progress[id].begun > 0)
            WEIR_TRY(time_stream(trace, stored, id, stride, *out));
    return NULL;
}

static weir_error *read_meta(const weir_trace *trace, weir_arena *arena, const weir_query *row,
                             weir_recorded_meta *out) {
    int64_t rank = weir_query_int(row, 0), micro_batch = weir_query_int(row, 1);
    if (!weir_below(rank, trace->contents.rank_count) || !weir_below(micro_batch, INT32_MAX))
        return weir_out_of_range("a tensor's rank or micro-batch");
    *out = (weir_recorded_meta){
        .rank = (int32_t)rank,
        .micro_batch = (int32_t)micro_batch,
        .placement = weir_arena_strdup(arena, weir_query_text(row, 4)),
        .sbp = weir_arena_strdup(arena, weir_query_text(row, 5)),
        .derived = weir_query_int(row, 6) != 0,
        .rejected = weir_query_int(row, 7) != 0,
    };
    WEIR_NEED(out->placement && out->sbp);
    return weir_meta_from_columns(weir_query_text(row, 2), weir_query_text(row, 3), &out->meta);
}

weir_error *weir_trace_metas(weir_trace *trace, weir_arena *arena, int32_t graph, weir_id value,
                             int64_t step, weir_recorded_metas *out) {
    *out = (weir_recorded_metas){0};
    WEIR_TRY(require_graph(trace, graph));
    const weir_stored_graph *stored = &trace->graphs.at[graph];
    if (!weir_below(value, stored->job->values.count))
        return weir_fail(WEIR_INVALID, "graph \"%s\" has no tensor %d", stored->job->name, value);
    if (!trace->db)
        return NULL;
    weir_query query = WEIR_QUERY(trace->db, weir_metas_of_value_sql, weir_int_cell(stored->row),
                                  weir_int_cell(value), weir_int_cell(step));
    while (weir_query_next(&query)) {
        weir_recorded_meta meta;
        WEIR_TRY(read_meta(trace, arena, &query, &meta));
        WEIR_PUSH(arena, *out, meta);
    }
    return weir_query_end(&query);
}
