// What a plan must fit into, apart from the rules of the plan itself.
#ifndef WEIR_API_FIT_H
#define WEIR_API_FIT_H

#include "core/plan/backend.h"
#include "core/plan/check.h"
#include "weir/graph.h"

// The most that this process can have of the host's memory: that of the machine with its swap, or
// its control group's limit if that is lower. `root` goes before /proc and /sys, and is "".
int64_t weir_host_memory(const char *root);
// The option if it is set, and otherwise the device's; 0 if there is none. `device` may be NULL.
int64_t weir_memory_limit_for(const weir_graph_options *options, const weir_device *device);

// For a plan that is not about to run: all of weir_plan_check, and then its memory, with each rank
// given the limit that it would have alone on this machine.
WEIR_MUST_USE weir_error *weir_check_offline(weir_arena *arena, const weir_plan *plan,
                                             const weir_graph_options *options,
                                             weir_findings *findings);

// Appends uneven-input if the ranks meet, and `calls`, which has 0 for a rank that has not said,
// differ.
WEIR_MUST_USE weir_error *weir_check_call_counts(weir_arena *arena, const weir_plan *plan,
                                                 const int64_t *calls, weir_findings *findings);

#endif
