// What a rank tells the watchdog. Its counts only grow, so two equal answers in a row mean that
// the rank did not change in between.
#ifndef WEIR_CORE_RUNTIME_STATUS_H
#define WEIR_CORE_RUNTIME_STATUS_H

#include "core/runtime/rank.h"

typedef struct {
    weir_graph_key graph;
    weir_calls calls; // of that graph
    int64_t stream;   // in the whole plan
    int64_t begun, ended;
} weir_stream_status;

// It has no padding, so that two can be compared as bytes.
typedef struct {
    // Reported progress is no move of the run's, so these two are not compared.
    int64_t advancing;
    weir_label activity;

    int64_t caller;         // a weir_caller_state; "away" if it is about to wake
    weir_graph_key calling; // or 0
    weir_graph_key oldest;  // the graph of its oldest unfinished call, or 0
    int64_t calls_made, conferences;
    weir_label purpose, conference_source, call_source;
    int64_t stream_count;
    weir_stream_status streams[];
} weir_status;

// A letter for rank 0 that holds the status; NULL when memory runs out.
weir_letter *weir_status_locked(const weir_rank *rank);
bool weir_same_status(const weir_letter *a, const weir_letter *b);

#endif
