// Writes a step's logical outputs as .npy files.
#ifndef WEIR_CLI_OUTPUTS_H
#define WEIR_CLI_OUTPUTS_H

#include "core/base/error.h"
#include "weir/graph.h"

// Every rank calls it, and rank 0 writes. The folder exists.
WEIR_MUST_USE weir_error *weir_write_outputs(weir_context *context, const weir_graph *graph,
                                             weir_tensor *const *outputs, const char *folder);

#endif
