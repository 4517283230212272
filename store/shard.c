#include "store/shard.h"

#include <string.h>

#include "store/graph_rows.h"
#include "store/trim.h"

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
    if (weir_query_int(row, 7) != rows->process)
        return weir_fail(WEIR_BAD_FILE, "it holds the records of another process");
    if (opened < 0 || run_opened < 0 || !weir_below(heartbeat, WEIR_TIME_END))
        return weir_out_of_range("the time of a process");
    // Process 0 opens first, so an earlier time is a clock that is behind.
    rows->shift_ns = weir_below(opened - run_opened, WEIR_TIME_END / 2) ? opened - run_opened : 0;
    return WEIR_RUN(rows->db,
                    "INSERT OR REPLACE INTO processes VALUES (?, ?, ?, ?, ?, ?, 1, ?, ?, NULL, "
                    "NULL, NULL, NULL)",
                    weir_int_cell(rows->process), weir_text_cell(weir_query_text(row, 0)),
                    weir_int_cell(weir_query_int(row, 1)), weir_int_cell(opened),
                    weir_int_cell(heartbeat + rows->shift_ns),
                    weir_int_cell(weir_query_int(row, 4) != 0),
                    weir_int_cell(weir_query_int(row, 5)), weir_int_cell(weir_query_int(row, 6)));
}

static weir_error *copy_graph(const weir_query *row, weir_rows *rows) {
    int64_t graph, described;
    WEIR_TRY(weir_rows_graph(rows->db, graph_key(row), &graph));
    WEIR_TRY(weir_query_run(
        WEIR_QUERY(rows->db, "SELECT 1 FROM graph_protobufs WHERE graph = ?", weir_int_cell(graph)),
        &described));
    if (described > 0)
        return NULL;
    weir_query query = WEIR_QUERY(row->db, "SELECT protobuf FROM graph_protobufs WHERE graph = ?",
                                  weir_query_cell(row, 1));
    if (weir_query_next(&query))
        WEIR_TRY(weir_describe_encoded_graph(rows->db, graph_key(row), weir_query_blob(&query, 0)));
    return weir_query_end(&query);
}

// Lowers `first_new` to the first step of the lane that was not yet whole.
static weir_error *copy_lane(const weir_query *row, weir_rows *rows, int64_t *first_new) {
    int64_t from = weir_query_int(row, 3), length = weir_query_int(row, 4), to, step;
    if (!weir_below(from, WEIR_LANE_END))
        return weir_out_of_range("a lane");
    weir_lane_name name = {graph_key(row), small_int(row, 1), small_int(row, 2)};
    WEIR_TRY(weir_rows_lane(rows, name, &to));
    WEIR_TRY(weir_rows_extent(rows, to, length, weir_query_int(row, 5)));
    WEIR_TRY(weir_lane_steps(rows->db, to, length, &step));
    *first_new = step < *first_new ? step : *first_new;
    weir_firing_cursor cursor = weir_firings_open(row->db, from, step * length, WEIR_SEQUENCE_END);
    for (weir_recorded_firing firing; weir_firings_next(&cursor, &firing);)
        WEIR_TRY(weir_rows_firing(rows, to, firing.sequence, firing.start_ns,
                                  firing.end_ns < 0 ? -1 : firing.end_ns - firing.start_ns));
    WEIR_TRY(weir_rows_flush(rows));
    return weir_firings_close(&cursor);
}

static bool has_rowids(const weir_step_table *table) {
    return !strstr(table->create, "WITHOUT ROWID");
}

// The query gives the key of a row's graph, and then the row.
static weir_error *copy_step_rows(weir_db *shard, weir_rows *rows, weir_step_table_id table,
                                  const char *condition, const weir_cell *bounds, int32_t count) {
    const char *sql =
        weir_db_keep_sql(shard, weir_label_printf("SELECT g.key, t.* FROM %s t CROSS JOIN graphs g"
                                                  " ON g.id = t.graph WHERE %s",
                                                  weir_step_tables[table].name, condition)
                                    .chars);
    WEIR_NEED(sql);
    weir_query row = weir_db_query(shard, sql, bounds, count);
    weir_cell cells[3 + WEIR_MOST_COLUMNS];
    weir_graph_key key = 0;
    for (int64_t graph = -1; weir_query_next(&row);) {
        if (graph < 0 || key != graph_key(&row))
            WEIR_TRY(weir_rows_graph(rows->db, key = graph_key(&row), &graph));
        int32_t columns = sqlite3_column_count(row.statement) - 1;
        cells[0] = weir_int_cell(graph);
        for (int32_t i = 1; i < columns; i++)
            cells[i] = weir_query_cell(&row, i + 1);
        WEIR_TRY(weir_rows_any(rows, table, cells, columns));
    }
    return weir_query_end(&row);
}

