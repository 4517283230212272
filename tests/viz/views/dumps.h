// Flight Recorder dumps and schedules of made-up runs, in the test's folder.
#ifndef WEIR_TESTS_VIZ_VIEWS_DUMPS_H
#define WEIR_TESTS_VIZ_VIEWS_DUMPS_H

#include <stdint.h>

#define ODD_GROUP "<b>a&b</b> '\\\"; drop"

typedef enum {
    HEALTHY,
    ONE_STOPS,    // before its last call in its pair
    ONE_MISCASTS, // passes f16 to the last call of all ranks
    ONE_LEAVES_NO_DUMP,
    TWO_CROSS, // one enters the last call of all ranks before that of its pair
} planted;

// Three rounds of an all_gather in each pair of ranks (0 and 1, 2 and 3, ...), and then an
// all_reduce of all, whose group is described as ODD_GROUP. Returns the folder.
const char *write_dumps(int32_t ranks, planted fault, int32_t culprit);
// GPipe on two ranks with two micro-batches. Broken, rank 0 wants a gradient too early.
const char *write_schedule(int broken);

#endif
