// Runs a local job's nodes one by one on the reference kernels, with no plan.
#ifndef WEIR_TESTS_CORE_OPS_EVALUATE_H
#define WEIR_TESTS_CORE_OPS_EVALUATE_H

#include "core/job/job.h"

// Zeroed memory for each of the job's values, which lasts until the test ends.
void **new_values(const weir_job *job);
// Runs the first `nodes` nodes. The values of inputs and variables are the caller's to fill.
void evaluate(const weir_job *job, int32_t nodes, void *const *values, int64_t step);

#endif
