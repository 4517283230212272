#include "store/rows.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/limits.h"
#include "core/proto/files.h"

void weir_text_json_ints(weir_text *text, const int32_t *numbers, int32_t count) {
    weir_text_printf(text, "[");
    for (int32_t i = 0; i < count; i++)
        weir_text_printf(text, "%s%d", i ? "," : "", numbers[i]);
    weir_text_printf(text, "]");
}

weir_error *weir_rows_graph(weir_db *db, weir_graph_key key, int64_t *out) {
    static const char find[] = "SELECT id FROM graphs WHERE key = ?";
    weir_cell cell = weir_int_cell((int64_t)key);
    WEIR_TRY(weir_query_run(WEIR_QUERY(db, find, cell), out));
    if (*out >= 0)
        return NULL;
    WEIR_TRY(WEIR_RUN(db, "INSERT INTO graphs(id, key) SELECT count(*), ? FROM graphs", cell));
    return weir_query_run(WEIR_QUERY(db, find, cell), out);
}

weir_error *weir_rows_lane(weir_rows *rows, weir_lane_name name, int64_t *out) {
    static const char find[] = "SELECT id FROM lanes WHERE graph = ? AND stream = ?";
    if (!weir_below(name.rank, rows->rank_count) || name.stream < 0)
        return weir_out_of_range("a stream or its rank");
    int64_t graph;
    WEIR_TRY(weir_rows_graph(rows->db, name.key, &graph));
    weir_cell cells[] = {weir_int_cell(graph), weir_int_cell(name.stream), weir_int_cell(name.rank),
                         weir_int_cell(rows->process)};
    WEIR_TRY(weir_query_run(weir_db_query(rows->db, find, cells, 2), out));
    if (*out < 0) {
        static const char add[] = "INSERT INTO lanes VALUES (NULL, ?, ?, ?, ?, 0, 0)";
        WEIR_TRY(weir_query_run(weir_db_query(rows->db, add, cells, 4), NULL));
        WEIR_TRY(weir_query_run(weir_db_query(rows->db, find, cells, 2), out));
    }
    if (!weir_below(*out, WEIR_LANE_END))
        return weir_fail(WEIR_LIMIT, "a trace holds at most %d streams", (int)WEIR_LANE_END - 1);
    return NULL;
}

weir_error *weir_rows_step(weir_rows *rows, int64_t graph, int64_t step) {
    if (!weir_below(step, WEIR_SEQUENCE_END))
        return weir_out_of_range("a step");
    return WEIR_RUN(rows->db, "INSERT OR IGNORE INTO step_log VALUES (?, ?)", weir_int_cell(graph),
                    weir_int_cell(step));
}

weir_error *weir_rows_extent(weir_rows *rows, int64_t lane, int64_t length, int64_t first_step) {
    if (!weir_below(length, INT32_MAX) ||
        !weir_below(first_step, WEIR_SEQUENCE_END / (length ? length : 1)))
        return weir_out_of_range("the length of a step");
    return WEIR_RUN(rows->db,
                    "UPDATE lanes SET length = max(length, ?), first_step = max(first_step, ?)"
                    " WHERE id = ?",
                    weir_int_cell(length), weir_int_cell(first_step), weir_int_cell(lane));
}

weir_error *weir_rows_flush(weir_rows *rows) {
    return weir_firing_flush(&rows->firings);
}

weir_error *weir_rows_firing(weir_rows *rows, int64_t lane, int64_t sequence, int64_t start_ns,
                             int64_t duration_ns) {
    if (!weir_below(sequence, WEIR_SEQUENCE_END) || !weir_below(start_ns, WEIR_TIME_END) ||
        duration_ns < -1 || duration_ns >= WEIR_TIME_END)
        return weir_out_of_range("a firing");
    return weir_firing_put(rows->db, &rows->firings, lane, sequence, start_ns + rows->shift_ns,
                           duration_ns);
}

static bool is_step_table(weir_step_table_id id) {
    for (weir_step_table_id known = 0; weir_step_tables[known].name; known++)
        if (known == id)
            return true;
    return false;
}

weir_error *weir_rows_any(weir_rows *rows, weir_step_table_id table, const weir_cell *cells,
                          int32_t count) {
    if (!is_step_table(table) || count < 3 || count > 3 + WEIR_MOST_COLUMNS ||
        !weir_below(cells[2].number, rows->rank_count))
        return weir_out_of_range("a row of a step");
    if (rows->inserts[table].columns != count) {
        weir_label insert =
            weir_label_printf("INSERT OR REPLACE INTO %s", weir_step_tables[table].name);
        WEIR_NEED(rows->inserts[table].sql = weir_insert_sql(rows->db, insert.chars, count, 1));
        rows->inserts[table].columns = count;
    }
    return weir_query_run(weir_db_query(rows->db, rows->inserts[table].sql, cells, count), NULL);
}

