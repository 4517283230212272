// What a rank and its tensors remember for `--record stats` and `--record values`.
//
// A rank's calls fall into epochs. A variable is kept at its first use in each, unless the trace
// already has those values. Together these are a snapshot of the epoch's start, though no call ever
// waited for another. All ranks start an epoch at the same calls of their shared graphs.
#ifndef WEIR_CORE_RUNTIME_RECORDING_H
#define WEIR_CORE_RUNTIME_RECORDING_H

#include "core/runtime/tensor_events.h"

// The rank's program sets the first three before it loads a graph. The rest start as zeros.
typedef struct {
    weir_record_level level;
    int64_t snapshot_every; // calls
    int32_t threads;

    int64_t storages, shared_calls;
    int64_t epoch, shared_epoch; // the numbers of the calls that began them
    int64_t last_shared_call;
} weir_recording;

// Touched only by the calls that use the storage, which take turns.
typedef struct {
    int64_t serial;
    int64_t epoch;           // of its latest use
    uint64_t kept_version;   // that the trace has
    uint64_t repeat_version; // that re-execution would arrive at
} weir_storage_history;

#endif
