// A sample model to train, with the settings and the data that a file from parity.py gives.
#ifndef WEIR_BENCH_CASE_H
#define WEIR_BENCH_CASE_H

#include "formats/safetensors/safetensors.h"
#include "samples/models/weights.h"

// Start from zeros, with a path. The caller frees the arena.
typedef struct {
    weir_arena arena;
    const char *path;
    weir_arrays file;
    model_weights weights;
    const weir_array *data[2]; // inputs and labels, with an axis for the steps in front
    weir_tensor *inputs[2];
} training_case;

weir_error *case_open(training_case *work, weir_context *context);
// The array named PREFIX + NAME, or NULL.
const weir_array *case_find(const training_case *work, const char *prefix, const char *name);
weir_error *case_need(const training_case *work, const char *prefix, const char *name,
                      const weir_array **out);
double case_element(const weir_array *array, int64_t index);

// Builds a training step whose first output is the loss. A ResNet's batch is shared among the
// ranks.
weir_error *case_build(training_case *work);
// Writes a step's batch to the inputs. Past the file's last, it starts again.
weir_error *case_feed(training_case *work, int64_t step);

#endif
