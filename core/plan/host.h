// One firing of a program's own op, which runs on the host whatever the device.
#ifndef WEIR_CORE_PLAN_HOST_H
#define WEIR_CORE_PLAN_HOST_H

#include "core/plan/backend.h"

struct weir_host_call {
    const weir_kernel_spec *spec; // of one stage, with plain operands
    char *const *data;            // of the inputs and then the outputs, in host memory
    int64_t step;
    int32_t micro_batch, rank;
};

#endif
