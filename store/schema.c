#include "store/schema.h"

#include <ctype.h>
#include <inttypes.h>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "store/firing_log.h"
#include "store/step_tables.h"

#define TIME_COLUMNS(i) ", s" #i " INTEGER, d" #i " INTEGER"

// A `graph` column holds an id of `graphs`. A `task`, `stream` or `value` is an index into that
// graph's plan or job. Times count from the start of the run.
static const char *const tables[] = {
    "CREATE TABLE run(id INTEGER, ranks INTEGER, process INTEGER, process_count INTEGER)",
    // The process whose file this is, and those whose shards have been merged into it. `whole`
    // means that its side files hold nothing more. `signal` is NULL unless it left word of its end.
    "CREATE TABLE processes(id INTEGER PRIMARY KEY, host TEXT, pid INTEGER,"
    " opened_unix_ns INTEGER, heartbeat_ns INTEGER, closed INTEGER, whole INTEGER,"
    " resident_bytes INTEGER, limit_bytes INTEGER, signal INTEGER, sender INTEGER,"
    " ended_ns INTEGER, signalled_lane INTEGER)",
    "CREATE TABLE notes(key TEXT PRIMARY KEY, value TEXT, at_ns INTEGER) WITHOUT ROWID",
    "CREATE TABLE findings(id INTEGER PRIMARY KEY, kind TEXT, summary TEXT, warning INTEGER,"
    " job TEXT, step INTEGER, op TEXT, tensor TEXT, culprit_ranks TEXT, source TEXT,"
    " expected TEXT, actual TEXT, fix TEXT, at_ns INTEGER, protobuf BLOB)",

    // A graph has only its key until it is described, perhaps by another process.
    "CREATE TABLE graphs(id INTEGER PRIMARY KEY, key INTEGER UNIQUE, name TEXT, device TEXT,"
    " ranks INTEGER, first_task INTEGER)",
    "CREATE TABLE graph_protobufs(graph INTEGER PRIMARY KEY, protobuf BLOB)",
    "CREATE TABLE graph_ops(graph INTEGER, id INTEGER, name TEXT, type TEXT, scope TEXT,"
    " source TEXT, placement INTEGER, pass TEXT, PRIMARY KEY(graph, id)) WITHOUT ROWID",
    "CREATE TABLE graph_values(graph INTEGER, value INTEGER, name TEXT,"
    " PRIMARY KEY(graph, value)) WITHOUT ROWID",
    "CREATE INDEX value_names ON graph_values(name)",
    "CREATE TABLE graph_placements(id INTEGER PRIMARY KEY, graph INTEGER, name TEXT, device TEXT,"
    " ranks TEXT, mesh TEXT)",
    "CREATE TABLE graph_tasks(id INTEGER PRIMARY KEY, graph INTEGER, rank INTEGER, name TEXT,"
    " kind TEXT, stream INTEGER, op TEXT)",
    "CREATE TABLE graph_registers(id INTEGER PRIMARY KEY, graph INTEGER, rank INTEGER, name TEXT,"
    " kind TEXT, slots INTEGER, tensor TEXT, producer INTEGER, grain INTEGER)",
    "CREATE TABLE graph_streams(graph INTEGER, stream INTEGER, name TEXT, length INTEGER,"
    " PRIMARY KEY(graph, stream)) WITHOUT ROWID",
    // These three describe the firing at a position of a stream, in any step.
    "CREATE TABLE graph_schedules(graph INTEGER, stream INTEGER, position INTEGER, task INTEGER,"
    " micro_batch INTEGER, PRIMARY KEY(graph, stream, position)) WITHOUT ROWID",
    "CREATE TABLE graph_reports(graph INTEGER, value INTEGER, stream INTEGER, position INTEGER,"
    " micro_batch INTEGER, derived INTEGER, PRIMARY KEY(graph, value, stream, position))"
    " WITHOUT ROWID",
    "CREATE TABLE graph_meetings(graph INTEGER, stream INTEGER, position INTEGER, name TEXT,"
    " group_name TEXT, ordinal INTEGER, per_step INTEGER, type TEXT, shapes TEXT, dtype TEXT,"
    " source TEXT, micro_batch INTEGER, PRIMARY KEY(graph, stream, position)) WITHOUT ROWID",

    // `length` is that of a step, and 0 during the first. Steps before `first_step` were trimmed.
    "CREATE TABLE lanes(id INTEGER PRIMARY KEY, graph INTEGER, stream INTEGER, rank INTEGER,"
    " process INTEGER, length INTEGER, first_step INTEGER, UNIQUE(graph, stream))",
    "CREATE TABLE step_log(graph INTEGER, step INTEGER, PRIMARY KEY(graph, step)) WITHOUT ROWID",
    "CREATE TABLE firing_log(key INTEGER PRIMARY KEY, unfinished INTEGER" //
    WEIR_FOR_BLOCK(TIME_COLUMNS) ")",
    "CREATE INDEX unfinished_firings ON firing_log(key) WHERE unfinished",
    "CREATE TABLE meta_log(id INTEGER PRIMARY KEY, graph INTEGER, value INTEGER, rank INTEGER,"
    " step INTEGER, micro_batch INTEGER, rejected INTEGER, shape TEXT, dtype TEXT,"
    " placement TEXT, sbp TEXT, header_bytes INTEGER, body_bytes INTEGER)",
    "CREATE INDEX meta_history ON meta_log(rejected, graph, value, rank, step, micro_batch)",
    "CREATE INDEX later_metas ON meta_log(graph, step) WHERE step > 0",
    // Rows of `collectives` that come from no plan.
    "CREATE TABLE collective_log(rank INTEGER, group_name TEXT, sequence INTEGER, type TEXT,"
    " shapes TEXT, dtype TEXT, state TEXT, source TEXT, entered_ns INTEGER, done_ns INTEGER)",

    // How far this file's own process has got in each of its rings.
    "CREATE TABLE ring_positions(ring INTEGER PRIMARY KEY, position INTEGER)",
    "CREATE TABLE gaps(process INTEGER, ring INTEGER, graph INTEGER, rank INTEGER, step INTEGER,"
    " records INTEGER, PRIMARY KEY(process, ring)) WITHOUT ROWID",
};

