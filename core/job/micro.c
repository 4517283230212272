#include "core/job/micro.h"

weir_meta weir_micro_meta(const weir_job *job, weir_id value) {
    weir_meta meta = job->values.at[value].meta;
    int32_t axis = weir_spread_axis(job->values.at[value].micro);
    if (axis >= 0)
        meta.dims[axis] /= job->micro_batches;
    return meta;
}

weir_region weir_value_piece(const weir_job *job, weir_id value, weir_id placement, weir_sbp sbp,
                             int32_t index) {
    weir_meta meta = weir_micro_meta(job, value);
    return weir_piece(&meta, &job->placements.at[placement], sbp, index);
}

weir_share weir_value_share(const weir_job *job, weir_id value, const weir_region *piece) {
    weir_share share = {job->values.at[value].meta};
    for (int32_t axis = 0; axis < piece->meta.ndim; axis++)
        share.start[axis] = piece->start[axis];
    int32_t axis = weir_spread_axis(job->values.at[value].micro);
    if (axis >= 0) {
        share.micro_batches = job->micro_batches;
        share.micro_axis = axis;
        share.micro_run = share.whole.dims[axis] / job->batch_rows;
    }
    return share;
}
