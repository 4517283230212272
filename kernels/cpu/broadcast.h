// Reading a smaller operand in the order in which a result lies in memory.
#ifndef WEIR_KERNELS_CPU_BROADCAST_H
#define WEIR_KERNELS_CPU_BROADCAST_H

#include "core/plan/backend.h"

// The result's axes, innermost first and merged where they can be, with the operand's strides.
typedef struct {
    int32_t axes;
    int64_t extents[WEIR_MAX_AXES], strides[WEIR_MAX_AXES];
} cpu_broadcast;

cpu_broadcast cpu_broadcast_of(const weir_operand *operand, const weir_operand *result);
// The values that meet `count` of the result's elements, from position `first`. They are written
// to `buffer`, unless the operand has them in a row.
const float *cpu_broadcast_read(const cpu_broadcast *broadcast, const float *data, int64_t first,
                                int64_t count, float *buffer);
const uint8_t *cpu_broadcast_read_bytes(const cpu_broadcast *broadcast, const uint8_t *data,
                                        int64_t first, int64_t count, uint8_t *buffer);

#endif
