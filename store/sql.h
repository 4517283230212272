// Runs a user's own SQL over the public tables of any open trace, whether it is a file, a live run
// or a job in memory. It can only read. The views are Weir's own, never those of the file.
//
// It has a connection of its own, so another thread may use it, one at a time, while the trace is
// read or refreshed. The trace must outlive it.
#ifndef WEIR_STORE_SQL_H
#define WEIR_STORE_SQL_H

#include <stdatomic.h>

#include "store/trace.h"

// Longer text is cut to this many bytes.
#define WEIR_SQL_LONGEST_TEXT 4096

typedef struct weir_sql weir_sql;

typedef enum {
    WEIR_SQL_NULL,
    WEIR_SQL_INTEGER,
    WEIR_SQL_REAL,
    WEIR_SQL_TEXT,
    WEIR_SQL_BLOB,
} weir_sql_type;

typedef struct {
    weir_sql_type type;
    int64_t integer;  // or the size of a blob
    const char *text; // to show: "" for NULL, "12 bytes" for a blob. It need not be valid UTF-8
} weir_sql_value;

typedef struct {
    WEIR_VEC(const char *) columns;
    int32_t row_count;
    WEIR_VEC(weir_sql_value) values; // row after row
    bool truncated;                  // there were more rows
} weir_sql_result;

// Call it from the trace's thread. What is slow is left to the first query.
WEIR_MUST_USE weir_error *weir_sql_open(weir_trace *trace, weir_sql **out);
void weir_sql_close(weir_sql *sql);

// Runs one statement, on a live run as it is now. A mistake in it is WEIR_INVALID, with SQLite's
// words. Once `cancel`, which may be NULL, is set, it soon fails with WEIR_CANCELLED. The result
// is in the arena.
WEIR_MUST_USE weir_error *weir_sql_run(weir_sql *sql, weir_arena *arena, const char *statement,
                                       int32_t most_rows, const atomic_bool *cancel,
                                       weir_sql_result *out);

#endif
