// An op is one record in one place. Passes, tests and the window read the record; nothing switches
// on the op. docs/ops.md states what each computes.
#ifndef WEIR_CORE_OPS_OP_H
#define WEIR_CORE_OPS_OP_H

#include "core/job/attrs.h"
#include "core/job/meta.h"
#include "core/ops/signature.h"

typedef struct weir_op weir_op;
typedef struct weir_backward weir_backward;   // gradient.h
typedef struct weir_host_call weir_host_call; // core/plan/host.h

typedef enum {
    WEIR_FAMILY_INPUT,
    WEIR_FAMILY_OUTPUT,
    WEIR_FAMILY_VARIABLE,
    WEIR_FAMILY_LINEAR,     // convolution and matrix products
    WEIR_FAMILY_ACTIVATION, // of one tensor, element by element
    WEIR_FAMILY_ARITHMETIC, // of two tensors, element by element, with broadcasting
    WEIR_FAMILY_NORMALIZATION,
    WEIR_FAMILY_REDUCTION, // pooling too
    WEIR_FAMILY_MOVEMENT,  // makes, moves, converts or stores values
} weir_op_family;

// Where an op's outputs lie.
typedef enum {
    WEIR_FOLLOWS_INPUTS, // on its inputs' placement, by one of its signatures
    WEIR_PLACED,         // where the node says; a global input is boxed to there
    WEIR_JOINS_LOCAL,    // where the node says, made of the ranks' local tensors
    WEIR_TAKES_PIECE,    // local: each rank's piece of a global input
} weir_op_placing;

#define WEIR_NO_ATTRS ((weir_attrs){0})

// What a rule sees of a node.
typedef struct {
    const weir_meta *inputs;
    int32_t input_count;
    weir_attrs attrs;
    const weir_op *op;
} weir_op_args;

typedef struct {
    weir_attr fallback; // the name, the kind and, unless required, the default
    bool required;
    int32_t length; // for a list: how many it must hold, or 0 for any number
} weir_attr_rule;

#define WEIR_EXAMPLE_INPUTS 6
#define WEIR_EXAMPLE_OUTPUTS 3

// If `op` is set, one input is not drawn at random, but is what that op makes of another.
typedef struct {
    const char *op;
    int32_t input, from;
} weir_derived_input;

// A case that the tests run on every backend, and against finite differences if the op has a
// gradient. Inputs end at the first with no dtype.
typedef struct {
    weir_meta inputs[WEIR_EXAMPLE_INPUTS];
    weir_attrs attrs;
    unsigned positive;   // bit i: input i must be well above zero, as a divisor or a variance must
    int32_t integers[2]; // integer inputs lie from the first to the second; by default 0 or 1
    weir_derived_input derived;
} weir_op_example;

struct weir_op {
    const char *name;
    const char *summary;
    weir_op_family family;
    int32_t min_inputs, max_inputs;
    int32_t outputs;
    const weir_attr_rule *attrs;
    int32_t attr_count;
    weir_op_placing placing;
    // The shape rule. The inputs are valid and as many as the record allows, and the attributes are
    // complete. An error gives the reason alone; the caller adds the op and the shapes.
    weir_error *(*infer)(const weir_op_args *args, weir_meta *outputs);
    // Adds the signatures other than all-broadcast, which every op has. May be NULL.
    weir_error *(*signatures)(const weir_op_args *args, const weir_meta *outputs,
                              weir_signatures *list);
    // For a product of two tensors: how many multiplications each result takes. Otherwise NULL.
    int64_t (*terms)(const weir_meta *left, const weir_meta *right);
    // Adds the nodes that give the gradients of its inputs. NULL if no gradient can pass through
    // it, which is an error where one is needed.
    weir_error *(*gradient)(weir_backward *backward);
    // Bit i: the result does not vary with input i, or the rule for another input accounts for it.
    // Inputs that are not floats need no bit.
    unsigned no_gradient;
    // Its first inputs, this many, are variables, and the output of each index is that variable's
    // next value. A kernel must work whether or not the two share memory.
    int32_t updates;
    // For a program's own op, which no backend knows: runs on the host.
    weir_error *(*host_kernel)(const weir_op *op, const weir_host_call *call);
    const weir_op_example *examples;
    int32_t example_count;
};

// NULL if Weir has no op of that name.
const weir_op *weir_op_find(const char *name);
// For listing them all: NULL past the last.
const weir_op *weir_op_at(int32_t index);

// Checks `given` against the record and copies it into the arena, with the defaults filled in.
WEIR_MUST_USE weir_error *weir_op_complete_attrs(weir_arena *arena, const weir_op *op,
                                                 weir_attrs given, weir_attrs *out);

#endif
