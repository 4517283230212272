// A node on its way into a job. Only add.c and arrange.c use this.
#ifndef WEIR_CORE_JOB_DRAFT_H
#define WEIR_CORE_JOB_DRAFT_H

#include "core/job/job.h"
#include "core/ops/op.h"

typedef struct {
    weir_job *job;
    const weir_node_request *request;
    weir_arena scratch;
    weir_node node;
    weir_op_args args;
    bool inferable; // it has a record, and every input's meta is known
    int32_t output_count;
    weir_meta *output_metas;
    weir_sbp *input_sbps, *output_sbps;
} weir_draft;

// Decides the node's placement and its SBP signature. What cannot be arranged is an
// illegal-layout finding.
WEIR_MUST_USE weir_error *weir_draft_arrange(weir_draft *draft);

#endif
