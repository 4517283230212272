// Past these, Weir refuses at once and names the limit.
#ifndef WEIR_CORE_BASE_LIMITS_H
#define WEIR_CORE_BASE_LIMITS_H

#include <stdint.h>

#define WEIR_MAX_OPS 1000000
#define WEIR_MAX_TASKS 10000000
#define WEIR_MAX_RANKS 16384
#define WEIR_MAX_MICRO_BATCHES 65536
#define WEIR_MAX_NESTING 100
#define WEIR_MAX_MESSAGE_BYTES ((int64_t)INT32_MAX)
// Small enough that padding a tensor, or adding up all of a plan's memory, cannot overflow.
#define WEIR_MAX_TENSOR_BYTES ((int64_t)1 << 42)

#endif
