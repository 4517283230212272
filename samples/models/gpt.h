// GPT-2's architecture, in any mixture of data, tensor and pipeline parallelism.
//
// Each stage is a mesh of `data` by `tensor` ranks. Along the first axis the batch is split; along
// the second, the heads and the hidden units are. The output layer shares the token embedding,
// which lies on the first stage.
#ifndef WEIR_SAMPLES_MODELS_GPT_H
#define WEIR_SAMPLES_MODELS_GPT_H

#include "weights.h"

enum {
    GPT_MOST_RANKS = 256,
};

typedef struct {
    int32_t vocabulary, context, width, heads, layers;
    double dropout;
    int32_t data, tensor, stages; // the run has as many ranks as their product
} gpt_config;

// A distribution, with room for its ranks.
typedef struct {
    weir_distribution distribution;
    int32_t ranks[GPT_MOST_RANKS];
} gpt_place;

// How tokens lie on a stage: they go in on the first, and meet the logits on the last. The result
// is in `place`, or is NULL on one rank, where tensors are local.
const weir_distribution *gpt_batch_on(const gpt_config *config, int32_t stage, gpt_place *place);

// Adds the network to the graph in hand. Tokens are [N,context] and logits [N,context,vocabulary].
weir_error *gpt_forward(model_weights *weights, const gpt_config *config, weir_tensor *tokens,
                        weir_tensor **logits);

#endif
