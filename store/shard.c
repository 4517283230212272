#include "store/shard.h"

#include "core/proto/files.h"
#include "store/graph_rows.h"

// Each of these copies the current row of a query.
typedef weir_error *row_copier(const weir_query *row, weir_rows *rows);

// Clamped, which leaves a wrong number wrong.
static int32_t small_int(const weir_query *row, int column) {
    int64_t number = weir_query_int(row, column);
    return weir_below(number, INT32_MAX) ? (int32_t)number : -1;
}

static weir_graph_key graph_key(const weir_query *row) {
    return (weir_graph_key)weir_query_int(row, 0);
}

static weir_error *copy_process(const weir_query *row, weir_rows *rows) {
    int64_t opened = weir_query_int(row, 2), heartbeat = weir_query_int(row, 3), run_opened;
    WEIR_TRY(weir_query_run(
        weir_db_query(rows->db, "SELECT opened_unix_ns FROM processes WHERE id = 0", NULL, 0),
        &run_opened));
    if (opened < 0 || run_opened < 0 || !weir_below(heartbeat, WEIR_TIME_END))
        return weir_out_of_range("the time of a process");
    // Process 0 opens first, so an earlier time is a clock that is behind.
    rows->shift_ns = weir_below(opened - run_opened, WEIR_TIME_END / 2) ? opened - run_opened : 0;
    return WEIR_RUN(rows->db, "INSERT INTO processes VALUES (?, ?, ?, ?, ?, ?, 1)",
                    weir_int_cell(rows->process), weir_text_cell(weir_query_text(row, 0)),
                    weir_int_cell(weir_query_int(row, 1)), weir_int_cell(opened),
                    weir_int_cell(heartbeat + rows->shift_ns),
                    weir_int_cell(weir_query_int(row, 4) != 0));
}

static weir_error *copy_graph(const weir_query *row, weir_rows *rows) {
    weir_bytes protobuf = weir_query_blob(row, 1);
    weir_job *job;
    weir_plan *plan;
    WEIR_TRY(weir_graph_decode(protobuf, &job, &plan));
    weir_error *error = weir_describe_graph(rows->db, graph_key(row), protobuf, job, plan);
    weir_plan_destroy(plan);
    weir_job_destroy(job);
    return error;
}

static weir_error *copy_lane(const weir_query *row, weir_rows *rows) {
    int64_t from = weir_query_int(row, 3), to;
    if (!weir_below(from, WEIR_LANE_END))
        return weir_out_of_range("a lane");
    weir_lane_name name = {graph_key(row), small_int(row, 1), small_int(row, 2)};
    WEIR_TRY(weir_rows_lane(rows, name, &to));
    weir_query firing =
        WEIR_QUERY(row->db,
                   "SELECT key & (?2 - 1), start_ns, duration_ns FROM firing_log"
                   " WHERE key >= ?1 AND key < ?1 + ?2",
                   weir_int_cell(weir_firing_key(from, 0)), weir_int_cell(WEIR_SEQUENCE_END));
    while (weir_query_next(&firing))
        WEIR_TRY(weir_rows_firing(rows, to, weir_query_int(&firing, 0), weir_query_int(&firing, 1),
                                  weir_query_optional(&firing, 2)));
    return weir_query_end(&firing);
}

static weir_error *copy_step(const weir_query *row, weir_rows *rows) {
    int64_t graph;
    WEIR_TRY(weir_rows_graph(rows->db, graph_key(row), &graph));
    return weir_rows_step(rows, graph, weir_query_int(row, 1));
}

static weir_error *copy_meta(const weir_query *row, weir_rows *rows) {
    int64_t graph;
    WEIR_TRY(weir_rows_graph(rows->db, graph_key(row), &graph));
    weir_meta_event event = {
        .value = small_int(row, 2),
        .step = weir_query_int(row, 3),
        .micro_batch = small_int(row, 4),
        .rejected = weir_query_int(row, 5) != 0,
        .placement = weir_query_text(row, 8),
        .sbp = weir_query_text(row, 9),
    };
    WEIR_TRY(weir_meta_from_columns(weir_query_text(row, 6), weir_query_text(row, 7), &event.meta));
    return weir_rows_meta(rows, graph, small_int(row, 1), &event);
}

static weir_error *copy_finding(const weir_query *row, weir_rows *rows) {
    return weir_rows_finding(rows, weir_query_int(row, 0), weir_query_blob(row, 1));
}

static weir_error *copy_note(const weir_query *row, weir_rows *rows) {
    return weir_rows_note(rows, weir_query_int(row, 0), weir_query_text(row, 1),
                          weir_query_text(row, 2));
}

static weir_error *copy_gap(const weir_query *row, weir_rows *rows) {
    return weir_rows_gap(rows, weir_query_int(row, 1),
                         (weir_lane_name){graph_key(row), small_int(row, 2)},
                         (weir_gap){weir_query_int(row, 3), weir_query_optional(row, 4)});
}

weir_error *weir_shard_copy(weir_db *shard, weir_rows *rows) {
    static const struct {
        const char *sql;
        row_copier *copy;
    } tables[] = {
        {"SELECT host, pid, opened_unix_ns, heartbeat_ns, closed FROM processes", copy_process},
        {"SELECT key, protobuf FROM graph_protobufs JOIN graphs ON id = graph", copy_graph},
        {"SELECT key, rank, stream, l.id FROM lanes l JOIN graphs g ON g.id = graph", copy_lane},
        {"SELECT key, step FROM step_log JOIN graphs ON id = graph", copy_step},
        {"SELECT key, rank, value, step, micro_batch, rejected, shape, dtype, placement, sbp"
         " FROM meta_log x JOIN graphs g ON g.id = graph ORDER BY x.id",
         copy_meta},
        {"SELECT at_ns, protobuf FROM findings ORDER BY id", copy_finding},
        {"SELECT at_ns, key, value FROM notes", copy_note},
        {"SELECT key, ring, rank, records, step FROM gaps LEFT JOIN graphs ON id = graph",
         copy_gap},
    };
    for (int32_t i = 0; i < WEIR_LENGTH(tables); i++) {
        weir_query query = weir_db_query(shard, tables[i].sql, NULL, 0);
        while (weir_query_next(&query))
            WEIR_TRY(tables[i].copy(&query, rows));
        WEIR_TRY(weir_query_end(&query));
    }
    return weir_rows_flush(rows);
}
