// Seeded values for the inputs of an op's example.
#ifndef WEIR_TESTS_SUPPORT_VALUES_H
#define WEIR_TESTS_SUPPORT_VALUES_H

#include <math.h>

#include "core/base/hash.h"
#include "core/job/element.h"
#include "core/ops/op.h"

// `positive` and `integers` are as in weir_op_example.
static inline void draw_values(const weir_meta *meta, void *data, uint64_t seed, bool positive,
                               const int32_t *integers) {
    weir_random random = {seed, 0};
    bool ranged = !weir_dtype_is_float(meta->dtype) && (integers[0] || integers[1]);
    weir_fill_random(meta, data, seed);
    for (int64_t i = 0, count = weir_meta_elements(meta); i < count; i++) {
        double value = ranged
                           ? integers[0] + weir_random_below(&random, integers[1] - integers[0] + 1)
                           : weir_load_real(meta->dtype, data, i);
        weir_store_real(meta->dtype, data, i, positive ? fabs(value) + 1 : value);
    }
}

static inline int32_t count_inputs(const weir_op_example *example) {
    int32_t count = 0;
    while (count < WEIR_EXAMPLE_INPUTS && example->inputs[count].dtype)
        count++;
    return count;
}

#endif
