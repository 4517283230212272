// reduce_mean and reduce_sum over neighbouring axes, summed in double. Over an image's pixels they
// read whichever layout they are given. The result is plain.
#include "kernels/cpu/blocks.h"
#include "kernels/cpu/kernel.h"
#include "kernels/cpu/loops.h"

// How many neighbouring sums are kept at once.
#define STRIP 64
#define PIXEL_AXES (1U << 2 | 1U << 3)

typedef struct {
    cpu_kernel base;
    cpu_blocks shape; // its pixels are what is summed
    double divisor;
} reduce_kernel;

typedef struct {
    const reduce_kernel *reduce;
    const float *in;
    float *out;
} reduce_launch;

static unsigned reduced_axes(const weir_kernel_spec *spec) {
    const weir_attr *axes = weir_attrs_find(spec->stages[0].attrs, "axes");
    unsigned mask = 0;
    for (int32_t i = 0; i < axes->count; i++)
        mask |= 1U << (axes->ints[i] < 0 ? axes->ints[i] + spec->inputs->meta.ndim : axes->ints[i]);
    return mask;
}

static bool select_reduction(const cpu_device *device, weir_kernel_spec *spec,
                             weir_kernel_choice *choice) {
    (void)device, (void)choice;
    unsigned axes = reduced_axes(spec);
    if (spec->stage_count > 1 || axes == 0)
        return false;
    if (axes != PIXEL_AXES)
        spec->inputs->layout = WEIR_LAYOUT_PLAIN;
    unsigned from_first = axes >> __builtin_ctz(axes);
    return (from_first & (from_first + 1)) == 0;
}

CPU_INLINE double sum_row(const float *in, int64_t count) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < count; i++)
        sum += in[i];
    return sum;
}

CPU_INLINE void sum_columns(const float *in, const cpu_blocks *shape, int64_t width, double *sums) {
    for (int64_t pixel = 0; pixel < shape->pixels; pixel++, in += shape->lanes)
#pragma omp simd
        for (int64_t lane = 0; lane < width; lane++)
            sums[lane] += in[lane];
}

CPU_VECTORIZED static void reduce_strips(const void *context, int64_t begin, int64_t end) {
    const reduce_launch *launch = context;
    const cpu_blocks *shape = &launch->reduce->shape;
    int64_t strips = cpu_ceil_div(shape->lanes, STRIP);
    for (int64_t item = begin; item < end; item++) {
        int64_t plane = item / strips, lane = item % strips * STRIP;
        int64_t channel = plane % shape->blocks * shape->lanes + lane;
        int64_t width = cpu_min(cpu_min(STRIP, shape->lanes - lane), shape->channels - channel);
        const float *in = launch->in + plane * shape->pixels * shape->lanes + lane;
        float *out = launch->out + plane / shape->blocks * shape->channels + channel;
        if (shape->lanes == 1) {
            *out = (float)(sum_row(in, shape->pixels) / launch->reduce->divisor);
            continue;
        }
        double sums[STRIP] = {0};
        sum_columns(in, shape, width, sums);
        for (int64_t i = 0; i < width; i++)
            out[i] = (float)(sums[i] / launch->reduce->divisor);
    }
}

static weir_error *run(const cpu_queue *queue, cpu_kernel *kernel, const weir_launch_args *args) {
    const reduce_kernel *reduce = (const reduce_kernel *)kernel;
    const cpu_blocks *shape = &reduce->shape;
    int64_t planes = shape->images * shape->blocks;
    cpu_parallel(queue->threads, planes * cpu_ceil_div(shape->lanes, STRIP),
                 planes * shape->pixels * shape->lanes, reduce_strips,
                 &(reduce_launch){reduce, args->inputs[0].data, args->outputs[0].data});
    return NULL;
}

static cpu_blocks summed_shape(const weir_kernel_spec *spec) {
    const weir_meta *meta = &spec->inputs->meta;
    if (spec->inputs->layout != WEIR_LAYOUT_PLAIN)
        return cpu_blocks_of(meta, spec->inputs->layout);
    unsigned axes = reduced_axes(spec);
    int32_t first = __builtin_ctz(axes), end = first + __builtin_popcount(axes);
    int64_t inner = weir_meta_span(meta, end, meta->ndim);
    return (cpu_blocks){weir_meta_span(meta, 0, first), 1, weir_meta_span(meta, first, end), inner,
                        inner};
}

static weir_error *prepare_sum(const cpu_device *device, const weir_kernel_spec *spec,
                               cpu_kernel *kernel) {
    (void)device;
    reduce_kernel *reduce = (reduce_kernel *)kernel;
    kernel->run = run;
    reduce->shape = summed_shape(spec);
    reduce->divisor = 1;
    return NULL;
}

static weir_error *prepare_mean(const cpu_device *device, const weir_kernel_spec *spec,
                                cpu_kernel *kernel) {
    reduce_kernel *reduce = (reduce_kernel *)kernel;
    WEIR_TRY(prepare_sum(device, spec, kernel));
    reduce->divisor = (double)reduce->shape.pixels;
    return NULL;
}

const cpu_family cpu_reduce_sum = {sizeof(reduce_kernel), false, select_reduction, prepare_sum};
const cpu_family cpu_reduce_mean = {sizeof(reduce_kernel), false, select_reduction, prepare_mean};
