// What an op's gradient rule sees, and how it adds the nodes of the backward pass.
#ifndef WEIR_CORE_OPS_GRADIENT_H
#define WEIR_CORE_OPS_GRADIENT_H

#include "core/job/job.h"
#include "core/ops/op.h"

// All ids are of values. Pointers into the job are stale once a node has been added.
struct weir_backward {
    weir_job *job;
    weir_arena *scratch;
    weir_node node; // the forward one
    const weir_id *inputs, *outputs;
    const weir_id *output_grads; // WEIR_NONE for an output that the loss does not depend on
    const bool *wanted;          // for each input; at least one is
    // The rule sets those wanted, each with its input's meta. One left WEIR_NONE is zero.
    weir_id *input_grads;
    void *owner;        // whoever asked for the pass, for a program's own rule
    weir_ids stand_ins; // for each forward value, its recomputed copy or WEIR_NONE (recompute.h)
};

// Adds a node with the forward one's scope and source, and fills `outputs` with its results.
WEIR_MUST_USE weir_error *weir_backward_add(weir_backward *backward, weir_node_request request,
                                            weir_id *outputs);

// WEIR_DERIVE(backward, &dx, "relu_grad", WEIR_NO_ATTRS, dy, y) returns any error.
#define WEIR_DERIVE(backward, outputs, its_type, its_attrs, ...)                                   \
    WEIR_TRY(weir_backward_add(                                                                    \
        (backward),                                                                                \
        (weir_node_request){(its_type), .inputs = (const weir_id[]){__VA_ARGS__},                  \
                            .input_count = WEIR_LENGTH(((const weir_id[]){__VA_ARGS__})),          \
                            .attrs = (its_attrs)},                                                 \
        (outputs)))

static inline weir_meta weir_backward_meta(const weir_backward *backward, weir_id value) {
    return backward->job->values.at[value].meta;
}

// WEIR_DERIVE_WITH(backward, &dx, "scale", dy, WEIR_REAL("factor", 2)): one input, and attributes.
#define WEIR_DERIVE_WITH(backward, outputs, its_type, input, ...)                                  \
    WEIR_TRY(                                                                                      \
        weir_backward_add((backward),                                                              \
                          (weir_node_request){(its_type), .inputs = (const weir_id[]){input},      \
                                              .input_count = 1, .attrs = WEIR_ATTRS(__VA_ARGS__)}, \
                          (outputs)))

// `grad` where the condition is `when`, and 0 elsewhere.
WEIR_MUST_USE weir_error *weir_backward_mask(weir_backward *backward, weir_id condition, bool when,
                                             weir_id grad, weir_id *out);

// These three add no node where none is needed.
WEIR_MUST_USE weir_error *weir_backward_reshape(weir_backward *backward, weir_id value,
                                                weir_meta shape, weir_id *out);
// Sums `grad` over the axes along which the forward input was broadcast, and gives it that.
WEIR_MUST_USE weir_error *weir_backward_unbroadcast(weir_backward *backward, int32_t input,
                                                    weir_id grad);
// Sums over every axis but one.
WEIR_MUST_USE weir_error *weir_backward_sum_except(weir_backward *backward, weir_id value,
                                                   int32_t axis, weir_id *out);
// A broadcast tensor on the forward node's placement.
WEIR_MUST_USE weir_error *weir_backward_constant(weir_backward *backward, weir_meta meta,
                                                 double value, weir_id *out);

// How the gradient of an operand lies if the forward node took or made that operand so: a split
// stays, a partial sum's is broadcast, and what pieces of the work shared gets a partial sum.
weir_sbp weir_backward_mirror(const weir_backward *backward, weir_sbp sbp);

#endif
