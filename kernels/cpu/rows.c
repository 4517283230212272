// Ops that take each row of a plain tensor as a whole: softmax, layer norm and cross-entropy, with
// their gradients. Sums are in double.
#include <inttypes.h>
#include <math.h>

#include "core/job/element.h"
#include "kernels/cpu/chain.h"
#include "kernels/cpu/channels.h"
#include "kernels/cpu/families.h"

// The stages that follow are run after about this many elements, which are then still in the cache.
#define BAND 4096

typedef struct row_kernel row_kernel;

typedef struct {
    const row_kernel *kernel;
    const weir_launch_args *args;
    int64_t index, length;
    double *sums; // the thread's own, for layer norm's gradient
} row;

typedef void row_rule(const row *at);

struct row_kernel {
    cpu_kernel base;
    row_rule *rule;
    int64_t rows, length, parts;
    int64_t part_sums; // how many doubles each thread has in the workspace
    double epsilon;
    int32_t labels; // which input they are, or 0
    weir_dtype label_dtype;
    cpu_chain rest;
};

CPU_INLINE const float *row_of(const row *at, int32_t input) {
    return (const float *)at->args->inputs[input].data + at->index * at->length;
}

CPU_INLINE float *result_of(const row *at) {
    return (float *)at->args->outputs->data + at->index * at->length;
}

CPU_INLINE float largest_of(const float *in, int64_t length) {
    float largest = -INFINITY;
#pragma omp simd reduction(max : largest)
    for (int64_t i = 0; i < length; i++)
        largest = in[i] > largest ? in[i] : largest;
    return largest;
}

CPU_INLINE double log_sum_exp(const float *in, int64_t length, float largest) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < length; i++)
        sum += cpu_exp(in[i] - largest);
    return log(sum);
}

// `factor` times the softmax.
CPU_INLINE void scaled_softmax(const float *in, int64_t length, double factor, float *out) {
    float largest = largest_of(in, length);
#pragma omp simd
    for (int64_t i = 0; i < length; i++)
        out[i] = cpu_exp(in[i] - largest);
    float share = (float)(factor / cpu_sum(out, length));
#pragma omp simd
    for (int64_t i = 0; i < length; i++)
        out[i] *= share;
}

CPU_VECTORIZED static void softmax(const row *at) {
    scaled_softmax(row_of(at, 0), at->length, 1, result_of(at));
}

CPU_VECTORIZED static void softmax_grad(const row *at) {
    const float *dy = row_of(at, 0), *y = row_of(at, 1);
    float *out = result_of(at);
    double dot = 0;
#pragma omp simd reduction(+ : dot)
    for (int64_t i = 0; i < at->length; i++)
        dot += (double)dy[i] * y[i];
#pragma omp simd
    for (int64_t i = 0; i < at->length; i++)
        out[i] = (dy[i] - (float)dot) * y[i];
}

CPU_VECTORIZED static void log_softmax(const row *at) {
    const float *in = row_of(at, 0);
    float *out = result_of(at), largest = largest_of(in, at->length);
    float total = (float)log_sum_exp(in, at->length, largest);
#pragma omp simd
    for (int64_t i = 0; i < at->length; i++)
        out[i] = in[i] - largest - total;
}

CPU_VECTORIZED static void log_softmax_grad(const row *at) {
    const float *dy = row_of(at, 0), *y = row_of(at, 1);
    float *out = result_of(at), sum = (float)cpu_sum(dy, at->length);
#pragma omp simd
    for (int64_t i = 0; i < at->length; i++)
        out[i] = dy[i] - sum * cpu_exp(y[i]);
}

static int64_t label_of(const row_kernel *kernel, const weir_launch_args *args, int64_t index) {
    return weir_load_int(kernel->label_dtype, args->inputs[kernel->labels].data, index);
}

