// Where a tensor lives, and how its SBP is written.
#ifndef WEIR_CORE_JOB_PLACEMENT_H
#define WEIR_CORE_JOB_PLACEMENT_H

#include "core/base/ids.h"
#include "core/base/text.h"
#include "weir/sbp.h"

// The ranks are ascending and lie over the mesh in row-major order. `self`, the placement of a
// local tensor, is whichever rank runs the job; it lists no ranks and has a mesh of [1].
typedef struct weir_placement {
    const char *device; // a backend's name
    bool self;
    weir_ids ranks;
    int32_t mesh_ndim;
    int32_t mesh[WEIR_MAX_MESH_AXES];
} weir_placement;

weir_placement weir_self_placement(const char *device);
WEIR_MUST_USE weir_error *weir_placement_check(const weir_placement *placement);
bool weir_same_placement(const weir_placement *a, const weir_placement *b);
// "cpu:self", "cuda:0-3", "cpu:0,2", "cpu:0-3 as 2x2". A long list ends with "...".
weir_label weir_placement_label(const weir_placement *placement);

// How many pieces a tensor on it has.
int32_t weir_placement_size(const weir_placement *placement);
// Which piece the rank holds, or WEIR_NONE. Every rank holds piece 0 of `self`.
int32_t weir_placement_index(const weir_placement *placement, int32_t rank);
// The piece's position along each mesh axis, and back.
void weir_mesh_coordinates(const weir_placement *placement, int32_t index, int32_t *out);
int32_t weir_mesh_index(const weir_placement *placement, const int32_t *coordinates);

// The tensor axis that a split is along; negative for broadcast and partial.
static inline int32_t weir_spread_axis(weir_spread spread) {
    return (int32_t)spread - 1;
}

// Whether the SBP has this entry along any mesh axis.
bool weir_sbp_has(weir_sbp sbp, weir_spread spread);
bool weir_same_sbp(weir_sbp a, weir_sbp b);
// "B", "S(0)", "P"; for a mesh of two axes "S(0),B".
weir_label weir_sbp_label(weir_sbp sbp, int32_t mesh_ndim);
// Reads what weir_sbp_label writes.
WEIR_MUST_USE weir_error *weir_sbp_parse(const char *text, weir_sbp *out);

#endif
