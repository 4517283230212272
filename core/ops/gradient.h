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
    void *owner; // whoever asked for the pass, for a program's own rule
};

// Adds a node with the forward one's scope and source, and fills `outputs` with its results.
WEIR_MUST_USE weir_error *weir_backward_add(weir_backward *backward, weir_node_request request,
                                            weir_id *outputs);

// WEIR_DERIVE(backward, &dx, "relu_grad", WEIR_NO_ATTRS, dy, y) returns any error.
#define WEIR_NO_ATTRS ((weir_attrs){0})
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

#endif
