// What the fault samples share: their flags, and a tiny model that trains on all the ranks.
#ifndef WEIR_SAMPLES_FAULTS_HARNESS_H
#define WEIR_SAMPLES_FAULTS_HARNESS_H

#include "samples/common.h"

enum {
    STEPS = 5,
    ROWS = 6,
    WIDTH = 4,
};

// Runs on each rank. With `healthy` it leaves its mistake out.
typedef weir_error *fault_program(weir_context *context, int32_t rank, bool healthy);

// Reads --healthy and --trace, runs the program, and gives the exit status.
int fault_main(int argc, char **argv, weir_context_params params, fault_program *program);

// Axis 0 shared out over all the ranks, and a copy on each.
extern const weir_distribution by_rows, copied;

typedef struct {
    const char *name;     // by default "train"
    const char *first_op; // one of the program's own, that the batch passes through; or NULL
    int32_t extra_layers;
    unsigned seed; // of the weights
    weir_graph_options options;
} model_settings;

// Each step all-reduces the gradient of its weights.
typedef struct {
    weir_graph *graph;
    weir_tensor *batch, *loss;
} model;

weir_error *model_compile(weir_context *context, model_settings settings, model *out);
// Runs all the steps, and waits for them.
weir_error *model_train(weir_context *context, model *net);

// An op that calls `hook`, unless that is NULL, on each rank at each step, and passes its input on.
typedef struct {
    void (*hook)(weir_context *context, int32_t rank, int64_t step);
    weir_context *context;
} hooked_op;

// `op` must last until the context's calls have finished.
weir_error *register_hooked_op(const char *name, hooked_op *op);

#endif
