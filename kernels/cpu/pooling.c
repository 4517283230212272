// max_pool2d and avg_pool2d, in whichever layout they are given. These are not oneDNN's, whose
// maximum drops NaN and whose mean cannot count explicit padding alone under ceil_mode.
#include <math.h>

#include "kernels/cpu/chain.h"
#include "kernels/cpu/kernel.h"
#include "kernels/cpu/loops.h"

#define VECTOR 8

typedef struct {
    int64_t extent, pooled; // of the input and of the output
    int64_t taps, stride, dilation, before, after;
} pool_axis;

typedef struct {
    cpu_kernel base;
    cpu_blocks shape;
    pool_axis rows, columns;
    bool average, count_pads;
    cpu_chain rest;
} pool_kernel;

typedef struct {
    const pool_kernel *pool;
    const float *in;
    float *out;
} pool_launch;

// One axis of one window.
typedef struct {
    int64_t first, taps; // of those inside the input
    int64_t counted;     // towards a mean
} window;

// How many of the window's taps, which begin at `start`, lie before `limit`.
CPU_INLINE int64_t taps_before(const pool_axis *axis, int64_t start, int64_t limit) {
    if (start >= limit)
        return 0;
    if (start + (axis->taps - 1) * axis->dilation < limit)
        return axis->taps;
    return cpu_ceil_div(limit - start, axis->dilation);
}

CPU_INLINE window window_at(const pool_axis *axis, int64_t position, bool count_pads) {
    int64_t start = position * axis->stride - axis->before;
    int64_t skipped = taps_before(axis, start, 0);
    int64_t inside = taps_before(axis, start, axis->extent) - skipped;
    return (window){start + skipped * axis->dilation, inside,
                    count_pads ? taps_before(axis, start, axis->extent + axis->after) : inside};
}

// `width` and `average` are constants at each call, which is what lets the loops vectorize.
CPU_INLINE void pool_lanes(const pool_kernel *pool, const float *plane, window down, window across,
                           int32_t width, bool average, float *out) {
    int64_t lanes = pool->shape.lanes;
    float result[VECTOR];
    for (int32_t lane = 0; lane < width; lane++)
        result[lane] = average ? 0 : -INFINITY;
    for (int64_t i = 0; i < down.taps; i++) {
        int64_t start =
            (down.first + i * pool->rows.dilation) * pool->columns.extent + across.first;
        for (int64_t j = 0; j < across.taps; j++) {
            const float *tap = plane + (start + j * pool->columns.dilation) * lanes;
#pragma omp simd
            for (int32_t lane = 0; lane < width; lane++) {
                float x = tap[lane], so_far = result[lane];
                result[lane] = average ? so_far + x : (x > so_far) | isnan(x) ? x : so_far;
            }
        }
    }
    float divisor = (float)(down.counted * across.counted);
#pragma omp simd
    for (int32_t lane = 0; lane < width; lane++)
        out[lane] = average ? result[lane] / divisor : result[lane];
}

CPU_INLINE void pool_row(const pool_launch *launch, int64_t row, bool average) {
    const pool_kernel *pool = launch->pool;
    int64_t lanes = pool->shape.lanes;
    const float *plane = launch->in + row / pool->rows.pooled * pool->shape.pixels * lanes;
    float *out = launch->out + row * pool->columns.pooled * lanes;
    window down = window_at(&pool->rows, row % pool->rows.pooled, pool->count_pads);
    for (int64_t column = 0; column < pool->columns.pooled; column++, out += lanes) {
        window across = window_at(&pool->columns, column, pool->count_pads);
        int64_t lane = 0;
        for (; lane + VECTOR <= lanes; lane += VECTOR)
            pool_lanes(pool, plane + lane, down, across, VECTOR, average, out + lane);
        for (; lane < lanes; lane++)
            pool_lanes(pool, plane + lane, down, across, 1, average, out + lane);
    }
}

CPU_VECTORIZED static void pool_rows(const void *context, int64_t begin, int64_t end) {
    const pool_launch *launch = context;
    for (int64_t row = begin; row < end; row++)
        if (launch->pool->average)
            pool_row(launch, row, true);
        else
            pool_row(launch, row, false);
}

static weir_error *run(const cpu_queue *queue, cpu_kernel *kernel, const weir_launch_args *args) {
    const pool_kernel *pool = (const pool_kernel *)kernel;
    int64_t planes = pool->shape.images * pool->shape.blocks;
    cpu_parallel(queue->threads, planes * pool->rows.pooled,
                 planes * pool->shape.pixels * pool->shape.lanes, pool_rows,
                 &(pool_launch){pool, args->inputs[0].data, args->outputs[0].data});
    cpu_chain_run(&pool->rest, queue->threads, args);
    return NULL;
}

static bool select_pool(const cpu_device *device, weir_kernel_spec *spec,
                        weir_kernel_choice *choice) {
    (void)device, (void)choice;
    spec->outputs->layout = spec->inputs->layout;
    return cpu_chain_select(spec, 1);
}

static pool_axis axis_of(const weir_kernel_spec *spec, int32_t axis) {
    weir_attrs attrs = spec->stages[0].attrs;
    return (pool_axis){
        .extent = spec->inputs->meta.dims[2 + axis],
        .pooled = spec->outputs->meta.dims[2 + axis],
        .taps = weir_attrs_ints(attrs, "kernel")[axis],
        .stride = weir_attrs_ints(attrs, "strides")[axis],
        .dilation = weir_attrs_ints(attrs, "dilations")[axis],
        .before = weir_attrs_ints(attrs, "pads")[axis],
        .after = weir_attrs_ints(attrs, "pads")[2 + axis],
    };
}

static weir_error *prepare_max(const cpu_device *device, const weir_kernel_spec *spec,
                               cpu_kernel *kernel) {
    (void)device;
    pool_kernel *pool = (pool_kernel *)kernel;
    kernel->run = run;
    pool->shape = cpu_blocks_of(&spec->inputs->meta, spec->inputs->layout);
    pool->rows = axis_of(spec, 0);
    pool->columns = axis_of(spec, 1);
    return cpu_chain_prepare(&kernel->arena, spec, 1, &pool->rest);
}

static weir_error *prepare_average(const cpu_device *device, const weir_kernel_spec *spec,
                                   cpu_kernel *kernel) {
    pool_kernel *pool = (pool_kernel *)kernel;
    pool->average = true;
    pool->count_pads = weir_attrs_int(spec->stages[0].attrs, "count_pads") != 0;
    return prepare_max(device, spec, kernel);
}

const cpu_family cpu_max_pool = {sizeof(pool_kernel), false, select_pool, prepare_max};
const cpu_family cpu_avg_pool = {sizeof(pool_kernel), false, select_pool, prepare_average};
