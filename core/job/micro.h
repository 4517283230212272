// Micro-batches are one more axis of the mesh, laid out in time: a tensor is split over them, is
// their sum, or is made once a step. So the job keeps the shapes of the whole batch, and computes
// the same whatever their number.
//
// Micro-batch m of M has the batch's rows m, m + M, m + 2M and so on. A rank's stretch of the batch
// then holds its stretch of each micro-batch, so nothing has to move. An axis that merges the batch
// with later axes has a run of elements for each row.
#ifndef WEIR_CORE_JOB_MICRO_H
#define WEIR_CORE_JOB_MICRO_H

#include "core/job/job.h"
#include "core/job/piece.h"
#include "core/ops/signature.h"

// Which elements of its logical tensor one firing's piece holds. Zeroed, it holds them all.
typedef struct {
    weir_meta whole;
    int64_t start[WEIR_MAX_AXES]; // within the micro-batch
    int32_t micro_batches;        // 0 unless it is split over them
    int32_t micro_axis;
    int64_t micro_run;
} weir_share;

// The meta that the value has in one micro-batch, over all ranks.
weir_meta weir_micro_meta(const weir_job *job, weir_id value);
// What one firing holds of the value as piece `index` of a placement and an SBP.
weir_region weir_value_piece(const weir_job *job, weir_id value, weir_id placement, weir_sbp sbp,
                             int32_t index);
weir_share weir_value_share(const weir_job *job, weir_id value, const weir_region *piece);

// The ways in which the node can run once for each micro-batch. They are in the arena.
WEIR_MUST_USE weir_error *weir_micro_signatures(weir_arena *arena, const weir_job *job,
                                                const weir_node *node, weir_signatures *out);
// Whether what the job says of its micro-batches is sound: the rows divide, on every rank too, and
// each node follows one of its signatures.
WEIR_MUST_USE weir_error *weir_job_check_micro(const weir_job *job);

// Where position `index` along an axis of the piece lies in the logical tensor.
static inline int64_t weir_share_position(const weir_share *share, int32_t axis, int64_t index,
                                          int32_t micro_batch) {
    index += share->start[axis];
    if (share->micro_batches == 0 || axis != share->micro_axis)
        return index;
    int64_t row = index / share->micro_run * share->micro_batches + micro_batch;
    return row * share->micro_run + index % share->micro_run;
}
WEIR_MUST_USE weir_error *weir_check_micro_batch_count(int32_t count);

#endif
