// The input-meta-drift finding: how a call's input differs from the one compiled for.
#ifndef WEIR_API_DRIFT_H
#define WEIR_API_DRIFT_H

#include "core/base/finding.h"
#include "core/job/job.h"

// All that a call compares.
typedef struct {
    const weir_meta *meta;
    const weir_placement *placement;
    weir_sbp sbp;
} weir_tensor_form;

bool weir_same_form(weir_tensor_form a, weir_tensor_form b);
// "f32 [16,784] on cpu", "f32 [16,784] on cpu:0-1, S(0)"
weir_label weir_form_label(weir_tensor_form form);

// The finding is in the arena. Its source is the line that registered the input.
WEIR_MUST_USE weir_error *weir_drift_finding(weir_arena *arena, weir_source call,
                                             const weir_job *job, const weir_port *input,
                                             int32_t rank, int64_t step, weir_tensor_form expected,
                                             weir_tensor_form actual, weir_finding *out);

#endif
