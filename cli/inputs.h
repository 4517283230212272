// The inputs of a run: .npy files, or seeded random values.
#ifndef WEIR_CLI_INPUTS_H
#define WEIR_CLI_INPUTS_H

#include "cli/args.h"

// Reads the files, and gives each input that has no --shape the shape of its first.
WEIR_MUST_USE weir_error *weir_shapes_from_inputs(weir_args *args);

// Fills an array, in the arguments' arena, with a list for each of the job's inputs: the logical
// tensors that the steps take in turn.
WEIR_MUST_USE weir_error *weir_read_inputs(weir_args *args, const weir_job *job, weir_arrays **out);

// The array as a tensor that lies as the graph's input does, as far as its shape allows.
WEIR_MUST_USE weir_error *weir_input_tensor(weir_graph *graph, int32_t input,
                                            const weir_array *array, weir_tensor **out);

#endif