CPU_VECTORIZED static void cross_entropy(const row *at) {
    const float *logits = row_of(at, 0);
    int64_t label = label_of(at->kernel, at->args, at->index);
    double loss = 0;
    if (label >= 0) {
        float largest = largest_of(logits, at->length);
        loss = (double)largest - logits[label] + log_sum_exp(logits, at->length, largest);
    }
    ((float *)at->args->outputs->data)[at->index] = (float)loss;
}

CPU_VECTORIZED static void cross_entropy_grad(const row *at) {
    float dy = ((const float *)at->args->inputs[0].data)[at->index], *out = result_of(at);
    int64_t label = label_of(at->kernel, at->args, at->index);
    if (label < 0) {
        memset(out, 0, (size_t)at->length * sizeof *out);
        return;
    }
    scaled_softmax(row_of(at, 1), at->length, dy, out);
    // The row sums to zero. Unlike a chance less 1, the others' sum does not cancel.
    out[label] *= 0;
    out[label] = (float)-cpu_sum(out, at->length);
}

// x is normalized by (x - mean) * gain - slip, where the slip is what rounding took from the mean.
typedef struct {
    float mean, gain, slip;
} moments;

CPU_INLINE moments moments_of(const row *at, const float *x) {
    double sum = 0, squares = 0, first = x[0];
#pragma omp simd reduction(+ : sum, squares)
    for (int64_t i = 0; i < at->length; i++) {
        double offset = x[i] - first;
        sum += offset;
        squares += offset * offset;
    }
    double shift = sum / (double)at->length, mean = first + shift;
    double variance = squares / (double)at->length - shift * shift;
    double gain = 1 / sqrt((variance < 0 ? 0 : variance) + at->kernel->epsilon);
    return (moments){(float)mean, (float)gain, (float)((mean - (float)mean) * gain)};
}

CPU_INLINE float normal(float x, moments of) {
    return (x - of.mean) * of.gain - of.slip;
}

CPU_VECTORIZED static void layer_norm(const row *at) {
    const float *x = row_of(at, 0);
    const float *scale = at->args->inputs[1].data, *bias = at->args->inputs[2].data;
    float *out = result_of(at);
    moments of = moments_of(at, x);
#pragma omp simd
    for (int64_t i = 0; i < at->length; i++)
        out[i] = normal(x[i], of) * scale[i] + bias[i];
}

CPU_VECTORIZED static void layer_norm_grad(const row *at) {
    const float *dy = row_of(at, 0), *x = row_of(at, 1), *scale = at->args->inputs[2].data;
    float *out = result_of(at);
    moments of = moments_of(at, x);
    double sum = 0, dot = 0, *dscale = at->sums, *dbias = at->sums + at->length;
#pragma omp simd reduction(+ : sum, dot)
    for (int64_t i = 0; i < at->length; i++) {
        double term = (double)dy[i] * normal(x[i], of);
        dscale[i] += term;
        dbias[i] += dy[i];
        sum += (double)dy[i] * scale[i];
        dot += term * scale[i];
    }
    float mean = (float)(sum / (double)at->length), slope = (float)(dot / (double)at->length);
#pragma omp simd
    for (int64_t i = 0; i < at->length; i++)
        out[i] = (dy[i] * scale[i] - mean - slope * normal(x[i], of)) * of.gain;
}

static void run_rows(const void *context, cpu_part part) {
    const cpu_launch *launch = context;
    const row_kernel *kernel = (const row_kernel *)launch->kernel;
    row at = {kernel, launch->args, part.begin, kernel->length};
    if (kernel->part_sums) {
        at.sums = (double *)launch->args->workspace + part.index * kernel->part_sums;
        memset(at.sums, 0, (size_t)kernel->part_sums * sizeof *at.sums);
    }
    int64_t band = cpu_ceil_div(BAND, kernel->length);
    int64_t results = kernel->rest.elements / kernel->rows;
    for (int64_t first = part.begin; first < part.end; first = at.index) {
        for (; at.index < cpu_min(first + band, part.end); at.index++)
            kernel->rule(&at);
        cpu_chain_run_range(&kernel->rest, launch->args, first * results, at.index * results);
    }
}

