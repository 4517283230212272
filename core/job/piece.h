// The geometry of a global tensor: which part of it each rank holds.
#ifndef WEIR_CORE_JOB_PIECE_H
#define WEIR_CORE_JOB_PIECE_H

#include "core/job/meta.h"
#include "core/job/placement.h"

// A box within a logical tensor. `meta` has its extents.
typedef struct {
    weir_meta meta;
    int64_t start[WEIR_MAX_AXES];
} weir_region;

// Into how many parts, over all mesh axes, the SBP cuts a tensor axis.
int64_t weir_sbp_parts(const weir_placement *placement, weir_sbp sbp, int32_t tensor_axis);
// Whether a tensor can lie so: each split is of an axis that it has, and leaves no piece empty.
bool weir_sbp_fits(const weir_meta *meta, const weir_placement *placement, weir_sbp sbp);
// The same, with the reason.
WEIR_MUST_USE weir_error *weir_sbp_check(const weir_meta *meta, const weir_placement *placement,
                                         weir_sbp sbp);

// The region of piece `index`. An extent of n over p parts gives the first n mod p one more than
// the rest; a second split of the same axis cuts each part again.
weir_region weir_piece(const weir_meta *meta, const weir_placement *placement, weir_sbp sbp,
                       int32_t index);
// When a whole tensor is made partial, the first piece along each partial axis gets the value, and
// the others zeros.
bool weir_piece_holds_value(const weir_placement *placement, weir_sbp sbp, int32_t index);
weir_region weir_whole(const weir_meta *meta);
// Returns false if the two share no element.
bool weir_region_intersect(const weir_region *a, const weir_region *b, weir_region *out);
bool weir_same_region(const weir_region *a, const weir_region *b);

// Copies or adds the elements of `part` between host buffers that hold the two regions, row-major.
void weir_region_move(void *to, const weir_region *to_region, const void *from,
                      const weir_region *from_region, const weir_region *part, bool add);
// to[i] += from[i]
void weir_add_elements(weir_dtype dtype, void *to, const void *from, int64_t count);

#endif
