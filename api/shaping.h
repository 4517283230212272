// The choices that shape the plan of a job read from a file. Zero means the default.
#ifndef WEIR_API_SHAPING_H
#define WEIR_API_SHAPING_H

#include "core/job/array.h"
#include "core/passes/parallel.h"
#include "weir/graph.h"

typedef struct {
    const char *name; // of a register
    int32_t slots;
} weir_slot_override;

typedef WEIR_VEC(weir_slot_override) weir_slot_overrides;

typedef struct {
    const char *device; // by default the one that the file names, or "cpu"
    int32_t threads;
    int32_t ranks; // by default as many as the file needs
    weir_parallelism parallel;
    weir_arrays shapes; // fix the symbolic dimensions of inputs
    weir_slot_overrides slots;
    weir_graph_options options;
} weir_shaping;

#endif
