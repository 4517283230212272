// Describes a chain of nodes as one kernel. The compiler and the runtime build the same spec.
#ifndef WEIR_CORE_PLAN_SPEC_H
#define WEIR_CORE_PLAN_SPEC_H

#include "core/plan/backend.h"
#include "core/plan/plan.h"

// What one of a kernel's operands is in the job.
typedef struct {
    weir_id value;
    weir_id placement; // with `sbp`: how the kernel needs it to lie
    weir_sbp sbp;
} weir_use;

typedef struct {
    weir_kernel_spec spec;
    weir_use *inputs, *outputs;
} weir_node_kernel;

// Whether `next` can be a fused stage after `previous`: element by element, on its one result as
// that lies.
bool weir_nodes_chain(const weir_job *job, weir_id previous, weir_id next);

// For nodes that have kernels and chain. The operands are left for weir_node_kernel_fit.
WEIR_MUST_USE weir_error *weir_node_kernel_init(weir_arena *arena, const weir_job *job,
                                                weir_ids nodes, weir_node_kernel *out);
// Makes the operands plain and gives them the metas of the rank's pieces. Returns false if the rank
// lacks a piece of one.
bool weir_node_kernel_fit(weir_node_kernel *kernel, const weir_job *job, int32_t rank);

// The kernel that converts between two layouts of one meta. Both are left plain.
WEIR_MUST_USE weir_error *weir_relayout_spec(weir_arena *arena, const weir_meta *meta,
                                             weir_kernel_spec *out);

// The type of meeting that takes a tensor from one spread to another along a mesh axis; NULL where
// each rank already has what it needs.
const char *weir_collective_for(weir_spread from, weir_spread to);

// True when the outputs have no elements, so that there is nothing to run.
bool weir_spec_is_empty(const weir_kernel_spec *spec);

#endif
