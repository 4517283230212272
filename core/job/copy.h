// For passes that build a new job from an old one.
#ifndef WEIR_CORE_JOB_COPY_H
#define WEIR_CORE_JOB_COPY_H

#include "core/job/job.h"

// A job with the old one's name, placements and micro-batches, and no nodes. The caller destroys
// it, even after an error.
WEIR_MUST_USE weir_error *weir_job_create_like(const weir_job *old, weir_job **out);
// The request, in the arena, that adds the same node, lying the same way, to such a job. Its inputs
// are still the old job's.
WEIR_MUST_USE weir_error *weir_node_request_like(weir_arena *arena, const weir_job *old,
                                                 weir_id node, weir_node_request *out);
// The same job again, with the same ids. The caller destroys it, even after an error.
WEIR_MUST_USE weir_error *weir_job_copy(const weir_job *old, weir_job **out);

#endif
