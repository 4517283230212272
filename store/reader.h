// An open trace, as trace.c loads it and queries.c reads from it.
#ifndef WEIR_STORE_READER_H
#define WEIR_STORE_READER_H

#include "store/collectives.h"
#include "store/db.h"

typedef struct {
    int64_t row; // its id in `graphs`
    weir_job *job;
    weir_plan *plan;
    // For each stream:
    weir_stream_progress *progress;
    int64_t *lanes; // meaningless where nothing has begun
} weir_stored_graph;

struct weir_trace {
    weir_arena arena;
    weir_db *db;                      // NULL for a trace of no run
    const weir_collectives *imported; // NULL unless the run was another program's
    weir_trace_contents contents;
    WEIR_VEC(weir_stored_graph) graphs;
    weir_map note_ids;
    WEIR_VEC(const char *) notes;
};

#endif
