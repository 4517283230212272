// Layers and losses that are made of several ops.
#ifndef WEIR_CORE_OPS_COMPOSITE_H
#define WEIR_CORE_OPS_COMPOSITE_H

#include "core/job/job.h"

// Where a composite goes. The op that makes its result takes the name, and the others NAME.TYPE.
// A failure may leave some of them in the job, where nothing reads them.
typedef struct {
    weir_job *job;
    const char *name; // NULL: the ops are named by their scope and type
    const char *scope;
    weir_source source;
    const char *result_name; // NULL: named after its op
} weir_site;

// The mean of cross_entropy over the labels that are not negative: a scalar, the same in every
// layout. Logits [...,C] and labels [...].
WEIR_MUST_USE weir_error *weir_compose_cross_entropy(const weir_site *site, weir_id logits,
                                                     weir_id labels, weir_id *loss);
// The mean of (x - target)^2 over all elements. The two have one shape.
WEIR_MUST_USE weir_error *weir_compose_mse(const weir_site *site, weir_id x, weir_id target,
                                           weir_id *loss);

typedef struct {
    weir_id x, scale, bias;
    weir_id mean, variance; // variables that keep running statistics, or both WEIR_NONE
    double epsilon, momentum;
    bool synchronized;
} weir_batch_norm_parts;

// Batch normalization in training: channel_sums, batch_norm_train and batch_norm_update.
WEIR_MUST_USE weir_error *weir_compose_batch_norm(const weir_site *site,
                                                  const weir_batch_norm_parts *parts, weir_id *y);

#endif
