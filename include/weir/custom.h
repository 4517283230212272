// A program's own ops. One is registered once with each context and then applied by name, with
// weir_apply. Its kernel runs on the host, whatever the graph's device. An op with no inputs, such
// as a data loader, is applied with weir_apply_source. docs/training.md has examples.
#ifndef WEIR_CUSTOM_H
#define WEIR_CUSTOM_H

#include "weir/ops.h"

// For a callback to return. The message names the cause; Weir adds the op, the step and the line.
WEIR_API WEIR_MUST_USE __attribute__((format(printf, 2, 3))) weir_error *
weir_error_create(weir_code code, const char *format, ...);

// What every callback is told of the op in hand. Later releases may add members at the end of this
// and of the other structs that Weir fills in.
typedef struct {
    const weir_attr *attrs; // all those of the definition, in its order
    int32_t attr_count;
    int32_t input_count, output_count;
    void *data; // the definition's
} weir_custom_op;

// One rank's piece of a tensor, in one micro-batch: row-major, in host memory.
typedef struct weir_piece_view weir_piece_view;

WEIR_API void *weir_piece_data(const weir_piece_view *piece);
WEIR_API weir_meta weir_piece_meta(const weir_piece_view *piece);
WEIR_API weir_meta weir_piece_logical_meta(const weir_piece_view *piece);
// Where the piece's position `index` along an axis lies in the logical tensor. A loader that fills
// each row by this, and by the step, gives the same batch in every layout.
WEIR_API int64_t weir_piece_position(const weir_piece_view *piece, int32_t axis, int64_t index);

typedef struct {
    const weir_piece_view *const *inputs, *const *outputs;
    int64_t step; // as weir_graph_step counts
    int32_t micro_batch, rank;
} weir_custom_call;

// An SBP signature is a way to run the op on pieces, of ranks or of micro-batches: with the inputs
// spread so, the outputs are spread so. `spreads` has the inputs' and then the outputs'.
typedef struct weir_signature_list weir_signature_list;
WEIR_API WEIR_MUST_USE weir_error *weir_signature_list_add(weir_signature_list *list,
                                                           const weir_spread *spreads);

// All are lazy tensors of `graph`, to which the rule applies ops.
typedef struct {
    weir_graph *graph;
    weir_tensor *const *inputs, *const *outputs;
    weir_tensor *const *output_gradients; // NULL for an output that the loss does not depend on
    const bool *wanted;                   // for each input
    weir_tensor **input_gradients;        // to be set where wanted; one left NULL is zero
} weir_custom_backward;

// Copied. Several ranks of one process may be in its callbacks at the same time.
typedef struct {
    const char *name; // not that of an op of Weir's, nor starting with weir_, as later ones will
    int32_t input_count, output_count;
    const weir_attr *attrs; // those that it takes, with their defaults
    int32_t attr_count;
    void *data; // must outlive the context

    // The shape rule, over logical metas.
    weir_error *(*infer)(const weir_custom_op *op, const weir_meta *inputs, weir_meta *outputs);
    // Optional. Without it every rank is given the whole of each input.
    weir_error *(*signatures)(const weir_custom_op *op, const weir_meta *inputs,
                              weir_signature_list *list);
    // Fills the outputs, on one of Weir's threads. It must not call Weir's other functions, but for
    // weir_context_progress. An error stops the run.
    weir_error *(*kernel)(const weir_custom_op *op, const weir_custom_call *call);
    // Optional. Without it a loss cannot depend on a variable through this op.
    weir_error *(*gradient)(const weir_custom_op *op, const weir_custom_backward *backward);
    void *reserved[8]; // leave zero
} weir_op_definition;

// Every rank registers the same ops. A saved job that has one runs where it is registered again.
WEIR_API WEIR_MUST_USE weir_error *weir_register_op(weir_context *context,
                                                    const weir_op_definition *definition);

// Applies an op that has no inputs. Its outputs lie as `distribution` says, or are local if that is
// NULL.
WEIR_API WEIR_MUST_USE weir_error *weir_apply_source_at(weir_source source, weir_graph *graph,
                                                        const weir_application *application,
                                                        const weir_distribution *distribution,
                                                        weir_tensor **outputs,
                                                        int32_t output_count);
#define weir_apply_source(...) weir_apply_source_at(WEIR_HERE, __VA_ARGS__)

#endif
