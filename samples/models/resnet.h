// A ResNet of bottleneck blocks. Its weights have torchvision's names, with / for each dot.
#ifndef WEIR_SAMPLES_MODELS_RESNET_H
#define WEIR_SAMPLES_MODELS_RESNET_H

#include "weights.h"

typedef struct {
    int32_t blocks[4]; // in each layer
    int32_t width, classes;
    bool training;                   // batch norm takes its statistics from the batch
    bool synchronized;               // from all of it, rather than from each rank's share
    const weir_distribution *copies; // where the weights lie; NULL for one rank
} resnet_config;

#define RESNET50 .blocks = {3, 4, 6, 3}, .width = 64, .classes = 1000

// Adds the network to the graph in hand. Images are [N,3,H,W] and logits [N,classes].
weir_error *resnet_forward(model_weights *weights, const resnet_config *config, weir_tensor *images,
                           weir_tensor **logits);

#endif
