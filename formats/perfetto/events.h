// Prints the events of the Trace Event Format. A rank is a process, and has threads for tracks.
#ifndef WEIR_FORMATS_PERFETTO_EVENTS_H
#define WEIR_FORMATS_PERFETTO_EVENTS_H

#include <stdio.h>

#include "store/trace.h"

typedef struct {
    FILE *file;
    weir_arena arena;
    bool has_events, has_args;
    int32_t last_thread;
    int64_t last_flow, end_ns;
} weir_events;

typedef struct {
    int32_t thread;
    int64_t free_ns;
} weir_track_row;

// The slices of a thread must nest, so a track gains a row when two of them overlap.
typedef struct {
    int32_t rank;
    const char *name;
    WEIR_VEC(weir_track_row) rows;
} weir_track;

typedef struct {
    const char *name, *category;
    int64_t start_ns, end_ns; // the end is -1 if it never came
    // Slices with the same number, unless it is 0, are joined by arrows in the order of their
    // starts.
    int64_t chain;
    bool chain_begins, chain_ends;
} weir_slice;

// A moment within a slice.
typedef struct {
    int32_t rank, thread;
    int64_t time_ns;
} weir_flow_end;

void weir_events_begin(weir_events *events, int32_t rank_count);
void weir_events_end(weir_events *events);

// Each of these leaves its event open for arguments, until the next begins.
WEIR_MUST_USE weir_error *weir_events_slice(weir_events *events, weir_track *track,
                                            const weir_slice *slice, int32_t *thread);
void weir_events_counter(weir_events *events, int32_t rank, const char *name, int64_t time_ns);
// Over all tracks, at the end of what has been written.
void weir_events_mark(weir_events *events, const char *name, const char *category);
// A slice within one that has been written.
void weir_events_inner(weir_events *events, const char *name, weir_flow_end start, int64_t end_ns);
void weir_events_flow(weir_events *events, const char *name, weir_flow_end from, weir_flow_end to);

// A NULL text is left out.
void weir_events_text(weir_events *events, const char *key, const char *text);
void weir_events_number(weir_events *events, const char *key, int64_t number);

// firings.c and collectives.c: the events of a graph, and of an imported run.
WEIR_MUST_USE weir_error *weir_export_graph(weir_events *events, weir_trace *trace, int32_t graph,
                                            int64_t step);
WEIR_MUST_USE weir_error *weir_export_collectives(weir_events *events, weir_trace *trace);

#endif
