// The kernels of update.cu: the optimizers, and the learning rate.
#ifndef WEIR_KERNELS_CUDA_GPU_UPDATE_H
#define WEIR_KERNELS_CUDA_GPU_UPDATE_H

#include "kernels/cuda/gpu/params.h"

#ifdef __cplusplus
extern "C" {
#endif

// The params are then 18 KB; CUDA takes up to 32.
#define WEIR_CUDA_MAX_TARGETS 256
// How many elements of one variable a block updates.
#define WEIR_CUDA_UPDATE_SHARE 4096

// A variable and its optimizer's state, before and after.
typedef struct {
    const void *from[3], *gradient;
    void *to[3];
    double weight_decay;
    uint32_t count, first_block;
} weir_cuda_update_target;

// What the updates of one launch have in common.
typedef struct {
    int32_t tensors; // 1 for plain SGD, 2 with momentum, 3 for AdamW
    bool nesterov;
    double beta1, beta2, epsilon; // the first is also the momentum
    const double *rate, *scale;
    const int64_t *step;
} weir_cuda_optimizer;

typedef struct {
    weir_cuda_optimizer optimizer;
    int32_t count;
    weir_cuda_update_target targets[WEIR_CUDA_MAX_TARGETS];
} weir_cuda_update_params;

// The wide one takes any count.
const void *weir_cuda_update_entry(weir_dtype dtype, bool wide);

typedef enum {
    WEIR_RATE_CONSTANT,
    WEIR_RATE_STEP,
    WEIR_RATE_LINEAR,
    WEIR_RATE_COSINE,
} weir_cuda_schedule;

// The attributes of learning_rate.
typedef struct {
    weir_cuda_schedule schedule;
    double base, last, gamma, warmup_steps, total_steps, step_size;
    const int64_t *step;
    double *y;
} weir_cuda_rate_params;

const void *weir_cuda_rate_entry(void);

#ifdef __cplusplus
}
#endif

#endif