// CROSS JOIN fixes the order of the loops: steps first, and then only look-ups by key. So a query
// for one step costs one step, and one for all of them grows as n log n.

#define SEQUENCE "(s.step * m.length + p.position)"
#define START_AT(i) " WHEN " #i " THEN f.s" #i
#define DURATION_AT(i) " WHEN " #i " THEN f.d" #i
#define START " CASE " SEQUENCE " & 15" WEIR_FOR_BLOCK(START_AT) " END"
#define DURATION " CASE " SEQUENCE " & 15" WEIR_FOR_BLOCK(DURATION_AT) " END"

// Given the step `s` and a position `p`, finds the lane `l` and the firing's block `f`.
#define JOIN_FIRING                                                                                \
    " CROSS JOIN graph_streams m ON m.graph = p.graph AND m.stream = p.stream"                     \
    " CROSS JOIN lanes l ON l.graph = p.graph AND l.stream = p.stream"                             \
    " CROSS JOIN firing_log f ON f.key = ((l.id << 42) + " SEQUENCE ") >> 4 AND" START " NOT NULL"

#define FROM_STEPS " FROM graphs g CROSS JOIN step_log s ON s.graph = g.id"
#define FROM_STEPS_AND(positions)                                                                  \
    FROM_STEPS " CROSS JOIN " positions " p ON p.graph = g.id" JOIN_FIRING

