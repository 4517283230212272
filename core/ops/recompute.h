// Saves memory in the backward pass. A normalization's gradient keeps its input alive anyway, so an
// activation of its result is worked out again there, in one cheap pass, instead of being kept.
#ifndef WEIR_CORE_OPS_RECOMPUTE_H
#define WEIR_CORE_OPS_RECOMPUTE_H

#include "core/ops/gradient.h"

// A smaller tensor is not worth the time.
#define WEIR_RECOMPUTED_BYTES ((size_t)2 << 20)

// Points the request at stand-ins for such inputs, adding their nodes when first needed. Its
// `held_sbps` must be set, if its inputs are valid.
WEIR_MUST_USE weir_error *weir_recompute_inputs(const weir_backward *backward,
                                                weir_node_request *request);

#endif
