#include "store/batch.h"

#include "core/base/text.h"

const char *weir_insert_sql(weir_db *db, const char *insert, int32_t columns, int32_t rows) {
    weir_text text = {0};
    weir_text_printf(&text, "%s VALUES (?", insert);
    for (int32_t i = 1; i < columns * rows; i++)
        weir_text_append(&text, i % columns ? ",?" : "),(?", i % columns ? 2 : 4);
    weir_text_append(&text, ")", 1);
    const char *sql = text.failed ? NULL : weir_db_keep_sql(db, text.chars);
    weir_text_free(&text);
    return sql;
}

weir_error *weir_batch_flush(weir_batch *batch) {
    int32_t rows = batch->rows, together = rows == WEIR_BATCH_ROWS ? rows : 1;
    const char **sql = together > 1 ? &batch->full_sql : &batch->one_sql;
    batch->rows = 0;
    if (rows > 0 && !*sql)
        WEIR_NEED(*sql = weir_insert_sql(batch->db, batch->insert, batch->columns, together));
    for (ptrdiff_t row = 0; row < rows; row += together)
        WEIR_TRY(weir_query_run(weir_db_query(batch->db, *sql, &batch->cells[row * batch->columns],
                                              together * batch->columns),
                                NULL));
    return NULL;
}

weir_error *weir_batch_add(weir_batch *batch, const weir_cell *cells, int32_t columns) {
    batch->columns = columns;
    memcpy(&batch->cells[(ptrdiff_t)batch->rows++ * columns], cells,
           (size_t)columns * sizeof *cells);
    return batch->rows == WEIR_BATCH_ROWS ? weir_batch_flush(batch) : NULL;
}