// The meta `x` that held at each firing that reports the value `v`. A firing that did not end may
// not have looked at its header yet, so only a meta that it sent itself counts for it.
#define FROM_SEEN_METAS                                                                            \
    FROM_STEPS                                                                                     \
    " CROSS JOIN graph_values v ON v.graph = g.id"                                                 \
    " CROSS JOIN graph_reports p ON p.graph = g.id AND p.value = v.value" JOIN_FIRING              \
    " CROSS JOIN meta_log x ON x.id = (SELECT y.id FROM meta_log y INDEXED BY meta_history"        \
    "  WHERE y.rejected = 0 AND y.graph = g.id AND y.value = p.value AND y.rank = l.rank"          \
    "  AND (y.step, y.micro_batch) <= (s.step, p.micro_batch)"                                     \
    "  ORDER BY y.step DESC, y.micro_batch DESC, y.id DESC LIMIT 1)"                               \
    " AND (" DURATION " IS NOT NULL OR (x.step = s.step AND x.micro_batch = p.micro_batch))"

#define META_TEXTS " x.shape, x.dtype, x.placement, x.sbp, "

const char weir_metas_of_value_sql[] =
    "SELECT x.rank, x.micro_batch," META_TEXTS "0, 1, x.id FROM meta_log x"
    " WHERE x.rejected = 1 AND x.graph = ?1 AND x.value = ?2 AND x.step = ?3"
    " UNION ALL SELECT l.rank, p.micro_batch," META_TEXTS "p.derived, 0, 0" FROM_SEEN_METAS
    " WHERE g.id = ?1 AND v.value = ?2 AND s.step = ?3 ORDER BY 8 DESC, 1, 2, 9";

static const char *const views[] = {
    "jobs AS SELECT id, name, protobuf"
    " FROM graphs JOIN graph_protobufs ON graph = id",

    "plans AS SELECT id, name, device, ranks, protobuf"
    " FROM graphs JOIN graph_protobufs ON graph = id WHERE device IS NOT NULL",

    "ops AS SELECT g.name AS job, o.name, type, scope, source, placement, pass"
    " FROM graphs g JOIN graph_ops o ON graph = g.id",

    "placements AS SELECT p.id, g.name AS job, p.name, p.device, p.ranks, mesh"
    " FROM graph_placements p JOIN graphs g ON g.id = graph",

    "tasks AS SELECT t.id, g.name AS plan, rank, t.name, kind, m.name AS stream, op"
    " FROM graph_tasks t JOIN graphs g ON g.id = t.graph"
    " LEFT JOIN graph_streams m ON m.graph = t.graph AND m.stream = t.stream",

    "registers AS SELECT r.id, g.name AS plan, rank, r.name, kind, slots, tensor,"
    " producer, grain FROM graph_registers r JOIN graphs g ON g.id = graph",

    "firings AS SELECT g.name AS job, l.rank, t.id AS task, t.name AS task_name,"
    " s.step, p.micro_batch, " START " AS start_ns," START " +" DURATION " AS end_ns" //
    FROM_STEPS_AND("graph_schedules") " CROSS JOIN graph_tasks t ON t.id = g.first_task + p.task",

    "tensor_metas AS SELECT g.name AS job, l.rank, s.step, p.micro_batch,"
    " v.name AS tensor," META_TEXTS "x.header_bytes, x.body_bytes, p.derived,"
    " 0 AS rejected" FROM_SEEN_METAS

    " UNION ALL SELECT g.name, x.rank, x.step, x.micro_batch, v.name," META_TEXTS
    "x.header_bytes, x.body_bytes, 0, 1 FROM meta_log x CROSS JOIN graphs g ON g.id = x.graph"
    " CROSS JOIN graph_values v ON v.graph = g.id AND v.value = x.value WHERE x.rejected = 1",

    "collectives AS SELECT l.rank, p.group_name,"
    " s.step * p.per_step + p.ordinal AS sequence, p.type, p.shapes, p.dtype,"
    " CASE WHEN " DURATION " IS NULL THEN 'started' ELSE 'completed' END AS state, p.source," START
    " AS entered_ns, " START " + " DURATION " AS done_ns, g.name AS job, s.step,"
    " p.name, p.micro_batch" FROM_STEPS_AND("graph_meetings") //
    " UNION ALL SELECT *, NULL, NULL, NULL, NULL FROM collective_log",
};

