// The choices that shape the plan of a job read from a file. Zero means the default.
#ifndef WEIR_API_SHAPING_H
#define WEIR_API_SHAPING_H

#include "core/base/cancel.h"
#include "core/job/array.h"
#include "core/job/op_set.h"
#include "core/passes/parallel.h"
#include "weir/graph.h"
#include "weir/optimizer.h"

typedef struct {
    const char *name; // of a register
    int32_t slots;
} weir_slot_override;

typedef WEIR_VEC(weir_slot_override) weir_slot_overrides;

typedef enum {
    WEIR_LOSS_CROSS_ENTROPY, // of logits [...,C] against labels [...]
    WEIR_LOSS_MSE,
} weir_loss;

typedef struct {
    const char *device; // by default the one that the file names, or "cpu"
    int32_t threads;
    int32_t ranks; // by default as many as the file needs
    weir_parallelism parallel;
    weir_arrays shapes; // fix the symbolic dimensions of inputs
    weir_slot_overrides slots;
    weir_graph_options options;
    const weir_op_set *ops;    // a program's own, which the job may use
    const atomic_bool *cancel; // stops the compile; may be NULL

    // Adds a mean loss on the first output, against an input `target`, as a last output `loss`;
    // then the backward pass and the update.
    bool train;
    weir_loss loss;
    weir_optimizer optimizer;
} weir_shaping;

// Whether it asks for another job than the file's.
static inline bool weir_shaping_changes_job(const weir_shaping *shaping) {
    return shaping->parallel || shaping->train || shaping->options.micro_batches > 1;
}

#endif
