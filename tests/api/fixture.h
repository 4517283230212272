// What the tests of the API share. Those of many ranks run unchanged as threads and under mpirun.
#ifndef WEIR_TESTS_API_FIXTURE_H
#define WEIR_TESTS_API_FIXTURE_H

#include "api/handles.h"
#include "tests/api/late_device.h"
#include "tests/support/test.h"

#define B WEIR_BROADCAST
#define P WEIR_PARTIAL
#define S WEIR_SPLIT

// Under a launcher, its number of processes whatever is asked for.
int32_t ranks_for(int32_t wanted);
// On the reference device.
weir_error *launch(int32_t ranks, weir_rank_main body, void *data);
// A path in a folder that all the processes of the run share.
const char *shared_path(const char *name);
// Whether this process is to look at what the run left, which only rank 0's can be sure is whole.
bool has_rank_0(void);

// Seeded values, the same whatever the distribution; local if that is NULL. A partial tensor's
// pieces are all far from zero, so that a wrong rule for partial sums shows.
weir_tensor *random_tensor(weir_context *context, weir_meta meta, const weir_distribution *where,
                           uint64_t seed, bool positive);
// Gathers the first, and compares it with the second, which is local.
void expect_same_values(weir_tensor *actual, weir_tensor *expected, const char *what);

// The error must be a finding of this kind and step whose summary holds the text.
const weir_finding *expect_finding(weir_error *error, const char *kind, int64_t step,
                                   const char *text);

#endif
