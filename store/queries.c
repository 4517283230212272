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

// The firings of a stream from `next` up to `end`.
typedef struct {
    weir_query query;
    int64_t next, end;
    bool damaged;
} firing_cursor;

static firing_cursor open_firings(weir_trace *trace, int64_t lane, int64_t first, int64_t end) {
    return (firing_cursor){
        WEIR_QUERY(trace->db,
                   "SELECT key, start_ns, duration_ns FROM firing_log WHERE key >= ? AND key < ?",
                   weir_int_cell(weir_firing_key(lane, first)),
                   weir_int_cell(weir_firing_key(lane, end))),
        first, end};
}

static bool next_firing(firing_cursor *cursor, weir_recorded_firing *out) {
    if (!weir_query_next(&cursor->query))
        return false;
    int64_t sequence = weir_query_int(&cursor->query, 0) % WEIR_SEQUENCE_END,
            start = weir_query_int(&cursor->query, 1),
            duration = weir_query_optional(&cursor->query, 2);
    cursor->damaged = sequence < cursor->next || sequence >= cursor->end ||
                      !weir_below(start, 2 * WEIR_TIME_END) || duration < -1 ||
                      duration >= WEIR_TIME_END;
    if (cursor->damaged)
        return false;
    cursor->next = sequence + 1;
    *out = (weir_recorded_firing){sequence, start, duration < 0 ? -1 : start + duration};
    return true;
}

static weir_error *close_firings(firing_cursor *cursor) {
    WEIR_TRY(weir_query_end(&cursor->query));
    return cursor->damaged ? weir_out_of_range("a firing") : NULL;
}

weir_error *weir_trace_firings(weir_trace *trace, weir_arena *arena, int32_t graph, weir_id stream,
                               int64_t first, int64_t end, weir_recorded_firings *out) {
    *out = (weir_recorded_firings){0};
    WEIR_TRY(require_graph(trace, graph));
    const weir_stored_graph *stored = &trace->graphs.at[graph];
    if (!stored->plan || !weir_below(stream, stored->plan->streams.count))
        return weir_fail(WEIR_INVALID, "graph \"%s\" has no stream %d", stored->job->name, stream);
    first = first < 0 ? 0 : first;
    end = end < stored->progress[stream].begun ? end : stored->progress[stream].begun;
    if (first >= end)
        return NULL;
    firing_cursor cursor = open_firings(trace, stored->lanes[stream], first, end);
    for (weir_recorded_firing firing; next_firing(&cursor, &firing);)
        WEIR_PUSH(arena, *out, firing);
    return close_firings(&cursor);
}

weir_error *weir_trace_task_times(weir_trace *trace, weir_arena *arena, int32_t graph,
                                  weir_task_time **out) {
    WEIR_TRY(require_graph(trace, graph));
    const weir_stored_graph *stored = &trace->graphs.at[graph];
    const weir_plan *plan = stored->plan;
    WEIR_ALLOC(arena, *out, plan ? plan->tasks.count : 0);
    for (weir_id id = 0; plan && id < plan->streams.count; id++) {
        const weir_stream *stream = &plan->streams.at[id];
        if (stored->progress[id].begun == 0)
            continue;
        firing_cursor cursor =
            open_firings(trace, stored->lanes[id], 0, stored->progress[id].begun);
        for (weir_recorded_firing firing; next_firing(&cursor, &firing);) {
            if (firing.end_ns < 0)
                continue;
            weir_id task = stream->firings.at[firing.sequence % stream->firings.count].task;
            weir_task_time *time = &(*out)[task];
            int64_t duration = firing.end_ns - firing.start_ns;
            time->firings++;
            time->total_ns =
                time->total_ns < WEIR_TIME_END ? time->total_ns + duration : time->total_ns;
            time->longest_ns = duration > time->longest_ns ? duration : time->longest_ns;
        }
        WEIR_TRY(close_firings(&cursor));
    }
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
