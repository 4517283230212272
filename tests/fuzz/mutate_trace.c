// Changes one row of a trace, or the protobuf in it, and leaves a sound SQLite database.
#include <stdlib.h>

#include "core/base/text.h"
#include "store/db.h"
#include "tests/fuzz/mutator.h"

// The header says here whether the file has a write-ahead log, which one in memory cannot have.
#define JOURNAL_MODE_OFFSET 18

typedef struct {
    mutator *self;
    weir_db *db;
    const char *table;
    word_list columns;
    const char *row; // a condition that holds for one
} editor;

static weir_query query_of(editor *edit, const char *sql, const weir_cell *cell) {
    return weir_db_query(edit->db, sql ? sql : "", cell, cell != NULL);
}

#define SQL(edit, ...) weir_arena_printf(&(edit)->self->arena, __VA_ARGS__)

// The first column of each row.
static weir_error *list(editor *edit, const char *sql, word_list *out) {
    weir_query query = query_of(edit, sql, NULL);
    while (weir_query_next(&query)) {
        const char *text = weir_arena_strdup(&edit->self->arena, weir_query_text(&query, 0));
        WEIR_NEED(text);
        WEIR_PUSH(&edit->self->arena, *out, text);
    }
    return weir_query_end(&query);
}

// The tables named graph_* repeat the protobuf for users' queries, so they get fewer turns.
static weir_error *choose_table(editor *edit, int64_t *rows) {
    word_list tables = {0};
    WEIR_TRY(list(edit,
                  one_in(edit->self, 4)   ? "SELECT 'graph_protobufs'"
                  : one_in(edit->self, 4) ? "SELECT name FROM sqlite_master WHERE type = 'table'"
                                          : "SELECT name FROM sqlite_master WHERE type = 'table'"
                                            " AND name NOT GLOB 'graph_*'",
                  &tables));
    for (int32_t tries = 0; tries < tables.count && *rows <= 0; tries++) {
        edit->table = tables.at[pick(edit->self, (size_t)tables.count)];
        WEIR_TRY(weir_query_run(
            query_of(edit, SQL(edit, "SELECT count(*) FROM %s", edit->table), NULL), rows));
    }
    return *rows > 0 ? NULL : weir_fail(WEIR_BAD_FILE, "there are no rows");
}

static weir_error *choose_row(editor *edit) {
    int64_t rows = 0;
    WEIR_TRY(choose_table(edit, &rows));
    weir_query info = query_of(edit, SQL(edit, "PRAGMA table_info(%s)", edit->table), NULL);
    const char *key = NULL;
    while (weir_query_next(&info)) {
        const char *column = weir_arena_strdup(&edit->self->arena, weir_query_text(&info, 1));
        WEIR_NEED(column);
        WEIR_PUSH(&edit->self->arena, edit->columns, column);
        if (weir_query_int(&info, 5))
            WEIR_NEED(key = key ? SQL(edit, "%s, %s", key, column) : column);
    }
    WEIR_TRY(weir_query_end(&info));
    key = key ? key : "rowid";
    WEIR_NEED(edit->row = SQL(edit, "(%s) %s (SELECT %s FROM %s ORDER BY %s LIMIT 1 OFFSET %zu)",
                              key, one_in(edit->self, 8) ? ">=" : "=", key, edit->table, key,
                              pick(edit->self, (size_t)rows)));
    return edit->columns.count ? NULL : weir_fail(WEIR_BAD_FILE, "there are no columns");
}

