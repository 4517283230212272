// Batch normalization, with given statistics and in training, in either layout. Sums are in double.
#include <math.h>

#include "kernels/cpu/chain.h"
#include "kernels/cpu/channels.h"
#include "kernels/cpu/families.h"

// For each channel: (x - mean) * gain + bias, and for a gradient plus (dy - dy_mean) * dy_gain.
typedef struct {
    float *mean, *gain, *bias, *dy_mean, *dy_gain;
} factors;

#define FACTOR_ROWS 5

typedef struct norm_kernel norm_kernel;
typedef void factor_rule(const norm_kernel *norm, const weir_view *inputs, factors out);

struct norm_kernel {
    cpu_kernel base;
    cpu_channels shape;
    double epsilon;
    factor_rule *find_factors;
    bool gradient;
    cpu_chain rest;
};

typedef struct {
    double mean, variance;
} statistics;

// `sums` is what channel_sums gave.
CPU_INLINE statistics statistics_of(const double *sums, int64_t channels, int64_t c) {
    double mean = sums[channels + c] / sums[c];
    double variance = sums[2 * channels + c] / sums[c] - mean * mean;
    return (statistics){mean, variance < 0 ? 0 : variance};
}

typedef struct {
    double mean, gain; // x is normalized by (x - mean) * gain
} moments;

CPU_INLINE moments moments_of(const double *sums, int64_t channels, int64_t c, double epsilon) {
    statistics found = statistics_of(sums, channels, c);
    return (moments){found.mean, 1 / sqrt(found.variance + epsilon)};
}

CPU_VECTORIZED static void given_factors(const norm_kernel *norm, const weir_view *inputs,
                                         factors out) {
    const float *scale = inputs[1].data, *bias = inputs[2].data;
    const float *mean = inputs[3].data, *variance = inputs[4].data;
#pragma omp simd
    for (int64_t c = 0; c < norm->shape.channels; c++) {
        out.mean[c] = mean[c];
        out.gain[c] = (float)(scale[c] / sqrt(variance[c] + norm->epsilon));
        out.bias[c] = bias[c];
    }
}

// Here and below, the bias makes up for what rounding takes from the mean.
CPU_VECTORIZED static void training_factors(const norm_kernel *norm, const weir_view *inputs,
                                            factors out) {
    const double *sums = inputs[1].data;
    const float *scale = inputs[2].data, *bias = inputs[3].data;
    int64_t channels = norm->shape.channels;
#pragma omp simd
    for (int64_t c = 0; c < channels; c++) {
        moments of = moments_of(sums, channels, c, norm->epsilon);
        double gain = of.gain * scale[c];
        out.mean[c] = (float)of.mean;
        out.gain[c] = (float)gain;
        out.bias[c] = (float)(bias[c] - (of.mean - (float)of.mean) * gain);
    }
}

CPU_VECTORIZED static void gradient_factors(const norm_kernel *norm, const weir_view *inputs,
                                            factors out) {
    const double *sums = inputs[2].data;
    const float *scale = inputs[3].data, *dscale = inputs[4].data, *dbias = inputs[5].data;
    int64_t channels = norm->shape.channels;
#pragma omp simd
    for (int64_t c = 0; c < channels; c++) {
        moments of = moments_of(sums, channels, c, norm->epsilon);
        double dy_gain = of.gain * scale[c], gain = -dscale[c] / sums[c] * of.gain * dy_gain;
        out.mean[c] = (float)of.mean;
        out.gain[c] = (float)gain;
        out.bias[c] = (float)(((float)of.mean - of.mean) * gain);
        out.dy_mean[c] = (float)(dbias[c] / sums[c]);
        out.dy_gain[c] = (float)dy_gain;
    }
}

typedef struct {
    cpu_channels shape;
    factors by;
    const float *x, *dy; // no dy but for a gradient
} norm_launch;

// `step` is 1 for a run along the channels and 0 within one; it and `gradient` are constants.
CPU_INLINE void normalize_run(const norm_launch *launch, int64_t first, int64_t count,
                              int64_t channel, int64_t step, bool gradient, float *out) {
    const float *x = launch->x + first, *dy = gradient ? launch->dy + first : NULL;
    const factors by = launch->by;
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        int64_t c = channel + i * step;
        float y = (x[i] - by.mean[c]) * by.gain[c] + by.bias[c];
        out[i] = gradient ? y + (dy[i] - by.dy_mean[c]) * by.dy_gain[c] : y;
    }
}

