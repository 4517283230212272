// The tables and views of a trace. docs/trace.md describes the public ones.
#ifndef WEIR_STORE_SCHEMA_H
#define WEIR_STORE_SCHEMA_H

#include "store/db.h"

#define WEIR_TRACE_APPLICATION_ID 0x57656972 // "Weir"
// Goes up with any change to a table, to the rings or to their records.
#define WEIR_TRACE_FORMAT 1

// A firing's number is its lane and then its sequence number, so a step of a stream is a range of
// keys. The views spell out the same shift.
#define WEIR_SEQUENCE_BITS 42
#define WEIR_SEQUENCE_END ((int64_t)1 << WEIR_SEQUENCE_BITS)
#define WEIR_LANE_END ((int64_t)1 << 20)
// Times are below this, so that a few can be added.
#define WEIR_TIME_END ((int64_t)1 << 60)

// Whether 0 <= number < end.
static inline bool weir_below(int64_t number, int64_t end) {
    return number >= 0 && number < end;
}

// What the file of one process says about the run.
typedef struct {
    uint64_t id;
    int32_t rank_count;
    int32_t process, process_count;
} weir_run_facts;

// Fills an empty database.
WEIR_MUST_USE weir_error *weir_schema_create(weir_db *db, const weir_run_facts *run);
// Refuses a file that is not a trace, is of another format, lacks a table of ours as we define it,
// or has a further table or index that would be computed.
WEIR_MUST_USE weir_error *weir_schema_check(weir_db *db, weir_run_facts *out);
// Gives a connection the public views as its own, since those of a file never run.
WEIR_MUST_USE weir_error *weir_schema_add_views(weir_db *db);

// The rows of tensor_metas for a graph, a value and a step, which are its parameters: rank,
// micro_batch, shape, dtype, placement, sbp, derived, rejected.
extern const char weir_metas_of_value_sql[];

#endif
