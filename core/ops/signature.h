// An SBP signature is a way to run an op on pieces along one mesh axis: with its inputs spread so,
// running it on each rank's pieces gives its outputs spread so. A mesh takes one for each axis.
#ifndef WEIR_CORE_OPS_SIGNATURE_H
#define WEIR_CORE_OPS_SIGNATURE_H

#include "core/base/arena.h"
#include "weir/sbp.h"

typedef struct {
    weir_spread *spreads; // the inputs', then the outputs'
    bool even;            // holds only where the split axes divide evenly
} weir_signature;

typedef struct {
    weir_arena *arena;
    int32_t input_count, output_count;
    WEIR_VEC(weir_signature) rows;
    bool over_micro_batches; // the pieces are a step's micro-batches rather than ranks'
} weir_signatures;

// `inputs` has an entry for each input that the op can have.
WEIR_MUST_USE weir_error *weir_signature_add(weir_signatures *list, const weir_spread *inputs,
                                             weir_spread output);
// For outputs that differ from each other.
WEIR_MUST_USE weir_error *weir_signature_add_row(weir_signatures *list, const weir_spread *inputs,
                                                 const weir_spread *outputs);
// All the inputs alike.
WEIR_MUST_USE weir_error *weir_signature_add_uniform(weir_signatures *list, weir_spread input,
                                                     weir_spread output);

// WEIR_SIGNATURE(list, output, inputs...)
#define WEIR_SIGNATURE(list, output, ...)                                                          \
    WEIR_TRY(weir_signature_add((list), (const weir_spread[]){__VA_ARGS__}, (output)))

#endif
