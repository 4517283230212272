// The optimizers' updates, in one pass. The outputs may or may not be the variables' own memory.
#include <math.h>

#include "kernels/cpu/families.h"

typedef struct {
    cpu_kernel base;
    cpu_part_body *update;
    int64_t elements;
    int32_t gradient; // which input; the rate and the gradient's scale follow it
    double weight_decay, momentum, beta1, beta2, epsilon;
    bool nesterov;
} optimizer_kernel;

typedef struct {
    const optimizer_kernel *kernel;
    const weir_view *inputs, *outputs;
    const float *gradient;
    double rate, time;
    float scale;
} update_launch;

CPU_VECTORIZED static void sgd(const void *context, cpu_part part) {
    const update_launch *step = context;
    const float *weights = step->inputs[0].data, *gradient = step->gradient;
    float *next = step->outputs[0].data;
    float rate = (float)step->rate, scale = step->scale, decay = (float)step->kernel->weight_decay;
#pragma omp simd
    for (int64_t i = part.begin; i < part.end; i++)
        next[i] = weights[i] - rate * (gradient[i] * scale + decay * weights[i]);
}

CPU_VECTORIZED static void sgd_with_momentum(const void *context, cpu_part part) {
    const update_launch *step = context;
    const float *weights = step->inputs[0].data, *velocities = step->inputs[1].data;
    const float *gradient = step->gradient;
    float *next = step->outputs[0].data, *next_velocities = step->outputs[1].data;
    float rate = (float)step->rate, scale = step->scale, decay = (float)step->kernel->weight_decay;
    float momentum = (float)step->kernel->momentum;
    int32_t nesterov = step->kernel->nesterov;
#pragma omp simd
    for (int64_t i = part.begin; i < part.end; i++) {
        float change = gradient[i] * scale + decay * weights[i];
        float velocity = momentum * velocities[i] + change;
        float ahead = change + momentum * velocity;
        next[i] = weights[i] - rate * (nesterov ? ahead : velocity);
        next_velocities[i] = velocity;
    }
}

CPU_VECTORIZED static void adamw(const void *context, cpu_part part) {
    const update_launch *step = context;
    const optimizer_kernel *kernel = step->kernel;
    const float *weights = step->inputs[0].data, *means = step->inputs[1].data;
    const float *squares = step->inputs[2].data, *gradient = step->gradient;
    float *next = step->outputs[0].data, *next_means = step->outputs[1].data;
    float *next_squares = step->outputs[2].data;
    double correction = sqrt(1 - pow(kernel->beta2, step->time));
    float stride = (float)(step->rate * correction / (1 - pow(kernel->beta1, step->time)));
    float floor = (float)(kernel->epsilon * correction);
    float decay = (float)(step->rate * kernel->weight_decay), scale = step->scale;
    float beta1 = (float)kernel->beta1, fresh1 = (float)(1 - kernel->beta1);
    float beta2 = (float)kernel->beta2, fresh2 = (float)(1 - kernel->beta2);
#pragma omp simd
    for (int64_t i = part.begin; i < part.end; i++) {
        float change = gradient[i] * scale;
        float mean = beta1 * means[i] + fresh1 * change;
        float square = beta2 * squares[i] + fresh2 * change * change;
        next[i] = weights[i] - (decay * weights[i] + stride * mean / (sqrtf(square) + floor));
        next_means[i] = mean;
        next_squares[i] = square;
    }
}

static weir_error *run(const cpu_queue *queue, cpu_kernel *base, const weir_launch_args *args) {
    const optimizer_kernel *kernel = (const optimizer_kernel *)base;
    const weir_view *gradient = &args->inputs[kernel->gradient];
    update_launch step = {kernel,
                          args->inputs,
                          args->outputs,
                          gradient->data,
                          .rate = *(const double *)gradient[1].data,
                          .time = (double)args->step + 1,
                          .scale = (float)*(const double *)gradient[2].data};
    cpu_parallel(queue->threads, kernel->elements, kernel->elements, kernel->update, &step);
    return NULL;
}

static weir_error *prepare(const cpu_device *device, const weir_kernel_spec *spec,
                           cpu_kernel *base) {
    (void)device;
    *(optimizer_kernel *)base = (optimizer_kernel){
        .base.run = run,
        .update = cpu_stage_is(spec->stages, "sgd_update")        ? sgd
                  : cpu_stage_is(spec->stages, "momentum_update") ? sgd_with_momentum
                                                                  : adamw,
        .elements = weir_meta_elements(&spec->inputs->meta),
        .gradient = spec->output_count,
        .weight_decay = cpu_setting(spec->stages, "weight_decay"),
        .momentum = cpu_setting(spec->stages, "momentum"),
        .beta1 = cpu_setting(spec->stages, "beta1"),
        .beta2 = cpu_setting(spec->stages, "beta2"),
        .epsilon = cpu_setting(spec->stages, "epsilon"),
        .nesterov = cpu_setting(spec->stages, "nesterov") != 0,
    };
    return NULL;
}

const cpu_family cpu_optimizer = {sizeof(optimizer_kernel), false, cpu_select_plain, prepare};
