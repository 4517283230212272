// The reference backend: plain C, every op and dtype, and the oracle in tests.
#ifndef WEIR_KERNELS_REFERENCE_REFERENCE_H
#define WEIR_KERNELS_REFERENCE_REFERENCE_H

#include "core/plan/backend.h"

// It fuses nothing and asks for plain layouts, but converts between any two. Its functions ignore
// their device and queue, so a host backend may pass NULL and hand it the ops it does not tune.
extern const weir_backend weir_reference_backend;

// One application of an op to whole, plain tensors in host memory.
typedef struct {
    const weir_op *op;
    weir_attrs attrs;                  // complete
    const weir_view *inputs, *outputs; // each with its header, as the op's shape rule has it
    int32_t input_count;
    int64_t step;
} weir_reference_task;

WEIR_MUST_USE weir_error *weir_reference_compute(const weir_reference_task *task);

#endif
