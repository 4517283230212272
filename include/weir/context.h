// A context is one rank: its devices, its tensors and graphs, and its link to the other ranks.
// One thread at a time may use a context and all that belongs to it.
#ifndef WEIR_CONTEXT_H
#define WEIR_CONTEXT_H

#include <stdint.h>

#include "weir/error.h"

typedef struct weir_context weir_context;

// Borrowed for the call; NULL is all zeros. What is zero comes from the environment variable named
// beside it, and failing that is the default.
typedef struct {
    const char *device; // WEIR_DEVICE: "cpu" (the default), "cuda" or "reference"
    const char *trace;  // WEIR_TRACE: the file to record into; by default none
    int32_t threads;    // WEIR_THREADS: for each rank; by default its share of the cores
    int32_t ranks;      // WEIR_RANKS: for weir_launch; by default 1, or the launcher's processes
    // WEIR_STALL_AFTER: report a stall after this many seconds with no progress; by default 60.
    // Negative is never.
    double stall_after;
    // WEIR_RECORD: what the trace holds of each tensor: "meta" (the default); "stats", which adds
    // its range and checksum; or "values", which adds what is needed to get any tensor back.
    const char *record;
    // WEIR_SNAPSHOT_EVERY: with "values", the calls between snapshots of the variables; by
    // default 50.
    int32_t snapshot_every;
    // WEIR_TRACE_LAST: keep only this many of each graph's last steps in the trace; by default all.
    int32_t trace_last;
    void *reserved[8]; // leave zero
} weir_context_params;

// A run of one rank.
WEIR_API WEIR_MUST_USE weir_error *weir_context_create(const weir_context_params *params,
                                                       weir_context **out);
// Waits for the queued calls, completes the trace, and frees the context with every tensor and
// graph that it still has. Returns the error that stopped the run, if one did. Accepts NULL. A
// trace whose context was never closed reads as that of a killed run.
WEIR_API WEIR_MUST_USE weir_error *weir_context_close(weir_context *context);

typedef weir_error *(*weir_rank_main)(weir_context *context, void *data);

// Runs `body` once for each rank: in threads of this process, or, under mpirun or srun, once in
// each process. It closes the contexts. An error from any rank stops them all, and the first is
// returned. All the threads get the same `data`.
WEIR_API WEIR_MUST_USE weir_error *weir_launch(const weir_context_params *params,
                                               weir_rank_main body, void *data);

WEIR_API int32_t weir_context_rank(const weir_context *context);
WEIR_API int32_t weir_context_rank_count(const weir_context *context);

// Returns when all this rank's queued calls have finished, or with the error that stopped the run.
WEIR_API WEIR_MUST_USE weir_error *weir_context_wait(weir_context *context);

// Says that long work, in the program or in an op of its own, is getting on. If other ranks wait
// for it, the report of the stall then names `activity`, and calls the rank slow and not stuck.
// Any thread may call it.
WEIR_API void weir_context_progress(weir_context *context, const char *activity);

// What this rank has learnt so far, in order; NULL past the last. Stalls are found by rank 0,
// which replaces the report of one when it ends. A finding lives as long as the context.
WEIR_API const weir_finding *weir_context_finding(weir_context *context, int32_t index);

#endif
