// Cuts a job's batch into micro-batches, by the ops' SBP signatures. core/job/micro.h has the
// model.
#ifndef WEIR_CORE_PASSES_MICRO_BATCHES_H
#define WEIR_CORE_PASSES_MICRO_BATCHES_H

#include "core/job/job.h"

// The batch is axis 0 of the first input, and of every other input with as many rows. Makes a new
// job with the same names, and its inputs, outputs and variables in the same order.
WEIR_MUST_USE weir_error *weir_cut_micro_batches(const weir_job *job, int32_t count,
                                                 weir_job **out);

#endif
