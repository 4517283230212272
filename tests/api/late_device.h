// A device that is as awkward as the backend contract allows: its work is done late and at random
// moments, and its addresses fault if host code uses them. The reference backend computes.
#ifndef WEIR_TESTS_API_LATE_DEVICE_H
#define WEIR_TESTS_API_LATE_DEVICE_H

#include <stdatomic.h>

#include "weir/context.h"

typedef struct {
    uint64_t seed;
    const char *troubled_op; // kernels of this op do what follows
    int32_t fails_at;        // the nth of them, from 1, fails when the device gets to it
    atomic_bool *held;       // none finishes while this is set
} late_params;

// Puts it in place of the context's reference device, before any tensor is made.
void use_late_device(weir_context *context, late_params params);

#endif