// All that is kept by step, from the first step of the graph that is not yet whole.
static weir_error *copy_steps(const weir_query *row, weir_rows *rows) {
    int64_t graph, first_new = INT64_MAX;
    WEIR_TRY(weir_rows_graph(rows->db, graph_key(row), &graph));
    weir_cell bounds[2] = {weir_query_cell(row, 1)};
    weir_query lane = WEIR_QUERY(row->db,
                                 "SELECT key, rank, stream, l.id, length, first_step"
                                 " FROM lanes l JOIN graphs g ON g.id = graph WHERE graph = ?",
                                 bounds[0]);
    while (weir_query_next(&lane))
        WEIR_TRY(copy_lane(&lane, rows, &first_new));
    WEIR_TRY(weir_query_end(&lane));
    // Rows from before the first firing may have a step below 0.
    bounds[1] = weir_int_cell(first_new == INT64_MAX || first_new == 0 ? INT64_MIN : first_new);
    weir_query step = weir_db_query(
        row->db, "SELECT step FROM step_log WHERE graph = ? AND step >= ?", bounds, 2);
    while (weir_query_next(&step))
        WEIR_TRY(weir_rows_step(rows, graph, weir_query_int(&step, 0)));
    WEIR_TRY(weir_query_end(&step));
    for (weir_step_table_id id = 0; weir_step_tables[id].name; id++)
        if (!has_rowids(&weir_step_tables[id]))
            WEIR_TRY(copy_step_rows(row->db, rows, id, "t.graph = ? AND t.step >= ?", bounds, 2));
    return NULL;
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

weir_error *weir_shard_copy(weir_db *shard, weir_rows *rows, weir_shard_marks *marks) {
    const struct {
        const char *sql;
        row_copier *copy;
        const int64_t *mark;
    } tables[] = {
        {"SELECT host, pid, opened_unix_ns, heartbeat_ns, closed, resident_bytes, limit_bytes, id"
         " FROM processes",
         copy_process},
        {"SELECT key, id FROM graphs WHERE name NOT NULL", copy_graph},
        {"SELECT key, id FROM graphs", copy_steps},
        {"SELECT key, rank, value, step, micro_batch, rejected, shape, dtype, placement, sbp"
         " FROM meta_log x CROSS JOIN graphs g ON g.id = graph WHERE x.id > ? ORDER BY x.id",
         copy_meta, &marks->meta},
        {"SELECT at_ns, protobuf FROM findings WHERE id > ? ORDER BY id", copy_finding,
         &marks->finding},
        {"SELECT at_ns, key, value FROM notes", copy_note},
        {"SELECT key, ring, rank, records, step FROM gaps LEFT JOIN graphs ON id = graph",
         copy_gap},
    };
    for (int32_t i = 0; i < WEIR_LENGTH(tables); i++) {
        weir_cell mark = weir_int_cell(tables[i].mark ? *tables[i].mark : 0);
        weir_query query = weir_db_query(shard, tables[i].sql, &mark, tables[i].mark != NULL);
        while (weir_query_next(&query))
            WEIR_TRY(tables[i].copy(&query, rows));
        WEIR_TRY(weir_query_end(&query));
    }
    for (weir_step_table_id id = 0; weir_step_tables[id].name; id++) {
        weir_cell mark = weir_int_cell(marks->rows[id]);
        if (has_rowids(&weir_step_tables[id]))
            WEIR_TRY(copy_step_rows(shard, rows, id, "t.rowid > ? ORDER BY t.rowid", &mark, 1));
    }
    return weir_shard_mark(shard, marks);
}

static weir_error *last_id(weir_db *db, const char *table, int64_t *out) {
    const char *sql = weir_db_keep_sql(
        db, weir_label_printf("SELECT ifnull(max(rowid), 0) FROM %s", table).chars);
    WEIR_NEED(sql);
    return weir_query_run(weir_db_query(db, sql, NULL, 0), out);
}

weir_error *weir_shard_mark(weir_db *db, weir_shard_marks *out) {
    for (weir_step_table_id id = 0; weir_step_tables[id].name; id++)
        if (has_rowids(&weir_step_tables[id]))
            WEIR_TRY(last_id(db, weir_step_tables[id].name, &out->rows[id]));
    WEIR_TRY(last_id(db, "meta_log", &out->meta));
    return last_id(db, "findings", &out->finding);
}

weir_error *weir_shard_unmark(weir_db *db, const weir_shard_marks *from,
                              const weir_shard_marks *to) {
    WEIR_TRY(WEIR_RUN(db, "DELETE FROM meta_log WHERE id > ? AND id <= ?",
                      weir_int_cell(from->meta), weir_int_cell(to->meta)));
    return WEIR_RUN(db, "DELETE FROM findings WHERE id > ? AND id <= ?",
                    weir_int_cell(from->finding), weir_int_cell(to->finding));
}
