// Reading and writing one element of any dtype, for code that is general rather than fast.
#ifndef WEIR_CORE_JOB_ELEMENT_H
#define WEIR_CORE_JOB_ELEMENT_H

#include "weir/meta.h"

double weir_load_real(weir_dtype dtype, const void *data, int64_t index);
// Floats round to nearest even. Integers truncate, with NaN as 0 and i64's range as the limit.
void weir_store_real(weir_dtype dtype, void *data, int64_t index, double value);
// Exact for every i64, which a double is not. Narrower integers wrap.
int64_t weir_load_int(weir_dtype dtype, const void *data, int64_t index);
void weir_store_int(weir_dtype dtype, void *data, int64_t index, int64_t value);

// Floats uniform in [-1, 1); integers and bools 0 or 1, which are valid as any index or label.
void weir_fill_random(const weir_meta *meta, void *data, uint64_t seed);

#endif
