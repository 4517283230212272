// Compares the jobs that different ranks built, by what they compute. Ids, addresses and source
// paths may rightly differ, and are left out.
#ifndef WEIR_CORE_JOB_DIGEST_H
#define WEIR_CORE_JOB_DIGEST_H

#include "core/job/job.h"

// Fills an array in the arena that has one hash for each node.
WEIR_MUST_USE weir_error *weir_job_hash_nodes(weir_arena *arena, const weir_job *job,
                                              uint64_t **out);
// Appends all that goes into the node's hash, in words.
void weir_node_describe(weir_text *text, const weir_job *job, weir_id id);

#endif
