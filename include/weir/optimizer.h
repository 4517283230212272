// How a graph's variables are updated. The formulas are PyTorch's; docs/training.md has them.
#ifndef WEIR_OPTIMIZER_H
#define WEIR_OPTIMIZER_H

#include <stdbool.h>
#include <stdint.h>

// Later releases may add to both lists; the numbers never change.
typedef enum {
    WEIR_SGD = 0,
    WEIR_ADAMW = 1,
} weir_optimizer_kind;

typedef enum {
    WEIR_CONSTANT_RATE = 0,
    WEIR_LINEAR_DECAY = 1, // to `final_rate` at `total_steps`
    WEIR_COSINE_DECAY = 2, // the same, along half a cosine
    WEIR_STEP_DECAY = 3,   // times `gamma` every `step_size` steps
} weir_schedule_kind;

// All zeros is a constant rate.
typedef struct {
    weir_schedule_kind kind;
    int64_t warmup_steps; // over which the rate first rises in a line
    int64_t total_steps;  // warm-up included
    double final_rate;
    int64_t step_size;
    double gamma;        // by default 0.1
    int64_t reserved[4]; // leave zero
} weir_schedule;

// Borrowed for the call. Zero is the default.
typedef struct {
    weir_optimizer_kind kind;
    double learning_rate;
    weir_schedule schedule;
    double weight_decay;
    bool decay_matrices_only; // spare variables of fewer than two axes: biases and norms' scales
    double clip_norm;         // scale the gradients down so that their joint 2-norm is at most this

    double momentum; // SGD
    bool nesterov;

    double beta1, beta2, epsilon; // AdamW; by default 0.9, 0.999 and 1e-8
    int64_t reserved[8];          // leave zero
} weir_optimizer;

#endif
