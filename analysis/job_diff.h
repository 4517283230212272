// How two jobs differ. Ops are matched by name, and failing that by what they read.
#ifndef WEIR_ANALYSIS_JOB_DIFF_H
#define WEIR_ANALYSIS_JOB_DIFF_H

#include "core/job/job.h"

typedef enum {
    WEIR_OP_ADDED,
    WEIR_OP_REMOVED,
    WEIR_OP_CHANGED
} weir_change_kind;

typedef struct {
    weir_change_kind kind;
    weir_id before, after; // the node in each job, or WEIR_NONE
    const char *detail;    // "stride [1,1] -> [2,2]; f32 [8,4] -> f32 [4,4]"; or the op's type
    // Only the shapes, dtypes or layouts of its results changed, as those of its inputs did.
    bool follows;
    bool layout_only; // it differs only in placement and SBP
} weir_job_change;

typedef struct {
    WEIR_VEC(weir_job_change) changes; // in the order of the second job
    weir_id *to_after, *to_before; // for each node of one job, its match in the other or WEIR_NONE
} weir_job_diff;

// Whether the node only changes where or how a tensor lies.
bool weir_node_converts(const weir_job *job, const weir_node *node);

// The results are in the arena. Source lines and devices do not count.
WEIR_MUST_USE weir_error *weir_diff_jobs(weir_arena *arena, const weir_job *before,
                                         const weir_job *after, weir_job_diff *out);

#endif
