// Shorthands for building jobs in the core's tests.
#ifndef WEIR_TESTS_CORE_JOBS_H
#define WEIR_TESTS_CORE_JOBS_H

#include "core/job/job.h"
#include "tests/support/test.h"

#define B WEIR_BROADCAST
#define P WEIR_PARTIAL
#define S WEIR_SPLIT

weir_job *new_job(void);
// Ranks from `first` on, in a line or, if `columns` is not 0, a grid.
weir_id ranks_from(weir_job *job, int32_t first, int32_t rows, int32_t columns);
// These return the new value.
weir_id add_source(weir_job *job, const char *type, weir_meta meta, weir_id placement,
                   weir_sbp sbp);
weir_id add_move(weir_job *job, weir_id value, weir_id placement, weir_sbp sbp);
// `b` may be WEIR_NONE.
weir_id add_op(weir_job *job, const char *type, weir_id a, weir_id b);
void add_output(weir_job *job, weir_id value);

#endif
