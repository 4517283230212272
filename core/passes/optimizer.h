// Appends to a job, after its backward pass, the nodes that update its variables.
#ifndef WEIR_CORE_PASSES_OPTIMIZER_H
#define WEIR_CORE_PASSES_OPTIMIZER_H

#include "core/job/job.h"
#include "weir/optimizer.h"

// `grads` is what weir_differentiate gave. The optimizer's state is new variables at the end of the
// job's, which start as zeros. `source` is for the nodes that serve no one variable.
WEIR_MUST_USE weir_error *weir_add_optimizer(weir_job *job, weir_ids grads,
                                             const weir_optimizer *optimizer, weir_source source);
// Refuses settings that make no sense, by name.
WEIR_MUST_USE weir_error *weir_optimizer_check(const weir_optimizer *optimizer);

#endif
