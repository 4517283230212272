// Writes a run's trace. docs/trace.md describes the files.
#ifndef WEIR_STORE_RECORDER_H
#define WEIR_STORE_RECORDER_H

#include "core/runtime/sink.h"

typedef struct weir_recorder weir_recorder;

typedef struct {
    const char *path;
    int32_t rank_count; // of the whole run
    // A run of several processes: each writes a shard of its own. Process 0 opens first, and closes
    // last, which merges them. With a count of 0 or 1 there are no shards.
    int32_t process, process_count;
    uint64_t run_id; // the same in all the processes of a run, and different between runs
    // The size of each lane's ring. 0: 2 MiB, or less in a process of many ranks.
    int64_t ring_bytes;
    int64_t host_memory; // the bytes that the machine, or its control group, allows; 0 if unknown
    int64_t last_steps;  // how many of each graph to keep; 0 for all
} weir_recorder_params;

// An earlier trace at the path is moved aside, with a message; any other file there, or a trace
// that is still being written, is an error. Until the close, this process may read the trace only
// through store/trace.h: closing any other descriptor of the file releases SQLite's locks on it.
WEIR_MUST_USE weir_error *weir_recorder_open(const weir_recorder_params *params,
                                             weir_recorder **out);
weir_sink *weir_recorder_sink(weir_recorder *recorder);
// Returns when all that was sent to the sink is in SQLite.
WEIR_MUST_USE weir_error *weir_recorder_flush(weir_recorder *recorder);
// Call it after the lanes are closed. Leaves one file, and frees the recorder even if it fails.
// Accepts NULL.
WEIR_MUST_USE weir_error *weir_recorder_close(weir_recorder *recorder);

#endif
