// The run that is swept: two ranks build a small model, train it for a few steps with its values
// recorded, and save a checkpoint.
#ifndef WEIR_TESTS_SWEEPS_WORKLOAD_H
#define WEIR_TESTS_SWEEPS_WORKLOAD_H

#include "weir/weir.h"

#define WORKLOAD_STEPS 3

typedef struct {
    const char *trace, *checkpoint;
    float losses[WORKLOAD_STEPS]; // set in the process of rank 0
} workload;

weir_error *run_workload(workload *work);

#endif