CPU_INLINE void normalize_runs(const norm_launch *launch, int64_t first, int64_t count,
                               bool gradient, float *out) {
    int64_t channels = launch->shape.channels, inner = launch->shape.inner;
    int64_t channel = first / inner % channels, within = first % inner;
    for (int64_t end = first + count, run; first < end; first += run, out += run)
        if (inner == 1) {
            run = cpu_min(end - first, channels - channel);
            normalize_run(launch, first, run, channel, 1, gradient, out);
            channel = 0;
        } else {
            run = cpu_min(end - first, inner - within);
            normalize_run(launch, first, run, channel, 0, gradient, out);
            channel = channel + 1 == channels ? 0 : channel + 1;
            within = 0;
        }
}

CPU_VECTORIZED static void normalize(const void *context, int64_t first, int64_t count,
                                     float *out) {
    const norm_launch *launch = context;
    if (launch->dy)
        normalize_runs(launch, first, count, true, out);
    else
        normalize_runs(launch, first, count, false, out);
}

static int64_t factor_row(const norm_kernel *norm) {
    return cpu_round_up(norm->shape.channels, CPU_MAX_LANES);
}

static weir_error *run_norm(const cpu_queue *queue, cpu_kernel *kernel,
                            const weir_launch_args *args) {
    const norm_kernel *norm = (const norm_kernel *)kernel;
    float *rows = args->workspace;
    int64_t row = factor_row(norm);
    norm_launch launch = {norm->shape,
                          {rows, rows + row, rows + 2 * row, rows + 3 * row, rows + 4 * row},
                          args->inputs[norm->gradient].data,
                          norm->gradient ? args->inputs[0].data : NULL};
    norm->find_factors(norm, args->inputs, launch.by);
    cpu_chain_run_from(&norm->rest, queue->threads, args, normalize, &launch);
    return NULL;
}

// The first `images` inputs take one layout, and the others of the first stage are plain.
static weir_layout share_layout(weir_kernel_spec *spec, int32_t images) {
    if (spec->inputs[images - 1].layout != WEIR_LAYOUT_PLAIN)
        spec->inputs[0].layout = spec->inputs[images - 1].layout;
    cpu_want_plain(spec, images, spec->stages->input_count);
    return spec->inputs[images - 1].layout = spec->inputs[0].layout;
}

static bool is_gradient(const weir_kernel_spec *spec) {
    return cpu_stage_is(spec->stages, "batch_norm_grad");
}

static bool select_norm(const cpu_device *device, weir_kernel_spec *spec,
                        weir_kernel_choice *choice) {
    (void)device;
    spec->outputs->layout = share_layout(spec, 1 + is_gradient(spec));
    // A gradient overwrites x, which nothing needs afterwards; dy may go on down a shortcut.
    choice->in_place = is_gradient(spec);
    return cpu_chain_select(spec, 1);
}

static weir_error *prepare_norm(const cpu_device *device, const weir_kernel_spec *spec,
                                cpu_kernel *kernel) {
    (void)device;
    norm_kernel *norm = (norm_kernel *)kernel;
    kernel->run = run_norm;
    norm->shape = cpu_channels_of(spec->inputs);
    norm->epsilon = weir_attrs_real(spec->stages->attrs, "epsilon");
    norm->gradient = is_gradient(spec);
    norm->find_factors = norm->gradient                             ? gradient_factors
                         : cpu_stage_is(spec->stages, "batch_norm") ? given_factors
                                                                    : training_factors;
    kernel->workspace_bytes = (size_t)(FACTOR_ROWS * factor_row(norm)) * sizeof(float);
    return cpu_chain_prepare(&kernel->arena, spec, 1, &norm->rest);
}

typedef struct {
    cpu_kernel base;
    cpu_summation summation;
    double epsilon;
} sums_kernel;

