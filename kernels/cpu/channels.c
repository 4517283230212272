#include "kernels/cpu/channels.h"

// Rows that are summed in registers before the sums in memory are touched.
#define ROWS_AT_ONCE 4

cpu_channels cpu_channels_of(const weir_operand *operand) {
    const weir_meta *meta = &operand->meta;
    int64_t pixels = weir_meta_span(meta, 2, meta->ndim);
    return operand->layout == WEIR_LAYOUT_PLAIN
               ? (cpu_channels){meta->dims[0], meta->dims[1], pixels}
               : (cpu_channels){meta->dims[0] * pixels, meta->dims[1], 1};
}

// With more than one element in a channel's runs, each run is an item; otherwise each row is.
static int64_t count_items(cpu_channels shape) {
    return shape.inner == 1 ? shape.outer : shape.outer * shape.channels;
}

// Of doubles; no two threads share a cache line.
static int64_t part_stride(cpu_channels shape) {
    return cpu_round_up(2 * shape.channels, CPU_MAX_LANES);
}

cpu_summation cpu_summation_prepare(const cpu_device *device, cpu_channels shape,
                                    cpu_kernel *kernel) {
    int64_t parts = cpu_count_parts(device->threads, count_items(shape),
                                    shape.outer * shape.channels * shape.inner);
    size_t bytes = (size_t)(parts * part_stride(shape)) * sizeof(double);
    return (cpu_summation){shape, parts, cpu_reserve(kernel, bytes)};
}

typedef struct {
    cpu_channels shape;
    const float *left, *right;
    double *sums;
} summing;

// `rows` and `products` are constants at each call.
CPU_INLINE void add_rows(const summing *work, int64_t first, int rows, bool products,
                         double *sums) {
    int64_t channels = work->shape.channels;
    const float *left = work->left + first * channels;
    const float *right = products ? work->right + first * channels : NULL;
#pragma omp simd
    for (int64_t c = 0; c < channels; c++) {
        double sum = 0, product = 0;
#pragma GCC unroll 4
        for (int row = 0; row < rows; row++) {
            double x = left[row * channels + c];
            sum += x;
            if (products)
                product += x * right[row * channels + c];
        }
        sums[c] += sum;
        if (products)
            sums[channels + c] += product;
    }
}

CPU_INLINE void add_run(const summing *work, int64_t run, bool products, double *sums) {
    int64_t length = work->shape.inner, channel = run % work->shape.channels;
    const float *left = work->left + run * length;
    const float *right = products ? work->right + run * length : NULL;
    double sum = 0, product = 0;
#pragma omp simd reduction(+ : sum, product)
    for (int64_t i = 0; i < length; i++) {
        sum += left[i];
        if (products)
            product += (double)left[i] * right[i];
    }
    sums[channel] += sum;
    sums[work->shape.channels + channel] += product;
}

CPU_INLINE void add_items(const summing *work, cpu_part part, bool products) {
    double *sums = work->sums + part.index * part_stride(work->shape);
    memset(sums, 0, 2 * (size_t)work->shape.channels * sizeof *sums);
    int64_t item = part.begin;
    for (; work->shape.inner > 1 && item < part.end; item++)
        add_run(work, item, products, sums);
    for (; item + ROWS_AT_ONCE <= part.end; item += ROWS_AT_ONCE)
        add_rows(work, item, ROWS_AT_ONCE, products, sums);
    for (; item < part.end; item++)
        add_rows(work, item, 1, products, sums);
}

CPU_VECTORIZED static void add_part(const void *context, cpu_part part) {
    const summing *work = context;
    if (work->right)
        add_items(work, part, true);
    else
        add_items(work, part, false);
}

const double *cpu_summation_run(const cpu_summation *summation, int32_t threads,
                                const weir_launch_args *args, const float *left,
                                const float *right) {
    cpu_channels shape = summation->shape;
    double *sums = cpu_workspace_at(args, summation->sums_at);
    cpu_run_parts(threads, summation->parts, count_items(shape), add_part,
                  &(summing){shape, left, right, sums});
    cpu_gather_sums(sums, summation->parts, 2 * shape.channels, part_stride(shape));
    return sums;
}

void cpu_gather_sums(double *sums, int64_t parts, int64_t count, int64_t stride) {
    for (int64_t part = 1; part < parts; part++)
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            sums[i] += sums[part * stride + i];
}