static weir_error *change_cell(editor *edit, const weir_query *row, weir_cell *out) {
    mutator *self = edit->self;
    int type = one_in(self, 10) ? SQLITE_INTEGER + (int)pick(self, 5)
                                : sqlite3_column_type(row->statement, 0);
    if (type == SQLITE_BLOB) {
        weir_bytes bytes = weir_query_blob(row, 0);
        WEIR_TRY(splice(self, &bytes, bytes, bytes));
        WEIR_TRY((strcmp(edit->table, "findings") == 0          ? mutate_finding
                  : strcmp(edit->table, "graph_protobufs") == 0 ? mutate_graph
                                                                : mutate_bytes)(self, &bytes));
        *out = weir_blob_cell(bytes);
    } else if (type == SQLITE_TEXT) {
        const char *text = weir_query_text(row, 0);
        WEIR_TRY(mutate_text(self, self->dictionary, &text));
        *out = weir_text_cell(text);
    } else if (type == SQLITE_FLOAT) {
        *out = weir_real_cell(mutate_real(self, weir_query_real(row, 0)));
    } else {
        *out = one_in(self, 8) ? weir_text_cell(NULL)
                               : weir_int_cell(mutate_number(self, weir_query_int(row, 0)));
    }
    return NULL;
}

// A copy of the row that has the new value in that column.
static const char *insertion(editor *edit, const char *column) {
    weir_text values = {0};
    WEIR_EACH (const char *, each, edit->columns)
        weir_text_printf(&values, "%s%s", values.length ? ", " : "", *each == column ? "?" : *each);
    const char *chosen = weir_text_finish(&values, &edit->self->arena);
    return chosen ? SQL(edit, "INSERT OR REPLACE INTO %s SELECT %s FROM %s WHERE %s LIMIT 8",
                        edit->table, chosen, edit->table, edit->row)
                  : NULL;
}

static weir_error *change_row(editor *edit) {
    WEIR_TRY(choose_row(edit));
    if (one_in(edit->self, 10))
        return weir_query_run(
            query_of(edit, SQL(edit, "DELETE FROM %s WHERE %s", edit->table, edit->row), NULL),
            NULL);
    bool to_last =
        strstr(edit->columns.at[edit->columns.count - 1], "protobuf") && !one_in(edit->self, 8);
    const char *column = edit->columns.at[to_last ? (size_t)edit->columns.count - 1
                                                  : pick(edit->self, (size_t)edit->columns.count)];
    weir_query row = query_of(
        edit, SQL(edit, "SELECT %s FROM %s WHERE %s", column, edit->table, edit->row), NULL);
    weir_cell cell = weir_text_cell(NULL);
    if (weir_query_next(&row))
        WEIR_TRY(change_cell(edit, &row, &cell));
    WEIR_TRY(weir_query_end(&row));
    return weir_query_run(query_of(edit,
                                   one_in(edit->self, 8)
                                       ? insertion(edit, column)
                                       : SQL(edit, "UPDATE OR REPLACE %s SET %s = ? WHERE %s",
                                             edit->table, column, edit->row),
                                   &cell),
                          NULL);
}

static weir_error *rewrite(editor *edit, weir_bytes *bytes) {
    sqlite3 *handle = weir_db_handle(edit->db);
    sqlite3_int64 size = (sqlite3_int64)bytes->size;
    uint8_t *image = sqlite3_malloc64(bytes->size);
    WEIR_NEED(image);
    memcpy(image, bytes->data, bytes->size);
    if (size > JOURNAL_MODE_OFFSET + 1)
        image[JOURNAL_MODE_OFFSET] = image[JOURNAL_MODE_OFFSET + 1] = 1;
    int status =
        sqlite3_deserialize(handle, "main", image, size, size,
                            SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_RESIZEABLE);
    if (status != SQLITE_OK)
        return weir_db_failure(edit->db, status);
    WEIR_TRY(change_row(edit));
    WEIR_NEED(image = sqlite3_serialize(handle, "main", &size, SQLITE_SERIALIZE_NOCOPY));
    return splice(edit->self, bytes, *bytes, (weir_bytes){image, (size_t)size});
}

weir_error *mutate_trace(mutator *self, weir_bytes *bytes) {
    editor edit = {self};
    WEIR_TRY(weir_db_open(NULL, WEIR_DB_SCRATCH, &edit.db));
    weir_error *error = rewrite(&edit, bytes);
    bool failed = error != NULL;
    weir_error_free(error);
    weir_db_close(edit.db);
    return failed ? mutate_bytes(self, bytes) : NULL;
}
