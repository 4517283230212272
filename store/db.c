#include "store/db.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/base/clock.h"
#include "core/base/text.h"

#define BUSY_TIMEOUT_MS 10000
#define SEAL_PATIENCE (2 * WEIR_SECOND)

typedef struct {
    const char *sql;
    sqlite3_stmt *statement;
} prepared;

struct weir_db {
    weir_arena arena;
    sqlite3 *handle;
    WEIR_VEC(prepared) statements;
    WEIR_VEC(const char *) kept_sql;
};

weir_error *weir_out_of_range(const char *what) {
    return weir_fail(WEIR_BAD_FILE, "the trace is damaged: %s is out of range", what);
}

sqlite3 *weir_db_handle(const weir_db *db) {
    return db->handle;
}

weir_error *weir_db_failure(const weir_db *db, int status) {
    bool current = sqlite3_errcode(db->handle) == status;
    const char *message = current ? sqlite3_errmsg(db->handle) : sqlite3_errstr(status);
    switch (status) {
    case SQLITE_NOMEM: return weir_out_of_memory();
    case SQLITE_TOOBIG: return weir_fail(WEIR_LIMIT, "SQLite holds at most 1 GB in a row");
    case SQLITE_ERROR:
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
    case SQLITE_CONSTRAINT:
    case SQLITE_MISMATCH: return weir_fail(WEIR_BAD_FILE, "the trace is damaged: %s", message);
    case SQLITE_CANTOPEN:
    case SQLITE_IOERR:
        // Having failed to create a file, SQLite tries to read it, and keeps only that reason.
        errno = current ? sqlite3_system_errno(db->handle) : 0;
        return errno && errno != ENOENT ? weir_fail_errno("%s", message)
                                        : weir_fail(WEIR_IO, "%s", message);
    default: return weir_fail(WEIR_IO, "%s", message);
    }
}

static weir_error *check(const weir_db *db, int status) {
    return status == SQLITE_OK || status == SQLITE_DONE ? NULL : weir_db_failure(db, status);
}

static void disconnect(weir_db *db) {
    WEIR_EACH (prepared, entry, db->statements)
        sqlite3_finalize(entry->statement);
    db->statements.count = 0;
    sqlite3_close(db->handle);
    db->handle = NULL;
}

static weir_error *connect(weir_db *db, const char *name, int flags, const char *pragmas) {
    WEIR_TRY(check(db, sqlite3_open_v2(name, &db->handle, flags | SQLITE_OPEN_NOMUTEX, NULL)));
    static const int settings[][2] = {
        {SQLITE_DBCONFIG_DEFENSIVE, 1},   {SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0},
        {SQLITE_DBCONFIG_ENABLE_VIEW, 0}, {SQLITE_DBCONFIG_ENABLE_TRIGGER, 0},
        {SQLITE_DBCONFIG_DQS_DML, 0},
    };
    for (int32_t i = 0; i < WEIR_LENGTH(settings); i++)
        WEIR_TRY(check(db, sqlite3_db_config(db->handle, settings[i][0], settings[i][1], NULL)));
    // Users' queries need these two, and no file can make a table of them.
    const char *harmless[] = {"json_each", "json_tree", NULL};
    WEIR_TRY(check(db, sqlite3_drop_modules(db->handle, harmless)));
    sqlite3_busy_timeout(db->handle, BUSY_TIMEOUT_MS);
    WEIR_TRY(weir_db_script(db, pragmas));
    return weir_db_script(db, "PRAGMA cell_size_check = ON; SELECT count(*) FROM sqlite_master");
}

static weir_error *connect_by_uri(weir_db *db, const char *path, const char *parameters,
                                  const char *pragmas) {
    weir_text text = {0};
    weir_text_printf(&text, "file:");
    for (const unsigned char *c = (const unsigned char *)path; *c; c++)
        weir_text_printf(&text, *c == '/' || (*c < 128 && isalnum(*c)) ? "%c" : "%%%02X", *c);
    weir_text_printf(&text, "?%s", parameters);
    const char *uri = weir_text_finish(&text, &db->arena);
    WEIR_NEED(uri);
    return connect(db, uri, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, pragmas);
}

// What SQLite would find beside a database: its count of links, or 0 if it is not there.
typedef struct {
    nlink_t log, index, journal;
} side_files;

// SQLite would wait for ever on a pipe.
static weir_error *look_beside(weir_db *db, const char *path, const char *suffix, nlink_t *links) {
    const char *side = weir_arena_printf(&db->arena, "%s%s", path, suffix);
    WEIR_NEED(side);
    struct stat status;
    bool present = lstat(side, &status) == 0;
    *links = present ? status.st_nlink : 0;
    return present && !S_ISREG(status.st_mode)
               ? weir_fail(WEIR_BAD_FILE, "%s is a link or not a regular file",
                           weir_path_name(side))
               : NULL;
}

