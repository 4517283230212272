// What a rank tells the watchdog. Its counts only grow, so two equal answers in a row mean that
// the rank did not change in between.
#ifndef WEIR_CORE_RUNTIME_STATUS_H
#define WEIR_CORE_RUNTIME_STATUS_H

#include "core/runtime/rank.h"

typedef struct {
    weir_graph_key graph;
    int64_t stream; // in the whole plan
    int64_t begun, ended;
} weir_stream_status;

// It has no padding, so that two can be compared as bytes.
typedef struct {
    int64_t caller;         // a weir_caller_state; "away" if it is about to wake
    weir_graph_key calling; // or 0
    weir_graph_key oldest;  // the graph of its oldest unfinished call, or 0
    int64_t conferences;
    weir_label purpose;
    int64_t stream_count;
    weir_stream_status streams[];
} weir_status;

#endif
