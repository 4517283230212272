// Copies the rows of one process's database into the trace, or into a private copy of it.
#ifndef WEIR_STORE_SHARD_H
#define WEIR_STORE_SHARD_H

#include "store/rows.h"

// The last id in each table whose rows are only ever added at its end. Zeroed is before the first.
typedef struct {
    int64_t meta, finding;
    int64_t rows[WEIR_MOST_STEP_TABLES];
} weir_shard_marks;

// Copies what `rows` lacks, and moves the marks on past it. The shard is untrusted, and has passed
// weir_schema_check. Sets the shift of `rows`, by the wall clocks at which the two processes opened
// the trace.
WEIR_MUST_USE weir_error *weir_shard_copy(weir_db *shard, weir_rows *rows, weir_shard_marks *marks);

// The marks at the end of a database.
WEIR_MUST_USE weir_error *weir_shard_mark(weir_db *db, weir_shard_marks *out);
// Deletes the metas and findings that were added between two marks.
WEIR_MUST_USE weir_error *weir_shard_unmark(weir_db *db, const weir_shard_marks *from,
                                            const weir_shard_marks *to);

#endif
