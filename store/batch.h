// Inserts rows many to a statement, which spares SQLite opening the table and its indexes for each.
#ifndef WEIR_STORE_BATCH_H
#define WEIR_STORE_BATCH_H

#include "store/db.h"

#define WEIR_BATCH_ROWS 16
#define WEIR_BATCH_COLUMNS 34

// Set the first two members and zero the rest. What cells point to must last until the flush.
typedef struct {
    weir_db *db;
    const char *insert; // "INSERT INTO table"

    int32_t columns, rows;
    const char *one_sql, *full_sql;
    weir_cell cells[WEIR_BATCH_ROWS * WEIR_BATCH_COLUMNS];
} weir_batch;

// All its rows have the same number of columns.
WEIR_MUST_USE weir_error *weir_batch_add(weir_batch *batch, const weir_cell *cells,
                                         int32_t columns);
WEIR_MUST_USE weir_error *weir_batch_flush(weir_batch *batch);

#define WEIR_BATCH_ADD(batch, ...)                                                                 \
    weir_batch_add((batch), (const weir_cell[]){__VA_ARGS__},                                      \
                   WEIR_LENGTH(((const weir_cell[]){__VA_ARGS__})))

// The statement for this many rows, kept by the connection. NULL if memory runs out.
const char *weir_insert_sql(weir_db *db, const char *insert, int32_t columns, int32_t rows);

#endif
