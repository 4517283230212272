// What the samples that train share: their flags, and the loop that shows progress and loss.
#ifndef WEIR_SAMPLES_TRAINING_H
#define WEIR_SAMPLES_TRAINING_H

#include "common.h"

typedef struct {
    weir_context_params params;
    weir_graph_options options;
    int32_t steps, report_every, seed;
    double learning_rate;
    const char *resume, *checkpoint, *save_job;
} training_settings;

// Entries for a list of sample_flag.
// clang-format off
#define TRAINING_FLAGS(settings) \
    {"--steps", "train up to this step", .count = &(settings).steps}, \
    {"--report-every", "show the loss once in this many steps", .count = &(settings).report_every}, \
    {"--lr", "the learning rate", .amount = &(settings).learning_rate}, \
    {"--seed", "of the weights and the data", .count = &(settings).seed}, \
    {"--micro-batches", "in each step", .count = &(settings).options.micro_batches}, \
    {"--device", "cpu, cuda or reference", .value = &(settings).params.device}, \
    {"--threads", "for each rank", .count = &(settings).params.threads}, \
    {"--trace", "record into this file", .value = &(settings).params.trace}, \
    {"--resume", "start from this checkpoint", .value = &(settings).resume}, \
    {"--checkpoint", "write this checkpoint at the end", .value = &(settings).checkpoint}, \
    {"--save-job", "first save the job, with its weights, as this file", .value = &(settings).save_job}
// clang-format on

// Writes this rank's pieces of the inputs for a step.
typedef weir_error *training_feeder(weir_tensor *const *inputs, int64_t step, uint32_t seed);

// Compiles the graph, whose one output is its loss, and trains it. `feed` may be NULL.
weir_error *training_run(weir_context *context, weir_graph *graph,
                         const training_settings *settings, weir_tensor *const *inputs,
                         training_feeder *feed);

// A number that depends only on these three, so that data is the same in every layout and after
// resuming. The second is it as a fraction in [0, 1).
uint64_t training_draw(uint32_t seed, int64_t step, int64_t index);
float training_fraction(uint32_t seed, int64_t step, int64_t index);

#endif