static weir_error *create_view(weir_db *db, const char *command, const char *view) {
    weir_arena arena = {0};
    const char *sql = weir_arena_printf(&arena, "%s VIEW %s", command, view);
    weir_error *error = sql ? weir_db_script(db, sql) : weir_out_of_memory();
    weir_arena_free(&arena);
    return error;
}

static weir_error *create_views(weir_db *db, const char *command) {
    for (int32_t i = 0; i < WEIR_LENGTH(views); i++)
        WEIR_TRY(create_view(db, command, views[i]));
    for (const weir_step_table *table = weir_step_tables; table->name; table++)
        if (table->view)
            WEIR_TRY(create_view(db, command, table->view));
    return NULL;
}

weir_error *weir_schema_add_views(weir_db *db) {
    return create_views(db, "CREATE TEMP");
}

// Of each table and index in turn; NULL after the last.
static const char *definition_at(int32_t index) {
    if (index < WEIR_LENGTH(tables))
        return tables[index];
    index -= WEIR_LENGTH(tables);
    for (const weir_step_table *table = weir_step_tables; table->name; table++) {
        if (index-- == 0)
            return table->create;
        for (int32_t i = 0; i < WEIR_LENGTH(table->indexes) && table->indexes[i]; i++)
            if (index-- == 0)
                return table->indexes[i];
    }
    return NULL;
}

weir_error *weir_schema_create(weir_db *db, const weir_run_facts *run) {
    weir_label stamp = weir_label_printf("PRAGMA application_id = %d; PRAGMA user_version = %d",
                                         WEIR_TRACE_APPLICATION_ID, WEIR_TRACE_FORMAT);
    WEIR_TRY(weir_db_script(db, stamp.chars));
    for (int32_t i = 0; definition_at(i); i++)
        WEIR_TRY(weir_db_script(db, definition_at(i)));
    WEIR_TRY(create_views(db, "CREATE"));
    return WEIR_RUN(db, "INSERT INTO run VALUES (?, ?, ?, ?)", weir_int_cell((int64_t)run->id),
                    weir_int_cell(run->rank_count), weir_int_cell(run->process),
                    weir_int_cell(run->process_count));
}

static weir_error *read_run(weir_db *db, weir_run_facts *out) {
    weir_query query = weir_db_query(db, "SELECT * FROM run", NULL, 0);
    bool sound = weir_query_next(&query);
    if (sound) {
        int64_t ranks = weir_query_int(&query, 1), process = weir_query_int(&query, 2),
                process_count = weir_query_int(&query, 3);
        sound = ranks >= 1 && ranks <= WEIR_MAX_RANKS && process_count <= ranks &&
                weir_below(process, process_count);
        *out = (weir_run_facts){(uint64_t)weir_query_int(&query, 0), (int32_t)ranks,
                                (int32_t)process, (int32_t)process_count};
    }
    WEIR_TRY(weir_query_end(&query));
    return sound ? NULL
                 : weir_fail(WEIR_BAD_FILE,
                             "the trace is damaged: its counts of ranks and processes are wrong");
}

// A definition can hold expressions, which reading or writing the table would evaluate.
static weir_error *require_definition(weir_db *db, const char *definition) {
    int64_t matches;
    WEIR_TRY(weir_query_run(WEIR_QUERY(db, "SELECT count(*) FROM sqlite_master WHERE sql = ?",
                                       weir_text_cell(definition)),
                            &matches));
    return matches == 1 ? NULL
                        : weir_fail(WEIR_BAD_FILE, "the trace is damaged: it lacks \"%.32s...\"",
                                    definition);
}