static weir_error *run(const cpu_queue *queue, cpu_kernel *base, const weir_launch_args *args) {
    const row_kernel *kernel = (const row_kernel *)base;
    for (int64_t i = 0; kernel->labels && i < kernel->rows; i++)
        if (label_of(kernel, args, i) >= kernel->length)
            return weir_fail(WEIR_INVALID,
                             "the label %" PRId64 " is outside the %" PRId64 " classes",
                             label_of(kernel, args, i), kernel->length);
    cpu_run_parts(queue->threads, kernel->parts, kernel->rows, run_rows, &(cpu_launch){base, args});
    if (!kernel->part_sums)
        return NULL;
    double *sums = args->workspace;
    cpu_gather_sums(sums, kernel->parts, 2 * kernel->length, kernel->part_sums);
    for (int32_t output = 1; output <= 2; output++, sums += kernel->length)
        for (int64_t i = 0; i < kernel->length; i++)
            ((float *)args->outputs[output].data)[i] = (float)sums[i];
    return NULL;
}

static const struct row_op {
    const char *op;
    row_rule *rule;
    int32_t rows;   // the input that has them, and that the result may overwrite
    int32_t labels; // or 0
    bool scaled;    // a row is as long as input 2, the scale or the bias
} row_ops[] = {
    {"softmax", softmax},
    {"softmax_grad", softmax_grad},
    {"log_softmax", log_softmax},
    {"log_softmax_grad", log_softmax_grad},
    {"cross_entropy", cross_entropy, 0, 1},
    {"cross_entropy_grad", cross_entropy_grad, 1, 2},
    {"layer_norm", layer_norm, .scaled = true},
    {"layer_norm_grad", layer_norm_grad, .scaled = true},
};

static const struct row_op *row_op_of(const weir_kernel_spec *spec) {
    const struct row_op *op = row_ops;
    while (!cpu_stage_is(spec->stages, op->op))
        op++;
    return op;
}

static bool select_rows(const cpu_device *device, weir_kernel_spec *spec,
                        weir_kernel_choice *choice) {
    (void)device;
    const struct row_op *op = row_op_of(spec);
    const weir_meta *meta = &spec->inputs[op->rows].meta;
    cpu_want_plain(spec, 0, spec->stages->input_count);
    if (cpu_count_uses(spec, op->rows) == 1 && weir_same_shape(meta, &spec->outputs->meta))
        choice->in_place = op->rows;
    bool along_rows = op->labels || op->scaled ||
                      weir_meta_span(meta, cpu_axis_of(spec->stages, meta) + 1, meta->ndim) == 1;
    return along_rows && cpu_chain_select(spec, 1);
}

static weir_error *prepare_rows(const cpu_device *device, const weir_kernel_spec *spec,
                                cpu_kernel *base) {
    row_kernel *kernel = (row_kernel *)base;
    const struct row_op *op = row_op_of(spec);
    const weir_meta *meta = &spec->inputs[op->rows].meta;
    base->run = run;
    kernel->rule = op->rule;
    kernel->length =
        op->scaled ? weir_meta_elements(&spec->inputs[2].meta)
                   : meta->dims[op->labels ? meta->ndim - 1 : cpu_axis_of(spec->stages, meta)];
    kernel->rows = weir_meta_elements(meta) / kernel->length;
    kernel->parts = cpu_count_parts(device->threads, kernel->rows, weir_meta_elements(meta));
    kernel->labels = op->labels;
    kernel->label_dtype = spec->inputs[op->labels].meta.dtype;
    if (op->scaled)
        kernel->epsilon = weir_attrs_real(spec->stages->attrs, "epsilon");
    if (spec->output_count > 1)
        kernel->part_sums = cpu_round_up(2 * kernel->length, CPU_MAX_LANES);
    base->workspace_bytes = (size_t)(kernel->parts * kernel->part_sums) * sizeof(double);
    return cpu_chain_prepare(&base->arena, spec, 1, &kernel->rest);
}

const cpu_family cpu_rows = {sizeof(row_kernel), false, select_rows, prepare_rows};
