// The times and losses of a run's steps, in memory that need not grow with their number.
#ifndef WEIR_CLI_STEP_LOG_H
#define WEIR_CLI_STEP_LOG_H

#include "core/base/arena.h"

typedef struct {
    int64_t ns;
    double loss;
} weir_step_result;

// Zeroed is empty.
typedef struct {
    bool keeps_all; // otherwise `kept` is a bounded sample, spread evenly over the run
    int64_t count;
    weir_step_result first, last;
    WEIR_VEC(weir_step_result) kept;
    int32_t halvings; // every 2^halvings-th step is kept
} weir_step_log;

WEIR_MUST_USE weir_error *weir_step_log_add(weir_arena *arena, weir_step_log *log,
                                            weir_step_result step);
// Adds to the time of the last step, if there is one.
void weir_step_log_extend(weir_step_log *log, int64_t ns);
// Of the kept steps, which it sorts. There is at least one.
int64_t weir_step_log_median(weir_step_log *log);

#endif