static bool is_our_definition(const char *sql) {
    for (int32_t i = 0; definition_at(i); i++)
        if (strcmp(definition_at(i), sql) == 0)
            return true;
    return false;
}

// The pragma is run as a statement, since a table of the file could pose as its function.
static weir_error *pragma_shows(weir_db *db, const char *pragma, const char *subject, int column,
                                int64_t value, bool *found) {
    char *sql = sqlite3_mprintf("PRAGMA main.%s(%Q)", pragma, subject);
    WEIR_NEED(sql);
    weir_query query = {db};
    query.status = sqlite3_prepare_v2(weir_db_handle(db), sql, -1, &query.statement, NULL);
    sqlite3_free(sql);
    while (weir_query_next(&query))
        *found = *found || weir_query_int(&query, column) == value;
    weir_error *error = weir_query_end(&query);
    sqlite3_finalize(query.statement);
    return error;
}

// As a word, so that a name such as `elsewhere` does not count.
static bool has_where(const char *sql) {
    for (const char *at = sql; (at = strcasestr(at, "where")); at++)
        if (at > sql && !isalnum((unsigned char)at[-1]) && at[-1] != '_')
            return true;
    return false;
}

static weir_error *require_plain(weir_db *db, const char *type, const char *name, const char *sql) {
    enum {
        HIDDEN_COLUMN = 6,
        GENERATED_WHEN_READ = 2,
        SOURCE_COLUMN = 1,
        EXPRESSION = -2
    };
    bool is_table = sqlite3_stricmp(type, "table") == 0;
    if (!is_table && sqlite3_stricmp(type, "index") != 0)
        return NULL;
    bool computes = is_table ? sqlite3_strlike("CREATE TABLE %", sql, 0) != 0 : has_where(sql);
    if (!computes)
        WEIR_TRY(is_table
                     ? pragma_shows(db, "table_xinfo", name, HIDDEN_COLUMN, GENERATED_WHEN_READ,
                                    &computes)
                     : pragma_shows(db, "index_xinfo", name, SOURCE_COLUMN, EXPRESSION, &computes));
    if (!computes)
        return NULL;
    return weir_fail(
        WEIR_BAD_FILE,
        "the %s `%s`, which was added to the trace, %s; Weir runs nothing that a trace "
        "supplies, so drop it with sqlite3",
        type, name, is_table ? "is virtual or has a generated column" : "holds an expression");
}

// Users may add tables and indexes, but none that a query or an insertion would have to compute.
// SQLite has checked each row's type and name against its SQL.
static weir_error *require_plain_additions(weir_db *db) {
    weir_query row = weir_db_query(db, "SELECT type, name, sql FROM sqlite_master", NULL, 0);
    while (weir_query_next(&row))
        if (!is_our_definition(weir_query_text(&row, 2)))
            WEIR_TRY(require_plain(db, weir_query_text(&row, 0), weir_query_text(&row, 1),
                                   weir_query_text(&row, 2)));
    return weir_query_end(&row);
}

weir_error *weir_schema_check(weir_db *db, weir_run_facts *out) {
    int64_t application, format;
    WEIR_TRY(weir_query_run(weir_db_query(db, "PRAGMA application_id", NULL, 0), &application));
    WEIR_TRY(weir_query_run(weir_db_query(db, "PRAGMA user_version", NULL, 0), &format));
    if (application != WEIR_TRACE_APPLICATION_ID || format < 1)
        return weir_fail(WEIR_BAD_FILE, "it is an SQLite database, but not a Weir trace");
    if (format > WEIR_TRACE_FORMAT)
        return weir_fail(WEIR_UNSUPPORTED,
                         "the trace is of format %" PRId64
                         ", and this Weir reads up to format %d; use a newer Weir",
                         format, WEIR_TRACE_FORMAT);
    for (int32_t i = 0; definition_at(i); i++)
        WEIR_TRY(require_definition(db, definition_at(i)));
    WEIR_TRY(require_plain_additions(db));
    return read_run(db, out);
}
