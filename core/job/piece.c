#include "core/job/piece.h"

#include <inttypes.h>
#include <string.h>

#include "core/job/element.h"

int64_t weir_sbp_parts(const weir_placement *placement, weir_sbp sbp, int32_t tensor_axis) {
    int64_t parts = 1;
    for (int32_t axis = 0; axis < placement->mesh_ndim; axis++)
        if (sbp.along[axis] == WEIR_SPLIT(tensor_axis))
            parts *= placement->mesh[axis];
    return parts;
}

typedef enum {
    FITS,
    TOO_MANY_ENTRIES,
    NO_SUCH_AXIS,
    EMPTY_PIECE,
    PARTIAL_BOOL,
} misfit;

static misfit find_misfit(const weir_meta *meta, const weir_placement *placement, weir_sbp sbp,
                          int32_t *split) {
    for (int32_t axis = 0; axis < WEIR_MAX_MESH_AXES; axis++) {
        weir_spread spread = sbp.along[axis];
        *split = weir_spread_axis(spread);
        if (spread == WEIR_BROADCAST)
            continue;
        if (axis >= placement->mesh_ndim || placement->self)
            return TOO_MANY_ENTRIES;
        if (spread == WEIR_PARTIAL && meta->dtype == WEIR_BOOL)
            return PARTIAL_BOOL;
        if (spread == WEIR_PARTIAL)
            continue;
        if (*split < 0 || *split >= meta->ndim)
            return NO_SUCH_AXIS;
        if (meta->dims[*split] < weir_sbp_parts(placement, sbp, *split))
            return EMPTY_PIECE;
    }
    return FITS;
}

bool weir_sbp_fits(const weir_meta *meta, const weir_placement *placement, weir_sbp sbp) {
    int32_t split = 0;
    return find_misfit(meta, placement, sbp, &split) == FITS;
}

weir_error *weir_sbp_check(const weir_meta *meta, const weir_placement *placement, weir_sbp sbp) {
    int32_t split = 0;
    switch (find_misfit(meta, placement, sbp, &split)) {
    case FITS: break;
    case TOO_MANY_ENTRIES:
        if (placement->self)
            return weir_fail(WEIR_INVALID, "a local tensor cannot be split or partial");
        return weir_fail(WEIR_INVALID, "the SBP has more entries than the mesh of %s has axes",
                         weir_placement_label(placement).chars);
    case NO_SUCH_AXIS:
        return weir_fail(WEIR_INVALID, "%s has no axis %d to split", weir_shape_label(meta).chars,
                         split);
    case EMPTY_PIECE:
        return weir_fail(WEIR_INVALID, "axis %d of %s is too short to split %" PRId64 " ways",
                         split, weir_shape_label(meta).chars,
                         weir_sbp_parts(placement, sbp, split));
    case PARTIAL_BOOL: return weir_fail(WEIR_INVALID, "a bool tensor cannot be a partial sum");
    }
    return NULL;
}

weir_region weir_whole(const weir_meta *meta) {
    return (weir_region){.meta = *meta};
}

weir_region weir_piece(const weir_meta *meta, const weir_placement *placement, weir_sbp sbp,
                       int32_t index) {
    weir_region region = weir_whole(meta);
    int32_t at[WEIR_MAX_MESH_AXES];
    weir_mesh_coordinates(placement, index, at);
    for (int32_t axis = 0; axis < placement->mesh_ndim; axis++) {
        int32_t split = weir_spread_axis(sbp.along[axis]);
        if (split < 0)
            continue;
        int64_t each = region.meta.dims[split] / placement->mesh[axis];
        int64_t longer = region.meta.dims[split] % placement->mesh[axis];
        region.start[split] += at[axis] * each + (at[axis] < longer ? at[axis] : longer);
        region.meta.dims[split] = each + (at[axis] < longer);
    }
    return region;
}

bool weir_piece_holds_value(const weir_placement *placement, weir_sbp sbp, int32_t index) {
    int32_t at[WEIR_MAX_MESH_AXES];
    weir_mesh_coordinates(placement, index, at);
    for (int32_t axis = 0; axis < placement->mesh_ndim; axis++)
        if (sbp.along[axis] == WEIR_PARTIAL && at[axis] > 0)
            return false;
    return true;
}

bool weir_region_intersect(const weir_region *a, const weir_region *b, weir_region *out) {
    *out = *a;
    for (int32_t axis = 0; axis < a->meta.ndim; axis++) {
        int64_t a_end = a->start[axis] + a->meta.dims[axis];
        int64_t b_end = b->start[axis] + b->meta.dims[axis];
        out->start[axis] = a->start[axis] > b->start[axis] ? a->start[axis] : b->start[axis];
        out->meta.dims[axis] = (a_end < b_end ? a_end : b_end) - out->start[axis];
        if (out->meta.dims[axis] <= 0)
            return false;
    }
    return true;
}

bool weir_same_region(const weir_region *a, const weir_region *b) {
    return weir_same_meta(&a->meta, &b->meta) &&
           memcmp(a->start, b->start, (size_t)a->meta.ndim * sizeof *a->start) == 0;
}

void weir_add_elements(weir_dtype dtype, void *to, const void *from, int64_t count) {
    if (dtype == WEIR_F32) {
        float *restrict sum = to;
        const float *restrict term = from;
        for (int64_t i = 0; i < count; i++)
            sum[i] += term[i];
    } else if (weir_dtype_is_float(dtype)) {
        for (int64_t i = 0; i < count; i++)
            weir_store_real(dtype, to, i,
                            weir_load_real(dtype, to, i) + weir_load_real(dtype, from, i));
    } else {
        for (int64_t i = 0; i < count; i++)
            weir_store_int(dtype, to, i,
                           (int64_t)((uint64_t)weir_load_int(dtype, to, i) +
                                     (uint64_t)weir_load_int(dtype, from, i)));
    }
}

// In elements, within a buffer that holds `region`, of the part's nth run along its `outer` axes.
static int64_t run_offset(const weir_region *region, const weir_region *part, int32_t outer,
                          int64_t run) {
    int64_t offset = 0, stride = 1;
    for (int32_t axis = part->meta.ndim - 1; axis >= 0; axis--) {
        int64_t position = part->start[axis] - region->start[axis];
        if (axis < outer) {
            position += run % part->meta.dims[axis];
            run /= part->meta.dims[axis];
        }
        offset += position * stride;
        stride *= region->meta.dims[axis];
    }
    return offset;
}

void weir_region_move(void *to, const weir_region *to_region, const void *from,
                      const weir_region *from_region, const weir_region *part, bool add) {
    const weir_meta *meta = &part->meta;
    int32_t outer = meta->ndim > 0 ? meta->ndim - 1 : 0;
    while (outer > 0 && meta->dims[outer] == to_region->meta.dims[outer] &&
           meta->dims[outer] == from_region->meta.dims[outer])
        outer--;
    int64_t length = weir_meta_span(meta, outer, meta->ndim);
    int64_t size = (int64_t)weir_dtype_size(meta->dtype);
    for (int64_t run = 0, runs = weir_meta_span(meta, 0, outer); length > 0 && run < runs; run++) {
        char *target = (char *)to + run_offset(to_region, part, outer, run) * size;
        const char *source = (const char *)from + run_offset(from_region, part, outer, run) * size;
        if (add)
            weir_add_elements(meta->dtype, target, source, length);
        else
            memcpy(target, source, (size_t)(length * size));
    }
}
