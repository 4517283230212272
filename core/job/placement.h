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

bool weir_same_sbp(weir_sbp a, weir_sbp b);
// "B", "S(0)", "P"; for a mesh of two axes "S(0),B".
weir_label weir_sbp_label(weir_sbp sbp, int32_t mesh_ndim);
// Reads what weir_sbp_label writes.
WEIR_MUST_USE weir_error *weir_sbp_parse(const char *text, weir_sbp *out);

#endif
