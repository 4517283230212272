// Training: gradients, optimizers and checkpoints. docs/training.md is the guide.
#ifndef WEIR_TRAIN_H
#define WEIR_TRAIN_H

#include "weir/graph.h"
#include "weir/optimizer.h"

// Adds the backward pass of a loss, which is one floating-point number, for every variable that
// trains. A graph has one.
WEIR_API WEIR_MUST_USE weir_error *weir_backward_at(weir_source source, weir_graph *graph,
                                                    weir_tensor *loss);
#define weir_graph_backward(...) weir_backward_at(WEIR_HERE, __VA_ARGS__)

// After that: the lazy gradient of a variable, or of any tensor between one and the loss.
WEIR_API WEIR_MUST_USE weir_error *weir_gradient_at(weir_source source, weir_graph *graph,
                                                    weir_tensor *tensor, weir_tensor **gradient);
#define weir_graph_gradient(...) weir_gradient_at(WEIR_HERE, __VA_ARGS__)

// Makes each call a step of training: adds the backward pass, unless it is there, and an update of
// each variable that the loss depends on. The optimizer's state is variables of the graph's own.
// Ops added later cannot read the variables; an output shows one as it was before the step.
WEIR_API WEIR_MUST_USE weir_error *weir_minimize_at(weir_source source, weir_graph *graph,
                                                    weir_tensor *loss,
                                                    const weir_optimizer *optimizer);
#define weir_graph_minimize(...) weir_minimize_at(WEIR_HERE, __VA_ARGS__)

// The step of the next call, as schedules, AdamW and random ops see it. It counts the graph's
// calls, on from a checkpoint's if one was loaded.
WEIR_API int64_t weir_graph_step(const weir_graph *graph);

// Writes a safetensors file with every variable, whole and by name, the optimizer's state included,
// and the step. It waits for the queued calls, and the path holds the old file or all of the new.
// For a graph with a global tensor every rank must call it; rank 0 writes.
WEIR_API WEIR_MUST_USE weir_error *weir_checkpoint_save_at(weir_source source, weir_graph *graph,
                                                           const char *path);
#define weir_checkpoint_save(...) weir_checkpoint_save_at(WEIR_HERE, __VA_ARGS__)

// Borrowed for the call; NULL is all zeros.
typedef struct {
    // The file may lack variables, which keep their values, as when starting from weights alone.
    bool partial;
    void *reserved[4]; // leave zero
} weir_checkpoint_options;

// Sets the variables and the step from such a file, or the variables from any safetensors file.
// Each rank takes its own pieces, so the layout may differ from the one saved. If the file does not
// fit the graph, nothing is changed. Tensors that the graph lacks are passed over.
WEIR_API WEIR_MUST_USE weir_error *weir_checkpoint_load(weir_graph *graph, const char *path,
                                                        const weir_checkpoint_options *options);

#endif
