// reduce_mean, reduce_sum and sum_squares, summed in double. The result is plain.
#include "kernels/cpu/channels.h"
#include "kernels/cpu/families.h"

// How many neighbouring sums are kept at once.
#define STRIP 256

typedef struct {
    cpu_kernel base;
    cpu_summation summation; // only its shape, where the middle is summed
    double divisor;
} reduce_kernel;

static unsigned reduced_axes(const weir_kernel_spec *spec) {
    const weir_attr *axes = weir_attrs_find(spec->stages[0].attrs, "axes");
    unsigned mask = 0;
    for (int32_t i = 0; i < axes->count; i++)
        mask |= 1U << (axes->ints[i] < 0 ? axes->ints[i] + spec->inputs->meta.ndim : axes->ints[i]);
    return mask;
}

// Sees the input as three runs of axes, of which either the middle one or the other two are summed.
// False if it is not so, or if the sums would not come in the plain order.
static bool find_runs(const weir_kernel_spec *spec, bool middle_summed, cpu_channels *out) {
    const weir_operand *input = spec->inputs;
    unsigned reduced = reduced_axes(spec);
    int64_t runs[3] = {1, 1, 1};
    int32_t run = 0, last_kept = -1;
    for (int32_t place = 0; place < input->meta.ndim; place++) {
        int32_t axis = cpu_axis_in_memory(input->layout, place);
        if (input->meta.dims[axis] == 1)
            continue;
        bool summed = reduced & 1U << axis;
        run += (summed == middle_summed) != (run == 1);
        if (run > 2 || (!summed && axis < last_kept))
            return false;
        last_kept = summed ? last_kept : axis;
        runs[run] *= input->meta.dims[axis];
    }
    *out = (cpu_channels){runs[0], runs[1], runs[2]};
    return true;
}

// A mean over a split axis is this piece's part of the whole mean.
static double divisor_of(const weir_kernel_spec *spec) {
    const weir_meta *whole = weir_operand_whole(spec->inputs);
    double divisor = 1;
    for (int32_t axis = 0; axis < whole->ndim && cpu_stage_is(spec->stages, "reduce_mean"); axis++)
        if (reduced_axes(spec) & 1U << axis)
            divisor *= (double)whole->dims[axis];
    return divisor;
}

// Each thread has sums of its own, which pays only where each sum has many terms.
static bool select_to_channels(const cpu_device *device, weir_kernel_spec *spec,
                               weir_kernel_choice *choice) {
    (void)device, (void)choice;
    cpu_channels shape;
    return spec->stage_count == 1 && find_runs(spec, false, &shape) && shape.channels > 1 &&
           shape.outer >= (shape.inner > 1 ? 2 : STRIP);
}

static weir_error *run_to_channels(const cpu_queue *queue, cpu_kernel *kernel,
                                   const weir_launch_args *args) {
    const reduce_kernel *reduce = (const reduce_kernel *)kernel;
    const double *sums =
        cpu_summation_run(&reduce->summation, queue->threads, args, args->inputs->data, NULL);
    float *out = args->outputs->data;
    for (int64_t i = 0; i < reduce->summation.shape.channels; i++)
        out[i] = (float)(sums[i] / reduce->divisor);
    return NULL;
}

static weir_error *prepare_to_channels(const cpu_device *device, const weir_kernel_spec *spec,
                                       cpu_kernel *kernel) {
    reduce_kernel *reduce = (reduce_kernel *)kernel;
    cpu_channels shape = {0};
    find_runs(spec, false, &shape);
    kernel->run = run_to_channels;
    reduce->summation = cpu_summation_prepare(device, shape, kernel);
    reduce->divisor = divisor_of(spec);
    return NULL;
}

static bool select_middle(const cpu_device *device, weir_kernel_spec *spec,
                          weir_kernel_choice *choice) {
    (void)device, (void)choice;
    cpu_channels shape;
    if (!find_runs(spec, true, &shape))
        cpu_want_plain(spec, 0, 1);
    return spec->stage_count == 1 && find_runs(spec, true, &shape);
}

