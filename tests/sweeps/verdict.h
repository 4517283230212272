// Whether a run with a fault ended as it should. Each function returns what is wrong, or NULL.
#ifndef WEIR_TESTS_SWEEPS_VERDICT_H
#define WEIR_TESTS_SWEEPS_VERDICT_H

#include "core/base/text.h"
#include "tests/sweeps/faults.h"
#include "tests/sweeps/workload.h"

// How a run ended, over all its processes.
typedef struct {
    atomic_bool failed, warned;
} ending;

// What the run without a fault left.
typedef struct {
    float losses[WORKLOAD_STEPS];
    weir_label census; // of its trace
    uint64_t checkpoint_hash;
} reference;

reference take_reference(const workload *work);

// In each process: the error names the cause, and nothing is left open.
weir_error *judge_process(fault_kind kind, const workload *work, const weir_error *error);
// In that of rank 0, once all have ended: the results are right or absent, and so is the trace.
weir_error *judge_files(fault_kind kind, const workload *work, const ending *ended,
                        const reference *clean);

#endif
