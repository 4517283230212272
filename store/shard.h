// Copies the rows of one process's shard into the trace.
#ifndef WEIR_STORE_SHARD_H
#define WEIR_STORE_SHARD_H

#include "store/rows.h"

// The shard is untrusted, and has passed weir_schema_check. Sets the shift of `rows`, by the wall
// clocks at which the two processes opened the trace.
WEIR_MUST_USE weir_error *weir_shard_copy(weir_db *shard, weir_rows *rows);

#endif