weir_error *weir_rows_meta(weir_rows *rows, int64_t graph, int32_t rank,
                           const weir_meta_event *event) {
    const weir_meta *meta = &event->meta;
    if (meta->ndim < -1 || meta->ndim > WEIR_MAX_AXES)
        return weir_out_of_range("a tensor's number of axes");
    weir_error *unsized = weir_meta_check(meta);
    int64_t body_bytes = unsized ? -1 : (int64_t)weir_meta_bytes(meta);
    weir_error_free(unsized);
    weir_label shape = weir_shape_label(meta);
    return WEIR_RUN(
        rows->db, "INSERT INTO meta_log VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        weir_int_cell(graph), weir_int_cell(event->value), weir_int_cell(rank),
        weir_int_cell(event->step), weir_int_cell(event->micro_batch),
        weir_int_cell(event->rejected), weir_text_cell(meta->ndim < 0 ? NULL : shape.chars),
        weir_text_cell(weir_dtype_name(meta->dtype)), weir_text_cell(event->placement),
        weir_text_cell(event->sbp),
        weir_optional_cell(meta->ndim < 0 ? -1 : weir_header_bytes(meta)),
        weir_optional_cell(body_bytes));
}

weir_error *weir_meta_from_columns(const char *shape, const char *dtype, weir_meta *out) {
    *out = (weir_meta){.dtype = weir_dtype_from_name(dtype), .ndim = *shape ? 0 : -1};
    if (!*shape || strcmp(shape, "[]") == 0)
        return NULL;
    for (const char *next = shape; *next && next[1] && out->ndim < WEIR_MAX_AXES;) {
        char *end;
        out->dims[out->ndim++] = strtoll(next + 1, &end, 10);
        next = end;
    }

    // Without a dtype it has no size, but callers may still multiply its extents.
    weir_meta sized = *out;
    sized.dtype = sized.dtype == WEIR_DTYPE_UNKNOWN ? WEIR_U8 : sized.dtype;
    weir_error *error = weir_meta_check(&sized);
    bool sound = !error && strcmp(weir_shape_label(out).chars, shape) == 0;
    weir_error_free(error);
    return sound ? NULL : weir_out_of_range("a shape");
}

static weir_error *insert_finding(weir_rows *rows, weir_arena *arena, int64_t at_ns,
                                  weir_bytes protobuf) {
    weir_finding finding;
    WEIR_TRY(weir_finding_decode(arena, protobuf, &finding));
    weir_text text = {0};
    weir_text_json_ints(&text, finding.culprit_ranks.at, finding.culprit_ranks.count);
    const char *culprits = weir_text_finish(&text, arena);
    WEIR_NEED(culprits);
    return WEIR_RUN(rows->db,
                    "INSERT INTO findings VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    weir_text_cell(finding.kind), weir_text_cell(finding.summary),
                    weir_int_cell(finding.warning), weir_text_cell(finding.graph),
                    weir_optional_cell(finding.step), weir_text_cell(finding.op),
                    weir_text_cell(finding.tensor), weir_text_cell(culprits),
                    weir_text_cell(finding.source), weir_text_cell(finding.expected),
                    weir_text_cell(finding.actual), weir_text_cell(finding.fix),
                    weir_int_cell(at_ns + rows->shift_ns), weir_blob_cell(protobuf));
}

weir_error *weir_rows_finding(weir_rows *rows, int64_t at_ns, weir_bytes protobuf) {
    if (!weir_below(at_ns, WEIR_TIME_END))
        return weir_out_of_range("the time of a finding");
    weir_arena arena = {0};
    weir_error *error = insert_finding(rows, &arena, at_ns, protobuf);
    weir_arena_free(&arena);
    return error;
}

weir_error *weir_rows_note(weir_rows *rows, int64_t at_ns, const char *key, const char *value) {
    if (!weir_below(at_ns, WEIR_TIME_END))
        return weir_out_of_range("the time of a note");
    return WEIR_RUN(rows->db,
                    "INSERT INTO notes VALUES (?1, ?2, ?3) ON CONFLICT(key)"
                    " DO UPDATE SET value = ?2, at_ns = ?3 WHERE at_ns <= ?3",
                    weir_text_cell(key), weir_text_cell(value),
                    weir_int_cell(at_ns + rows->shift_ns));
}

weir_error *weir_rows_gap(weir_rows *rows, int64_t ring, weir_lane_name name, weir_gap gap) {
    int64_t graph = -1;
    if (name.key)
        WEIR_TRY(weir_rows_graph(rows->db, name.key, &graph));
    return WEIR_RUN(rows->db, "INSERT OR REPLACE INTO gaps VALUES (?, ?, ?, ?, ?, ?)",
                    weir_int_cell(rows->process), weir_int_cell(ring), weir_optional_cell(graph),
                    weir_optional_cell(name.key ? name.rank : -1), weir_optional_cell(gap.step),
                    weir_int_cell(gap.records));
}
