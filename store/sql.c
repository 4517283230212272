#include "store/sql.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/proto/files.h"
#include "store/graph_rows.h"
#include "store/reader.h"

// Of SQLite's instructions, between two looks at whether to stop.
#define STEPS_BETWEEN_LOOKS 2000
// A result stops growing here, as it does at its last row.
#define MOST_RESULT_BYTES ((size_t)256 << 20)

struct weir_sql {
    const weir_trace *trace; // only what never changes is read
    uint64_t run_id;
    weir_gathered gathered; // empty until the first query
};

weir_error *weir_sql_open(weir_trace *trace, weir_sql **out) {
    WEIR_NEED(*out = calloc(1, sizeof **out));
    **out = (weir_sql){trace, trace->gathered.run.id};
    return NULL;
}

void weir_sql_close(weir_sql *sql) {
    if (sql)
        weir_gathered_release(&sql->gathered);
    free(sql);
}

static weir_error *fill_collectives(const weir_collectives *table, weir_db *db) {
    WEIR_EACH (const weir_collective, row, table->rows)
        WEIR_TRY(WEIR_RUN(db, "INSERT INTO collective_log VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                          weir_int_cell(row->rank),
                          weir_text_cell(table->groups.at[row->group].name),
                          weir_int_cell(row->sequence), weir_text_cell(row->request->type),
                          weir_text_cell(row->request->shapes), weir_text_cell(row->request->dtype),
                          weir_text_cell(weir_part_state_name(row->state)),
                          weir_text_cell(row->stack ? row->stack->source : NULL),
                          weir_optional_cell(row->entered_ns), weir_optional_cell(row->done_ns)));
    return NULL;
}

static weir_error *fill_tables(const weir_trace *trace, weir_arena *arena, weir_db *db) {
    int32_t rank_count = trace->contents.rank_count;
    WEIR_TRY(weir_schema_create(db, &(weir_run_facts){0, rank_count, 0, 1}));
    weir_bytes protobuf;
    WEIR_EACH (const weir_decoded_graph, graph, trace->decoded) {
        WEIR_TRY(weir_graph_encode(arena, graph->job, graph->plan, WEIR_PROTO_BINARY, &protobuf));
        WEIR_TRY(weir_describe_graph(db, graph->key, protobuf, graph->job, graph->plan));
    }
    weir_rows rows = {db, 0, rank_count};
    WEIR_EACH (const weir_finding, finding, trace->contents.findings) {
        WEIR_TRY(weir_finding_encode(arena, finding, &protobuf));
        WEIR_TRY(weir_rows_finding(&rows, 0, protobuf));
    }
    return trace->imported ? fill_collectives(trace->imported, db) : NULL;
}

static weir_error *write_out(const weir_trace *trace, weir_db **out) {
    WEIR_TRY(weir_db_open(NULL, WEIR_DB_SCRATCH, out));
    WEIR_TRY(weir_db_script(*out, "BEGIN"));
    weir_arena arena = {0};
    weir_error *error = fill_tables(trace, &arena, *out);
    weir_arena_free(&arena);
    return weir_db_finish(*out, error);
}

// Leaves `fresh` empty if the database in hand will do.
static weir_error *find_database(weir_sql *sql, weir_gathered *fresh) {
    const char *path = sql->trace->path;
    if (!path)
        return sql->gathered.db ? NULL : write_out(sql->trace, &fresh->db);
    if (!sql->gathered.db)
        return weir_wrap(weir_gather_again(path, sql->run_id, fresh), "%s", path);
    if (!weir_gathered_is_live(&sql->gathered))
        return NULL;
    return weir_wrap(weir_gather_more(path, &sql->gathered, fresh), "%s", path);
}

static weir_error *bring_up_to_date(weir_sql *sql) {
    weir_gathered fresh = {0};
    weir_error *error = find_database(sql, &fresh);
    if (!error && fresh.db)
        error = weir_schema_add_views(fresh.db);
    bool replaces = !error && fresh.db;
    weir_gathered_release(replaces ? &sql->gathered : &fresh);
    if (replaces)
        sql->gathered = fresh;
    return error;
}

static int allow_reading(void *data, int action, const char *first, const char *second,
                         const char *database, const char *view) {
    (void)second, (void)database, (void)view;
    bool *refused = data;
    if (action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_FUNCTION ||
        action == SQLITE_RECURSIVE ||
        (action == SQLITE_PRAGMA && sqlite3_stricmp(first, "table_info") == 0))
        return SQLITE_OK;
    // Declaring the columns of json_each asks for this. A statement that writes is refused later.
    if (action == SQLITE_UPDATE && sqlite3_stricmp(first, "sqlite_master") == 0)
        return SQLITE_IGNORE;
    *refused = true;
    return SQLITE_DENY;
}

