// The choices that shape the plan of a job read from a file. Zero means the default.
#ifndef WEIR_API_SHAPING_H
#define WEIR_API_SHAPING_H

#include "core/job/array.h"

typedef struct {
    const char *name; // of a register
    int32_t slots;
} weir_slot_override;

typedef struct {
    const char *device; // by default the one that the file names, or "cpu"
    int32_t threads;
    weir_arrays shapes; // fix the symbolic dimensions of inputs
    WEIR_VEC(weir_slot_override) slots;
} weir_shaping;

#endif
