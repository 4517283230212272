// Computes one op outside any plan, on tensors in host memory.
#ifndef WEIR_API_RERUN_EVALUATE_H
#define WEIR_API_RERUN_EVALUATE_H

#include "core/plan/spec.h"

// The fastest device here whose memory is the host's.
WEIR_MUST_USE weir_error *weir_open_host_device(weir_device **out);

// A copy of a tensor in another layout, in the arena; or the same data if the layouts are the same.
// NULL when memory runs out.
const void *weir_in_layout(weir_arena *arena, const weir_meta *meta, weir_layout from,
                           weir_layout to, const void *data);

// The spec has one stage and plain operands. `data` has the inputs, and gets the outputs after
// them, which are in the arena.
WEIR_MUST_USE weir_error *weir_evaluate(weir_arena *arena, weir_device *device,
                                        weir_kernel_spec *spec, int64_t training_step,
                                        int32_t micro_batch, const void **data);

#endif
