// Joins the pieces of ranks, and then those of micro-batches.
#include <string.h>

#include "api/rerun/rerun.h"
#include "core/job/micro.h"

static void join_ranks(const weir_job *job, const weir_pieces *pieces, int32_t micro_batch,
                       const weir_region *region, void *to) {
    const weir_value *value = &job->values.at[pieces->value];
    const weir_placement *placement = &job->placements.at[value->placement];
    for (int32_t index = 0; index < weir_placement_size(placement); index++) {
        const void *data = pieces->pieces[index * pieces->micro_batches + micro_batch];
        if (!data)
            continue;
        weir_region piece =
            weir_value_piece(job, pieces->value, value->placement, value->sbp, index);
        bool add =
            (pieces->only == WEIR_NONE && !weir_piece_holds_value(placement, value->sbp, index)) ||
            (value->micro == WEIR_PARTIAL && micro_batch > 0);
        weir_region_move(to, region, data, &piece, &piece, add);
    }
}

static void interleave(const weir_share *share, int32_t micro_batch, const weir_meta *part,
                       const char *from, char *to) {
    int32_t axis = share->micro_axis;
    size_t row = (size_t)weir_meta_span(part, axis + 1, part->ndim) * weir_dtype_size(part->dtype);
    int64_t rows = part->dims[axis];
    for (int64_t outer = 0; outer < weir_meta_span(part, 0, axis); outer++)
        for (int64_t i = 0; i < rows; i++)
            memcpy(to + (size_t)(outer * rows * share->micro_batches +
                                 weir_share_position(share, axis, i, micro_batch)) *
                            row,
                   from + (size_t)(outer * rows + i) * row, row);
}

weir_error *weir_join_pieces(weir_arena *arena, const weir_job *job, const weir_pieces *pieces,
                             weir_array *out) {
    const weir_value *value = &job->values.at[pieces->value];
    weir_meta whole = weir_micro_meta(job, pieces->value);
    weir_region region =
        pieces->only == WEIR_NONE
            ? weir_whole(&whole)
            : weir_value_piece(job, pieces->value, value->placement, value->sbp, pieces->only);
    weir_share share = weir_value_share(job, pieces->value, &(weir_region){whole});
    bool interleaves = pieces->micro_batches > 1 && share.micro_batches > 0;
    *out = (weir_array){value->name, region.meta};
    if (interleaves)
        out->meta.dims[share.micro_axis] *= pieces->micro_batches;
    char *joined = weir_arena_alloc(arena, 1, weir_meta_bytes(&out->meta));
    char *part = interleaves ? weir_arena_alloc(arena, 1, weir_meta_bytes(&region.meta)) : joined;
    WEIR_NEED(joined && part);
    for (int32_t micro_batch = 0; micro_batch < pieces->micro_batches; micro_batch++) {
        join_ranks(job, pieces, micro_batch, &region, part);
        if (interleaves)
            interleave(&share, micro_batch, &region.meta, part, joined);
    }
    out->data = joined;
    return NULL;
}
