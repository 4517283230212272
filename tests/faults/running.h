// Runs the fault samples as a user does: as threads, and under mpirun.
#ifndef WEIR_TESTS_FAULTS_RUNNING_H
#define WEIR_TESTS_FAULTS_RUNNING_H

#include "tests/support/process.h"

// The op that the samples' all-reduce serves.
#define GRADIENT "linear.linear_weight_grad"

typedef struct {
    const char *name, *kind;
    const char *culprits;  // as JSON
    const char *step, *op; // NULL for none
    const char *words;     // in the summary
} expectation;

// Reports the test as skipped if it is to use processes and there is no launcher.
bool can_launch(bool processes);
// `ranks` is the number of processes, or NULL for threads. The arguments end with NULL. Finish it
// under the name "run".
pid_t start(const char *ranks, const char *const *arguments);
const char *sample(const char *name);

// The JSON must have this finding, and no other.
void expect_one(printed result, const expectation *expected);
void expect_twin_is_healthy(const char *ranks, const char *name);

#endif
