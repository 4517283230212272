// What a run tells its sink about tensors' values.
#ifndef WEIR_CORE_RUNTIME_TENSOR_EVENTS_H
#define WEIR_CORE_RUNTIME_TENSOR_EVENTS_H

#include "core/base/file.h"
#include "core/base/ids.h"
#include "core/plan/stats.h"

// Of a tensor that a firing wrote, or of a variable that it was the first to read since something
// other than its graph wrote it.
typedef struct {
    int64_t step;
    weir_id task; // in the whole plan
    int32_t micro_batch;
    int32_t operand; // among the task's, inputs first
    weir_id value;
    weir_stats stats;
} weir_stats_event;

typedef enum {
    WEIR_RECORD_METAS,
    WEIR_RECORD_STATS,
    WEIR_RECORD_VALUES
} weir_record_level;

typedef struct {
    int64_t step, training_step;
    int64_t number; // among the calls of its rank, from 1
    int64_t origin; // the call from which its rank must re-execute to repeat this one

} weir_call_event;

// Traces store these numbers.
typedef enum {
    WEIR_KEPT_VARIABLE = 0, // `item` is the serial number of its storage, which graphs may share
    WEIR_KEPT_INPUT = 1,    // `item` is its value
    WEIR_KEPT_RESULT = 2,   // of a program's own op; `item` is its value
    WEIR_KEPT_BINDINGS = 3, // for each of the job's variables, its storage's serial number or 0
    WEIR_KEPT_CHOICES = 4,  // how the device chose to run its kernels, in its backend's own words
    WEIR_KEPT_THREADS = 5,  // an int32_t; the order of a sum may depend on it
} weir_kept_kind;

// Names bytes that re-execution needs. They hold from this call until a later one replaces them.
typedef struct {
    int64_t step, call, item;
    int32_t kind, micro_batch;
} weir_kept_event;

#endif
