// Turns a job into a plan.
#ifndef WEIR_CORE_PASSES_COMPILE_H
#define WEIR_CORE_PASSES_COMPILE_H

#include "core/base/cancel.h"
#include "core/plan/backend.h"
#include "core/plan/plan.h"

typedef struct {
    // Chooses fusions and layouts. Without one the plan has neither, and runs on any backend.
    weir_device *device;
    // A job with a global tensor runs on all these ranks. 0: as many as its placements name.
    int32_t rank_count;
    int32_t own_rank; // the rank that runs a job of local tensors only
    bool no_fusion;
    // Gives every rank a call queue for every input and output, even those that it holds no piece
    // of. Nothing pops those queues, so the plan deadlocks; it exists to show that fault.
    bool queue_everywhere;
    int64_t bucket_bytes; // gradients are reduced once this many wait; 0: chosen by their total
    const atomic_bool *cancel; // may be NULL
} weir_compile_params;

// Whether any tensor is global.
bool weir_job_is_global(const weir_job *job);
// One more than the highest rank that a tensor is placed on; 1 for a local job.
int32_t weir_job_rank_count(const weir_job *job);

// The plan is linked and borrows the job.
WEIR_MUST_USE weir_error *weir_compile(const weir_job *job, const weir_compile_params *params,
                                       weir_plan **out);

// Gives the register of that name, on every rank that has one, this many slots, and plans the
// memory again.
WEIR_MUST_USE weir_error *weir_plan_set_slots(weir_plan *plan, const char *name, int32_t slots);

#endif