CPU_VECTORIZED static void reduce_strips(const void *context, cpu_part part) {
    const cpu_launch *launch = context;
    const reduce_kernel *reduce = (const reduce_kernel *)launch->kernel;
    int64_t terms = reduce->summation.shape.channels, inner = reduce->summation.shape.inner;
    int64_t strips = cpu_ceil_div(inner, STRIP);
    for (int64_t item = part.begin; item < part.end; item++) {
        int64_t plane = item / strips, first = item % strips * STRIP;
        const float *in = (const float *)launch->args->inputs->data + plane * terms * inner + first;
        float *out = (float *)launch->args->outputs->data + plane * inner + first;
        if (inner == 1) {
            *out = (float)(cpu_sum(in, terms) / reduce->divisor);
            continue;
        }
        int64_t width = cpu_min(STRIP, inner - first);
        double sums[STRIP];
        memset(sums, 0, (size_t)width * sizeof *sums);
        for (int64_t term = 0; term < terms; term++, in += inner) {
#pragma omp simd
            for (int64_t i = 0; i < width; i++)
                sums[i] += in[i];
        }
#pragma omp simd
        for (int64_t i = 0; i < width; i++)
            out[i] = (float)(sums[i] / reduce->divisor);
    }
}

static weir_error *run_middle(const cpu_queue *queue, cpu_kernel *kernel,
                              const weir_launch_args *args) {
    cpu_channels shape = ((const reduce_kernel *)kernel)->summation.shape;
    cpu_parallel(queue->threads, shape.outer * cpu_ceil_div(shape.inner, STRIP),
                 shape.outer * shape.channels * shape.inner, reduce_strips,
                 &(cpu_launch){kernel, args});
    return NULL;
}

static weir_error *prepare_middle(const cpu_device *device, const weir_kernel_spec *spec,
                                  cpu_kernel *kernel) {
    (void)device;
    reduce_kernel *reduce = (reduce_kernel *)kernel;
    kernel->run = run_middle;
    find_runs(spec, true, &reduce->summation.shape);
    reduce->divisor = divisor_of(spec);
    return NULL;
}

typedef struct {
    cpu_kernel base;
    int64_t elements, parts;
} squares_kernel;

static bool select_squares(const cpu_device *device, weir_kernel_spec *spec,
                           weir_kernel_choice *choice) {
    (void)device, (void)choice;
    return spec->stage_count == 1;
}

CPU_VECTORIZED static void sum_squares(const void *context, cpu_part part) {
    const weir_launch_args *args = context;
    const float *in = args->inputs->data;
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = part.begin; i < part.end; i++)
        sum += (double)in[i] * in[i];
    ((double *)args->workspace)[part.index] = sum;
}

static weir_error *run_squares(const cpu_queue *queue, cpu_kernel *kernel,
                               const weir_launch_args *args) {
    const squares_kernel *squares = (const squares_kernel *)kernel;
    cpu_run_parts(queue->threads, squares->parts, squares->elements, sum_squares, args);
    cpu_gather_sums(args->workspace, squares->parts, 1, 1);
    *(double *)args->outputs->data = *(double *)args->workspace;
    return NULL;
}

static weir_error *prepare_squares(const cpu_device *device, const weir_kernel_spec *spec,
                                   cpu_kernel *kernel) {
    squares_kernel *squares = (squares_kernel *)kernel;
    kernel->run = run_squares;
    squares->elements = weir_meta_elements(&spec->inputs->meta);
    squares->parts = cpu_count_parts(device->threads, squares->elements, squares->elements);
    kernel->workspace_bytes = (size_t)squares->parts * sizeof(double);
    return NULL;
}

const cpu_family cpu_reduce_to_channels = {sizeof(reduce_kernel), false, select_to_channels,
                                           prepare_to_channels};
const cpu_family cpu_reduce_middle = {sizeof(reduce_kernel), false, select_middle, prepare_middle};
const cpu_family cpu_sum_squares = {sizeof(squares_kernel), false, select_squares, prepare_squares};
