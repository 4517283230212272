// Reverse-mode differentiation: appends to a job the nodes that give the gradients of a loss.
#ifndef WEIR_CORE_PASSES_BACKWARD_H
#define WEIR_CORE_PASSES_BACKWARD_H

#include "core/job/job.h"

// Whether the value is a variable that an optimizer should change.
bool weir_value_trains(const weir_job *job, weir_id value);

// Whether the job has a backward pass.
bool weir_job_trains(const weir_job *job);

// The loss is one floating-point number. Fills `grads`, in the arena, with an entry for each value
// that the job had: its gradient, or WEIR_NONE unless it lies between the loss and a variable that
// trains. The gradient of `w` is named `w.grad`. `owner` is handed to the ops' rules. After an
// error the job is sound, but may hold a part of the pass.
WEIR_MUST_USE weir_error *weir_differentiate(weir_arena *arena, weir_job *job, weir_id loss,
                                             void *owner, weir_ids *grads);

#endif