static weir_error *connect_to_read(weir_db *db, const char *path, side_files side) {
    // With no log there is no writer. SQLite would make one for a file in write-ahead mode, or fail
    // where it cannot.
    if (!side.log)
        return connect_by_uri(db, path, "immutable=1", "");
    // Nor is there a writer without the log's index, which this builds in private memory. Even a
    // reader writes to the index, so one that has another name too is left alone.
    if (side.index != 1) {
        WEIR_TRY(connect_by_uri(db, path, "vfs=unix-none", "PRAGMA locking_mode = EXCLUSIVE"));
        return check(db, sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL));
    }
    return connect(db, path, SQLITE_OPEN_READONLY, "");
}

static weir_error *connect_to_write(weir_db *db, const char *path, side_files side) {
    if (side.log > 1 || side.index > 1)
        return weir_fail(WEIR_IO, "the log of %s is also a file of another name", path);
    return connect(db, path, SQLITE_OPEN_READWRITE,
                   "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                   "PRAGMA wal_autocheckpoint = 0");
}

static weir_error *connect_to_file(weir_db *db, const char *path, weir_db_mode mode) {
    side_files side;
    WEIR_TRY(look_beside(db, path, "-wal", &side.log));
    WEIR_TRY(look_beside(db, path, "-shm", &side.index));
    WEIR_TRY(look_beside(db, path, "-journal", &side.journal));
    // Playing a journal back can delete whatever file it names. Without a log, a reader ignores it.
    if (side.journal && (side.log || mode != WEIR_DB_READ))
        return weir_fail(WEIR_IO, "%s-journal shows that another program is changing it", path);
    if (mode == WEIR_DB_WRITE)
        return connect_to_write(db, path, side);
    return mode == WEIR_DB_WATCH && side.index <= 1 ? connect(db, path, SQLITE_OPEN_READONLY, "")
                                                    : connect_to_read(db, path, side);
}

weir_error *weir_db_open(const char *path, weir_db_mode mode, weir_db **out) {
    weir_db *db = calloc(1, sizeof *db);
    WEIR_NEED(db);
    weir_error *error = mode == WEIR_DB_SCRATCH ? connect(db, "", SQLITE_OPEN_READWRITE, "")
                                                : connect_to_file(db, path, mode);
    if (error) {
        weir_db_close(db);
        return error;
    }
    *out = db;
    return NULL;
}

void weir_db_close(weir_db *db) {
    if (!db)
        return;
    disconnect(db);
    weir_arena_free(&db->arena);
    free(db);
}

static weir_error *remember(weir_db *db, const char *sql, sqlite3_stmt *statement) {
    WEIR_PUSH(&db->arena, db->statements, (prepared){sql, statement});
    return NULL;
}

static weir_error *keep(weir_db *db, const char *sql) {
    WEIR_NEED(sql = weir_arena_strdup(&db->arena, sql));
    WEIR_PUSH(&db->arena, db->kept_sql, sql);
    return NULL;
}

const char *weir_db_keep_sql(weir_db *db, const char *sql) {
    WEIR_EACH (const char *, kept, db->kept_sql)
        if (strcmp(*kept, sql) == 0)
            return *kept;
    return keep(db, sql) ? NULL : db->kept_sql.at[db->kept_sql.count - 1];
}

static int prepare(weir_db *db, const char *sql, sqlite3_stmt **out) {
    WEIR_EACH (prepared, entry, db->statements) {
        if (entry->sql == sql) {
            sqlite3_reset(entry->statement);
            *out = entry->statement;
            return SQLITE_OK;
        }
    }
    int status = sqlite3_prepare_v3(db->handle, sql, -1, SQLITE_PREPARE_PERSISTENT, out, NULL);
    if (status == SQLITE_OK && remember(db, sql, *out)) {
        sqlite3_finalize(*out);
        *out = NULL;
        return SQLITE_NOMEM;
    }
    return status;
}

static int bind(sqlite3_stmt *statement, int index, const weir_cell *cell) {
    double real;
    switch (cell->type) {
    case SQLITE_INTEGER: return sqlite3_bind_int64(statement, index, cell->number);
    case SQLITE_FLOAT:
        memcpy(&real, &cell->number, sizeof real);
        return sqlite3_bind_double(statement, index, real);
    case SQLITE_TEXT: return sqlite3_bind_text(statement, index, cell->data, -1, SQLITE_STATIC);
    case SQLITE_BLOB:
        return sqlite3_bind_blob64(statement, index, cell->data ? cell->data : "",
                                   (sqlite3_uint64)cell->number, SQLITE_STATIC);
    default: return sqlite3_bind_null(statement, index);
    }
}

weir_query weir_db_query(weir_db *db, const char *sql, const weir_cell *cells, int32_t count) {
    weir_query query = {.db = db};
    query.status = prepare(db, sql, &query.statement);
    for (int32_t i = 0; i < count && query.status == SQLITE_OK; i++)
        query.status = bind(query.statement, i + 1, &cells[i]);
    return query;
}

bool weir_query_next(weir_query *query) {
    if (query->status == SQLITE_OK || query->status == SQLITE_ROW)
        query->status = sqlite3_step(query->statement);
    return query->status == SQLITE_ROW;
}

weir_error *weir_query_end(weir_query *query) {
    weir_error *error = query->status == SQLITE_ROW ? NULL : check(query->db, query->status);
    sqlite3_reset(query->statement);
    return error;
}

int64_t weir_query_int(const weir_query *query, int column) {
    return sqlite3_column_int64(query->statement, column);
}

int64_t weir_query_optional(const weir_query *query, int column) {
    int64_t number = weir_query_int(query, column);
    return number == 0 && sqlite3_column_type(query->statement, column) == SQLITE_NULL ? -1
                                                                                       : number;
}

double weir_query_real(const weir_query *query, int column) {
    return sqlite3_column_double(query->statement, column);
}

weir_cell weir_query_cell(const weir_query *query, int column) {
    switch (sqlite3_column_type(query->statement, column)) {
    case SQLITE_INTEGER: return weir_int_cell(weir_query_int(query, column));
    case SQLITE_FLOAT: return weir_real_cell(weir_query_real(query, column));
    case SQLITE_TEXT: return weir_text_cell(weir_query_text(query, column));
    case SQLITE_BLOB: return weir_blob_cell(weir_query_blob(query, column));
    default: return weir_text_cell(NULL);
    }
}

const char *weir_query_text(const weir_query *query, int column) {
    const unsigned char *text = sqlite3_column_text(query->statement, column);
    return text ? (const char *)text : "";
}

weir_bytes weir_query_blob(const weir_query *query, int column) {
    const uint8_t *data = sqlite3_column_blob(query->statement, column);
    if (!data)
        return (weir_bytes){(const uint8_t *)"", 0};
    return (weir_bytes){data, (size_t)sqlite3_column_bytes(query->statement, column)};
}

weir_error *weir_query_run(weir_query query, int64_t *first) {
    bool found = weir_query_next(&query);
    if (first)
        *first = found ? weir_query_optional(&query, 0) : -1;
    while (weir_query_next(&query)) {
    }
    return weir_query_end(&query);
}

weir_error *weir_db_script(weir_db *db, const char *sql) {
    return check(db, sqlite3_exec(db->handle, sql, NULL, NULL, NULL));
}

weir_error *weir_db_finish(weir_db *db, weir_error *error) {
    WEIR_EACH (prepared, entry, db->statements)
        sqlite3_reset(entry->statement);
    if (!error)
        error = weir_db_script(db, "COMMIT");
    if (error && !sqlite3_get_autocommit(db->handle))
        weir_error_free(weir_db_script(db, "ROLLBACK"));
    return error;
}

weir_error *weir_db_copy(weir_db *from, weir_db *to) {
    sqlite3_backup *backup = sqlite3_backup_init(to->handle, "main", from->handle, "main");
    if (!backup)
        return weir_db_failure(to, sqlite3_errcode(to->handle));
    int status = sqlite3_backup_step(backup, -1);
    int ending = sqlite3_backup_finish(backup);
    return check(to, status == SQLITE_DONE ? ending : status);
}

weir_error *weir_db_save(weir_db *db, const char *path) {
    enum {
        WRITE_VERSION = 18,
        READ_VERSION = 19,
        WRITE_AHEAD = 2
    };
    sqlite3_int64 size = 0;
    uint8_t *image = sqlite3_serialize(db->handle, "main", &size, 0);
    WEIR_NEED(image);
    // Asking SQLite for the mode later would take a journal, which a kill could leave behind.
    image[WRITE_VERSION] = image[READ_VERSION] = WRITE_AHEAD;
    weir_error *error = weir_file_write(path, &(weir_bytes){image, (size_t)size}, 1);
    sqlite3_free(image);
    return error;
}

static int checkpoint(weir_db *db, int mode) {
    return sqlite3_wal_checkpoint_v2(db->handle, "main", mode, NULL, NULL);
}

weir_error *weir_db_sync(weir_db *db) {
    int status = checkpoint(db, SQLITE_CHECKPOINT_PASSIVE);
    return status == SQLITE_BUSY ? NULL : check(db, status);
}

weir_error *weir_db_seal(weir_db *db) {
    WEIR_TRY(weir_db_sync(db));
    // The mode cannot change while another program has the file open. If one keeps it open, the
    // log stays, whole and valid, and the next command to find it alone removes it.
    for (int64_t deadline = weir_now() + SEAL_PATIENCE; weir_now() < deadline;) {
        int status = sqlite3_exec(db->handle, "PRAGMA journal_mode = MEMORY", NULL, NULL, NULL);
        if (status != SQLITE_BUSY)
            return check(db, status);
        weir_sleep(10 * WEIR_MILLISECOND);
    }
    return NULL;
}
