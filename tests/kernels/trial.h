// Holds a device to the reference backend on one case, in each way that a plan may run it.
#ifndef WEIR_TESTS_KERNELS_TRIAL_H
#define WEIR_TESTS_KERNELS_TRIAL_H

#include "tests/kernels/rig.h"

// A case as `select` first sees it, with its images in `layout`. It lives in the arena.
weir_kernel_spec spec_of_case(weir_arena *arena, const kernel_case *which, weir_layout layout);

// Offers the case's images in every layout, with its other inputs as variables and not. Runs each
// kernel that comes of it, in place too where that is offered, on fresh values several times, the
// last with a NaN. False if the backend declines them all.
bool try_case(test_rig *rig, const kernel_case *which);

// The identity by which a plan converts between two layouts.
void try_conversion(test_rig *rig, const weir_meta *meta, weir_layout from, weir_layout to);

#endif