static int is_cancelled(void *flag) {
    return flag && atomic_load((const atomic_bool *)flag);
}

static weir_error *only_reading(void) {
    return weir_fail(WEIR_INVALID, "a trace can only be read: use SELECT");
}

static weir_error *explain(weir_db *db, int status) {
    if (status == SQLITE_INTERRUPT)
        return weir_fail(WEIR_CANCELLED, "the query was cancelled");
    if (status == SQLITE_ERROR || status == SQLITE_TOOBIG || status == SQLITE_MISMATCH)
        return weir_fail(WEIR_INVALID, "%s", sqlite3_errmsg(weir_db_handle(db)));
    return weir_db_failure(db, status);
}

static weir_error *read_value(weir_arena *arena, const weir_query *row, int column,
                              weir_sql_value *out) {
    switch (sqlite3_column_type(row->statement, column)) {
    case SQLITE_NULL: *out = (weir_sql_value){WEIR_SQL_NULL, 0, ""}; return NULL;
    case SQLITE_BLOB:
        *out = (weir_sql_value){WEIR_SQL_BLOB, sqlite3_column_bytes(row->statement, column)};
        WEIR_NEED(out->text = weir_arena_printf(arena, "%" PRId64 " byte%s", out->integer,
                                                weir_plural(out->integer)));
        return NULL;
    case SQLITE_INTEGER:
        *out = (weir_sql_value){WEIR_SQL_INTEGER, weir_query_int(row, column)};
        break;
    case SQLITE_FLOAT: *out = (weir_sql_value){WEIR_SQL_REAL}; break;
    default: *out = (weir_sql_value){WEIR_SQL_TEXT}; break;
    }
    WEIR_NEED(out->text = weir_arena_printf(arena, "%.*s", WEIR_SQL_LONGEST_TEXT,
                                            weir_query_text(row, column)));
    return NULL;
}

static weir_error *read_rows(weir_arena *arena, weir_query *query, int32_t most_rows,
                             weir_sql_result *out) {
    int columns = sqlite3_column_count(query->statement);
    for (int i = 0; i < columns; i++) {
        const char *name = sqlite3_column_name(query->statement, i);
        WEIR_NEED(name && (name = weir_arena_strdup(arena, name)));
        WEIR_PUSH(arena, out->columns, name);
    }
    for (size_t bytes = 0; weir_query_next(query); out->row_count++) {
        if (out->row_count >= most_rows || bytes > MOST_RESULT_BYTES) {
            out->truncated = true;
            return NULL;
        }
        for (int i = 0; i < columns; i++) {
            weir_sql_value value;
            WEIR_TRY(read_value(arena, query, i, &value));
            WEIR_PUSH(arena, out->values, value);
            bytes += sizeof value + strlen(value.text);
        }
    }
    return query->status == SQLITE_DONE ? NULL : explain(query->db, query->status);
}

static weir_error *prepare_one(weir_query *query, const char *text) {
    sqlite3 *handle = weir_db_handle(query->db);
    int status = sqlite3_prepare_v2(handle, text, -1, &query->statement, &text);
    if (status != SQLITE_OK)
        return explain(query->db, status);
    if (!query->statement)
        return weir_fail(WEIR_INVALID, "there is no statement to run");
    if (!sqlite3_stmt_readonly(query->statement))
        return only_reading();
    sqlite3_stmt *second = NULL;
    bool alone = sqlite3_prepare_v2(handle, text, -1, &second, NULL) == SQLITE_OK && !second;
    sqlite3_finalize(second);
    return alone ? NULL : weir_fail(WEIR_INVALID, "run one statement at a time");
}

weir_error *weir_sql_run(weir_sql *sql, weir_arena *arena, const char *statement, int32_t most_rows,
                         const atomic_bool *cancel, weir_sql_result *out) {
    *out = (weir_sql_result){0};
    WEIR_TRY(bring_up_to_date(sql));
    weir_query query = {sql->gathered.db};
    sqlite3 *handle = weir_db_handle(query.db);
    bool refused = false;
    sqlite3_set_authorizer(handle, allow_reading, &refused);
    sqlite3_progress_handler(handle, STEPS_BETWEEN_LOOKS, is_cancelled, (void *)cancel);
    weir_error *error = prepare_one(&query, statement);
    error = error ? error : read_rows(arena, &query, most_rows, out);
    sqlite3_finalize(query.statement);
    sqlite3_progress_handler(handle, 0, NULL, NULL);
    sqlite3_set_authorizer(handle, NULL, NULL);
    return error && refused ? weir_first_error(only_reading(), error) : error;
}
