// Puts what one process recorded into the tables, whether it comes from a ring or from a shard.
// Either may be damaged, so every number is checked. The caller holds a transaction.
#ifndef WEIR_STORE_ROWS_H
#define WEIR_STORE_ROWS_H

#include "core/runtime/sink.h"
#include "store/firing_log.h"
#include "store/step_tables.h"

// Set the first four members and zero the rest. Call weir_rows_flush before committing.
typedef struct {
    weir_db *db;
    int32_t process, rank_count;
    int64_t shift_ns; // added to every time: from the start of the run to that of the process

    weir_block_cache firings; // not yet inserted
    struct {
        const char *sql;
        int32_t columns;
    } inserts[WEIR_MOST_STEP_TABLES];
} weir_rows;

// Which stream a lane records.
typedef struct {
    weir_graph_key key;
    int32_t rank;
    weir_id stream;
} weir_lane_name;

// Records that were lost, the first of them in `step`.
typedef struct {
    int64_t records, step;
} weir_gap;

// Both return the id of a row, which they make if there is none.
WEIR_MUST_USE weir_error *weir_rows_graph(weir_db *db, weir_graph_key key, int64_t *out);
WEIR_MUST_USE weir_error *weir_rows_lane(weir_rows *rows, weir_lane_name name, int64_t *out);
// How many firings a step of the lane has, and the first step that it has kept.
WEIR_MUST_USE weir_error *weir_rows_extent(weir_rows *rows, int64_t lane, int64_t length,
                                           int64_t first_step);

WEIR_MUST_USE weir_error *weir_rows_step(weir_rows *rows, int64_t graph, int64_t step);
// The duration is -1 until the firing ends. A later call for the same firing replaces it.
WEIR_MUST_USE weir_error *weir_rows_firing(weir_rows *rows, int64_t lane, int64_t sequence,
                                           int64_t start_ns, int64_t duration_ns);
WEIR_MUST_USE weir_error *weir_rows_flush(weir_rows *rows);

WEIR_MUST_USE weir_error *weir_rows_meta(weir_rows *rows, int64_t graph, int32_t rank,
                                         const weir_meta_event *event);
WEIR_MUST_USE weir_error *weir_rows_finding(weir_rows *rows, int64_t at_ns, weir_bytes protobuf);
WEIR_MUST_USE weir_error *weir_rows_note(weir_rows *rows, int64_t at_ns, const char *key,
                                         const char *value);
// `cells` are all its columns, with the id of the graph's row first.
WEIR_MUST_USE weir_error *weir_rows_any(weir_rows *rows, weir_step_table_id table,
                                        const weir_cell *cells, int32_t count);
// The name's key is 0 for the ring of findings and notes.
WEIR_MUST_USE weir_error *weir_rows_gap(weir_rows *rows, int64_t ring, weir_lane_name name,
                                        weir_gap gap);

// The inverse of what weir_rows_meta writes in the columns `shape` and `dtype`.
WEIR_MUST_USE weir_error *weir_meta_from_columns(const char *shape, const char *dtype,
                                                 weir_meta *out);
// Appends "[0,1,2]".
void weir_text_json_ints(weir_text *text, const int32_t *numbers, int32_t count);

#endif
