// What the rings hold. A record is one of these structs and then its text or bytes. Records are
// not aligned, and their times count from when their process opened the trace.
#ifndef WEIR_STORE_RECORDS_H
#define WEIR_STORE_RECORDS_H

#include "store/rings.h"

typedef enum {
    WEIR_RECORD_FIRING = 1,
    WEIR_RECORD_META = 2,    // then the placement and the SBP, each with its NUL
    WEIR_RECORD_FINDING = 3, // then the protobuf
    WEIR_RECORD_NOTE = 4,    // then the key and the value, each with its NUL
    WEIR_RECORD_LENGTH = 5,
    // Then a byte for each cell's type, each cell's number, and each text with its NUL or blob.
    WEIR_RECORD_ROW = 6,
} weir_record_kind;

typedef struct {
    uint32_t kind;
    uint32_t size; // of the whole record
} weir_record_header;

typedef struct {
    weir_record_header header;
    int64_t step, sequence, start_ns;
    int64_t duration_ns; // -1 when it begins
} weir_firing_record;

typedef struct {
    weir_record_header header;
    weir_id value;
    int32_t micro_batch;
    int64_t step;
    int64_t rejected;
    weir_meta meta;
} weir_meta_record;

typedef struct {
    weir_record_header header;
    int64_t firings_per_step;
} weir_length_record;

// Of a table in step_tables.h.
typedef struct {
    weir_record_header header;
    weir_graph_key key;
    int64_t step;
    int32_t rank;
    int16_t table, cell_count;
} weir_row_record;

// A finding or a note.
typedef struct {
    weir_record_header header;
    int64_t at_ns;
} weir_remark_record;

// Turns records into rows. It stops before a record that is cut short; `used` says where.
WEIR_MUST_USE weir_error *weir_records_apply(weir_rows *rows, weir_lane_name name,
                                             weir_bytes records, size_t *used);

#endif
