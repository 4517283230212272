// batch_norm in whichever layout it is given, and softmax along the last axis.
#include <math.h>

#include "kernels/cpu/chain.h"
#include "kernels/cpu/kernel.h"
#include "kernels/cpu/loops.h"

enum {
    SCALE = 1,
    BIAS,
    MEAN,
    VARIANCE,
    NORM_INPUTS
};

// How many channels' factors are worked out at once.
#define STRIP 64

typedef struct {
    cpu_kernel base;
    cpu_blocks shape;
    double epsilon;
    cpu_chain rest;
} norm_kernel;

typedef struct {
    const cpu_kernel *kernel;
    const weir_launch_args *args;
} launch;

CPU_INLINE void normalize_strip(const norm_kernel *norm, const weir_view *inputs, int64_t channel,
                                int64_t width, const float *in, float *out) {
    const float *scale = inputs[SCALE].data, *variance = inputs[VARIANCE].data;
    const float *bias = (const float *)inputs[BIAS].data + channel;
    const float *mean = (const float *)inputs[MEAN].data + channel;
    float factors[STRIP] = {0};
    for (int64_t i = 0; i < width; i++)
        factors[i] = (float)(scale[channel + i] / sqrt(variance[channel + i] + norm->epsilon));
    int64_t pixels = norm->shape.pixels, lanes = norm->shape.lanes;
    if (lanes == 1) {
#pragma omp simd
        for (int64_t i = 0; i < pixels; i++)
            out[i] = (in[i] - *mean) * *factors + *bias;
        return;
    }
    for (int64_t pixel = 0; pixel < pixels; pixel++, in += lanes, out += lanes)
#pragma omp simd
        for (int64_t i = 0; i < width; i++)
            out[i] = (in[i] - mean[i]) * factors[i] + bias[i];
}

CPU_VECTORIZED static void normalize_strips(const void *context, int64_t begin, int64_t end) {
    const norm_kernel *norm = (const norm_kernel *)((const launch *)context)->kernel;
    const weir_launch_args *args = ((const launch *)context)->args;
    const cpu_blocks *shape = &norm->shape;
    int64_t strips = cpu_ceil_div(shape->lanes, STRIP);
    for (int64_t item = begin; item < end; item++) {
        int64_t plane = item / strips, lane = item % strips * STRIP;
        int64_t channel = plane % shape->blocks * shape->lanes + lane;
        int64_t width = cpu_min(cpu_min(STRIP, shape->lanes - lane), shape->channels - channel);
        int64_t first = plane * shape->pixels * shape->lanes + lane;
        normalize_strip(norm, args->inputs, channel, width,
                        (const float *)args->inputs[0].data + first,
                        (float *)args->outputs[0].data + first);
    }
}

static weir_error *run_norm(const cpu_queue *queue, cpu_kernel *kernel,
                            const weir_launch_args *args) {
    const norm_kernel *norm = (const norm_kernel *)kernel;
    const cpu_blocks *shape = &norm->shape;
    cpu_parallel(queue->threads, shape->images * shape->blocks * cpu_ceil_div(shape->lanes, STRIP),
                 norm->rest.elements, normalize_strips, &(launch){kernel, args});
    cpu_chain_run(&norm->rest, queue->threads, args);
    return NULL;
}

static bool select_norm(const cpu_device *device, weir_kernel_spec *spec,
                        weir_kernel_choice *choice) {
    (void)device;
    cpu_want_plain(spec, SCALE, NORM_INPUTS);
    spec->outputs->layout = spec->inputs->layout;
    if (cpu_count_uses(spec, 0) == 1)
        choice->in_place = 0;
    return cpu_chain_select(spec, 1);
}

static weir_error *prepare_norm(const cpu_device *device, const weir_kernel_spec *spec,
                                cpu_kernel *kernel) {
    (void)device;
    norm_kernel *norm = (norm_kernel *)kernel;
    kernel->run = run_norm;
    norm->shape = cpu_blocks_of(&spec->inputs->meta, spec->inputs->layout);
    norm->epsilon = weir_attrs_real(spec->stages[0].attrs, "epsilon");
    return cpu_chain_prepare(&kernel->arena, spec, 1, &norm->rest);
}

const cpu_family cpu_batch_norm = {sizeof(norm_kernel), false, select_norm, prepare_norm};

typedef struct {
    cpu_kernel base;
    int64_t rows, length;
} softmax_kernel;

CPU_VECTORIZED static void softmax_rows(const void *context, int64_t begin, int64_t end) {
    int64_t length = ((const softmax_kernel *)((const launch *)context)->kernel)->length;
    const weir_launch_args *args = ((const launch *)context)->args;
    for (int64_t row = begin; row < end; row++) {
        const float *in = (const float *)args->inputs[0].data + row * length;
        float *out = (float *)args->outputs[0].data + row * length;
        float largest = -INFINITY;
#pragma omp simd reduction(max : largest)
        for (int64_t i = 0; i < length; i++)
            largest = in[i] > largest ? in[i] : largest;
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int64_t i = 0; i < length; i++) {
            out[i] = cpu_exp(in[i] - largest);
            sum += out[i];
        }
        float share = (float)(1 / sum);
#pragma omp simd
        for (int64_t i = 0; i < length; i++)
            out[i] *= share;
    }
}

static weir_error *run_softmax(const cpu_queue *queue, cpu_kernel *kernel,
                               const weir_launch_args *args) {
    const softmax_kernel *softmax = (const softmax_kernel *)kernel;
    cpu_parallel(queue->threads, softmax->rows, softmax->rows * softmax->length, softmax_rows,
                 &(launch){kernel, args});
    return NULL;
}

static int32_t softmax_axis(const weir_kernel_spec *spec) {
    int32_t axis = (int32_t)weir_attrs_int(spec->stages[0].attrs, "axis");
    return axis < 0 ? axis + spec->inputs->meta.ndim : axis;
}

static bool select_softmax(const cpu_device *device, weir_kernel_spec *spec,
                           weir_kernel_choice *choice) {
    (void)device;
    const weir_meta *meta = &spec->inputs->meta;
    spec->inputs->layout = WEIR_LAYOUT_PLAIN;
    choice->in_place = 0;
    return spec->stage_count == 1 && weir_meta_span(meta, softmax_axis(spec) + 1, meta->ndim) == 1;
}

static weir_error *prepare_softmax(const cpu_device *device, const weir_kernel_spec *spec,
                                   cpu_kernel *kernel) {
    (void)device;
    softmax_kernel *softmax = (softmax_kernel *)kernel;
    kernel->run = run_softmax;
    softmax->length = spec->inputs->meta.dims[softmax_axis(spec)];
    softmax->rows = weir_meta_elements(&spec->inputs->meta) / softmax->length;
    return NULL;
}

const cpu_family cpu_softmax = {sizeof(softmax_kernel), false, select_softmax, prepare_softmax};