static weir_error *run_channel_sums(const cpu_queue *queue, cpu_kernel *kernel,
                                    const weir_launch_args *args) {
    const cpu_summation *summation = &((const sums_kernel *)kernel)->summation;
    cpu_channels shape = summation->shape;
    const float *x = args->inputs->data;
    double *out = args->outputs->data;
    for (int64_t c = 0; c < shape.channels; c++)
        out[c] = (double)(shape.outer * shape.inner);
    memcpy(out + shape.channels, cpu_summation_run(summation, queue->threads, args, x, x),
           2 * (size_t)shape.channels * sizeof *out);
    return NULL;
}

CPU_VECTORIZED static void centre_sums(const sums_kernel *kernel, const double *found,
                                       const weir_launch_args *args) {
    int64_t channels = kernel->summation.shape.channels;
    const double *sums = args->inputs[2].data;
    float *dscale = args->outputs[0].data, *dbias = args->outputs[1].data;
#pragma omp simd
    for (int64_t c = 0; c < channels; c++) {
        moments of = moments_of(sums, channels, c, kernel->epsilon);
        dscale[c] = (float)((found[channels + c] - of.mean * found[c]) * of.gain);
        dbias[c] = (float)found[c];
    }
}

// A product of two floats is exact in double, so x can be centred after the sum.
static weir_error *run_gradient_sums(const cpu_queue *queue, cpu_kernel *base,
                                     const weir_launch_args *args) {
    const sums_kernel *kernel = (const sums_kernel *)base;
    centre_sums(kernel,
                cpu_summation_run(&kernel->summation, queue->threads, args, args->inputs[0].data,
                                  args->inputs[1].data),
                args);
    return NULL;
}

static bool select_sums(const cpu_device *device, weir_kernel_spec *spec,
                        weir_kernel_choice *choice) {
    (void)device, (void)choice;
    share_layout(spec, spec->output_count);
    return spec->stage_count == 1;
}

static weir_error *prepare_sums(const cpu_device *device, const weir_kernel_spec *spec,
                                cpu_kernel *base) {
    sums_kernel *kernel = (sums_kernel *)base;
    bool gradient = cpu_stage_is(spec->stages, "batch_norm_sums");
    base->run = gradient ? run_gradient_sums : run_channel_sums;
    kernel->summation = cpu_summation_prepare(device, cpu_channels_of(spec->inputs), base);
    if (gradient)
        kernel->epsilon = weir_attrs_real(spec->stages->attrs, "epsilon");
    return NULL;
}

typedef struct {
    cpu_kernel base;
    int64_t channels;
    double momentum;
} running_kernel;

CPU_VECTORIZED static void move_statistics(const running_kernel *kernel,
                                           const weir_launch_args *args) {
    const float *mean = args->inputs[0].data, *variance = args->inputs[1].data;
    const double *sums = args->inputs[2].data;
    float *next_mean = args->outputs[0].data, *next_variance = args->outputs[1].data;
    double momentum = kernel->momentum;
#pragma omp simd
    for (int64_t c = 0; c < kernel->channels; c++) {
        statistics found = statistics_of(sums, kernel->channels, c);
        double unbiased = found.variance * (sums[c] > 1 ? sums[c] / (sums[c] - 1) : 1);
        next_mean[c] = (float)((1 - momentum) * mean[c] + momentum * found.mean);
        next_variance[c] = (float)((1 - momentum) * variance[c] + momentum * unbiased);
    }
}

static weir_error *run_update(const cpu_queue *queue, cpu_kernel *kernel,
                              const weir_launch_args *args) {
    (void)queue;
    move_statistics((const running_kernel *)kernel, args);
    return NULL;
}

static weir_error *prepare_update(const cpu_device *device, const weir_kernel_spec *spec,
                                  cpu_kernel *base) {
    (void)device;
    running_kernel *kernel = (running_kernel *)base;
    base->run = run_update;
    kernel->channels = spec->inputs->meta.dims[0];
    kernel->momentum = weir_attrs_real(spec->stages->attrs, "momentum");
    return NULL;
}

const cpu_family cpu_batch_norm = {sizeof(norm_kernel), false, select_norm, prepare_norm};
const cpu_family cpu_batch_norm_sums = {sizeof(sums_kernel), false, select_sums, prepare_sums};
const cpu_family cpu_batch_norm_update = {sizeof(running_kernel), false, cpu_select_plain,
                                          prepare_update};
