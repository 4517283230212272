// Keeps a trace to its last steps. SQLite reuses the pages that this frees, so the file stops
// growing. The caller holds a transaction, and has flushed its rows.
#ifndef WEIR_STORE_TRIM_H
#define WEIR_STORE_TRIM_H

#include "store/schema.h"

// In a process's own database: keeps the last `steps` that all its lanes of a graph have completed,
// and those under way.
WEIR_MUST_USE weir_error *weir_trim_to_last(weir_db *db, int64_t steps);
// Deletes what lies before the `first_step` of each lane.
WEIR_MUST_USE weir_error *weir_trim_to_marks(weir_db *db);

// How many steps a lane has completed. `length` is its column; 0 while it is in its first step.
WEIR_MUST_USE weir_error *weir_lane_steps(weir_db *db, int64_t lane, int64_t length, int64_t *out);

#endif
