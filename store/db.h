// A hardened SQLite connection, with errors as values and statements that are prepared once.
// One thread at a time may use it.
#ifndef WEIR_STORE_DB_H
#define WEIR_STORE_DB_H

#include <sqlite3.h>
#include <string.h>

#include "core/base/file.h"

typedef struct weir_db weir_db;

typedef enum {
    WEIR_DB_READ,    // changes nothing on disk; for a file whose writer is gone
    WEIR_DB_WATCH,   // reads under locks, for a file that is being written
    WEIR_DB_WRITE,   // an existing file
    WEIR_DB_SCRATCH, // has no path: in memory while it is small, and gone when closed
} weir_db_mode;

// The path is absolute. The file's own views and triggers never run.
WEIR_MUST_USE weir_error *weir_db_open(const char *path, weir_db_mode mode, weir_db **out);
// Accepts NULL. An open transaction is rolled back.
void weir_db_close(weir_db *db);
sqlite3 *weir_db_handle(const weir_db *db);
// The error for one of SQLite's codes.
WEIR_AN_ERROR weir_error *weir_db_failure(const weir_db *db, int status);
// The error for a number that no writer would have stored.
WEIR_AN_ERROR weir_error *weir_out_of_range(const char *what);

// A value for a parameter. Text and bytes are borrowed until the query ends.
typedef struct {
    int type;
    int64_t number; // or the count of bytes, or the bits of a real
    const void *data;
} weir_cell;

static inline weir_cell weir_int_cell(int64_t number) {
    return (weir_cell){SQLITE_INTEGER, number, NULL};
}

// NULL if the number is negative.
static inline weir_cell weir_optional_cell(int64_t number) {
    return (weir_cell){number < 0 ? SQLITE_NULL : SQLITE_INTEGER, number, NULL};
}

// SQLite stores a NaN as NULL.
static inline weir_cell weir_real_cell(double real) {
    weir_cell cell = {SQLITE_FLOAT};
    memcpy(&cell.number, &real, sizeof real);
    return cell;
}

static inline weir_cell weir_text_cell(const char *text) {
    return (weir_cell){text ? SQLITE_TEXT : SQLITE_NULL, 0, text};
}

static inline weir_cell weir_blob_cell(weir_bytes bytes) {
    return (weir_cell){SQLITE_BLOB, (int64_t)bytes.size, bytes.data};
}

// Walk it with weir_query_next; weir_query_end reports any failure since its start. One that is
// left part-way needs no clean-up, but holds its read lock until the transaction ends.
typedef struct {
    weir_db *db;
    sqlite3_stmt *statement;
    int status;
} weir_query;

// Statements are remembered by the address of `sql`, which must outlive the connection.
weir_query weir_db_query(weir_db *db, const char *sql, const weir_cell *cells, int32_t count);
// For SQL that is put together at run time: equal texts give one address. NULL if memory runs out.
const char *weir_db_keep_sql(weir_db *db, const char *sql);
bool weir_query_next(weir_query *query);
WEIR_MUST_USE weir_error *weir_query_end(weir_query *query);

#define WEIR_QUERY(db, sql, ...)                                                                   \
    weir_db_query((db), (sql), (const weir_cell[]){__VA_ARGS__},                                   \
                  WEIR_LENGTH(((const weir_cell[]){__VA_ARGS__})))

// Columns of the current row. Text and bytes last until the next row.
int64_t weir_query_int(const weir_query *query, int column);
int64_t weir_query_optional(const weir_query *query, int column); // -1 for NULL
const char *weir_query_text(const weir_query *query, int column); // "" for NULL
weir_bytes weir_query_blob(const weir_query *query, int column);
double weir_query_real(const weir_query *query, int column);
weir_cell weir_query_cell(const weir_query *query, int column); // of whatever type it has

// Runs a query to its end. `first`, unless it is NULL, gets the first column of the first row, or
// -1 if that is NULL or there is no row.
WEIR_MUST_USE weir_error *weir_query_run(weir_query query, int64_t *first);
#define WEIR_RUN(db, sql, ...) weir_query_run(WEIR_QUERY((db), (sql), __VA_ARGS__), NULL)

// Statements without parameters, which are not remembered.
WEIR_MUST_USE weir_error *weir_db_script(weir_db *db, const char *sql);
// Ends the transaction: commits it if `error` is NULL, and otherwise rolls it back.
WEIR_MUST_USE weir_error *weir_db_finish(weir_db *db, weir_error *error);

// Replaces all of `to` with a consistent copy of `from`.
WEIR_MUST_USE weir_error *weir_db_copy(weir_db *from, weir_db *to);
// Writes a scratch database as a file in write-ahead mode, all at once or not at all.
WEIR_MUST_USE weir_error *weir_db_save(weir_db *db, const char *path);
// Makes all that was committed durable, as far as readers allow without waiting.
WEIR_MUST_USE weir_error *weir_db_sync(weir_db *db);
// Makes it durable and leaves write-ahead mode, so that it is one file that needs no other.
WEIR_MUST_USE weir_error *weir_db_seal(weir_db *db);

#endif
