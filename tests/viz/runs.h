// Traces of real runs, made through the public API. Each returns the path of its trace.
#ifndef WEIR_TESTS_VIZ_RUNS_H
#define WEIR_TESTS_VIZ_RUNS_H

#include <stdbool.h>

// image [16,1,28,28] -> reshape -> linear -> relu -> scores. The wrong input is [16,784].
const char *record_run(int good_inputs, bool then_a_wrong_one);
// That graph as "train" for two steps, and as "evaluate" for one.
const char *record_two_graphs(void);
// Two ranks, each of which blocks at step 128 on a call queue that nothing pops.
const char *record_deadlock(void);

#endif
