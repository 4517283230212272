// Trains the sample GPT or a small ResNet for a few steps, on any device.
#ifndef WEIR_TESTS_KERNELS_CUDA_TRAINING_H
#define WEIR_TESTS_KERNELS_CUDA_TRAINING_H

#include <weir/weir.h>

#define MOST_STEPS 12

typedef struct {
    bool resnet;
    int32_t data, tensor, stages, micro_batches; // the ResNet has only the first and the last
} training_layout;

typedef struct training training;
struct training {
    training_layout layout;
    const char *device, *trace, *record;
    int32_t steps;
    int64_t memory_limit;
    int64_t bad_label_at; // a step, or 0
    // On rank 0, when the step's loss has come back.
    void (*after_step)(const training *run, int32_t step);
    float losses[MOST_STEPS];
};

weir_error *train_model(training *run);
// Trains the same on the host, and compares the losses.
void expect_host_losses(const training *run);

#endif
