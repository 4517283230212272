// An open trace, as trace.c and loading.c fill it and queries read from it.
#ifndef WEIR_STORE_READER_H
#define WEIR_STORE_READER_H

#include "store/collectives.h"
#include "store/merge.h"

typedef struct {
    int64_t row; // its id in `graphs`
    weir_job *job;
    weir_plan *plan;
    // For each stream:
    weir_stream_progress *progress;
    int64_t *lanes; // meaningless where nothing has begun
} weir_stored_graph;

typedef struct {
    weir_graph_key key;
    weir_job *job;
    weir_plan *plan;
} weir_decoded_graph;

typedef WEIR_VEC(weir_stored_graph) weir_stored_graphs;

struct weir_trace {
    weir_arena arena;
    const char *path; // located; NULL for a trace in memory
    weir_gathered gathered;
    WEIR_VEC(weir_decoded_graph) decoded; // in the order of `graphs`
    weir_map note_ids;
    WEIR_VEC(const char *) notes;
    const weir_collectives *imported; // NULL unless the run was another program's

    // A refresh replaces these, which are in `view`.
    weir_arena view;
    weir_db *db; // NULL for a trace in memory
    weir_trace_contents contents;
    weir_stored_graphs graphs;
};

// Fills an empty view from what was gathered.
WEIR_MUST_USE weir_error *weir_trace_load(weir_trace *trace, const weir_gathered *gathered);
// Takes over the job and the plan, even if it fails.
WEIR_MUST_USE weir_error *weir_trace_keep_graph(weir_trace *trace, weir_decoded_graph graph);
// Adds the next of the decoded graphs to the view, with nothing run.
WEIR_MUST_USE weir_error *weir_trace_show_graph(weir_trace *trace, int64_t row);

#endif
