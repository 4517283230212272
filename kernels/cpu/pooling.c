// Pooling of channels-last images, and its gradients. These are not oneDNN's, whose maximum drops
// NaN and whose mean cannot count explicit padding alone under ceil_mode.
#include <math.h>

#include "kernels/cpu/convolution.h"
#include "kernels/cpu/families.h"

// Channels that are taken at once.
#define STRIP 128
// A gradient is made in bands of this many rows, which stay in the cache.
#define BAND 16

typedef struct {
    cpu_kernel base;
    int64_t images, channels;
    cpu_window_axis down, across;
    bool average, count_pads, gradient;
    cpu_chain rest;
} pool_kernel;

// One axis of one window.
typedef struct {
    int64_t first, taps; // of those inside the input
    int64_t counted;     // towards a mean
} window_axis;

// A strip of one window.
typedef struct {
    window_axis down, across;
    int64_t corner, row_step, column_step; // of the taps, in x
    int64_t result;                        // in y
    int64_t width;
} window;

// How many of the window's taps, which begin at `start`, lie before `limit`.
CPU_INLINE int64_t taps_before(const cpu_window_axis *axis, int64_t start, int64_t limit) {
    if (start >= limit)
        return 0;
    if (start + (axis->taps - 1) * axis->dilation < limit)
        return axis->taps;
    return cpu_ceil_div(limit - start, axis->dilation);
}

CPU_INLINE window_axis axis_at(const cpu_window_axis *axis, int64_t position, bool count_pads) {
    int64_t start = position * axis->stride - axis->before;
    int64_t skipped = taps_before(axis, start, 0);
    int64_t inside = taps_before(axis, start, axis->in) - skipped;
    return (window_axis){start + skipped * axis->dilation, inside,
                         count_pads ? taps_before(axis, start, axis->in + axis->after) : inside};
}

CPU_INLINE window window_at(const pool_kernel *pool, int64_t image, int64_t row, int64_t column,
                            int64_t channel) {
    window at = {axis_at(&pool->down, row, pool->count_pads),
                 axis_at(&pool->across, column, pool->count_pads)};
    int64_t pixel = (image * pool->down.in + at.down.first) * pool->across.in + at.across.first;
    at.corner = pixel * pool->channels + channel;
    at.row_step = pool->down.dilation * pool->across.in * pool->channels;
    at.column_step = pool->across.dilation * pool->channels;
    at.result =
        ((image * pool->down.out + row) * pool->across.out + column) * pool->channels + channel;
    at.width = cpu_min(STRIP, pool->channels - channel);
    return at;
}

CPU_INLINE int64_t tap_at(const window *at, int64_t row, int64_t column) {
    return at->corner + row * at->row_step + column * at->column_step;
}

CPU_INLINE float divisor_of(const window *at) {
    return (float)(at->down.counted * at->across.counted);
}

// `average` is a constant at each call.
CPU_INLINE void pool_strip(const window *at, bool average, const float *x, float *y) {
    float *out = y + at->result;
#pragma omp simd
    for (int64_t c = 0; c < at->width; c++)
        out[c] = average ? 0 : -INFINITY;
    for (int64_t i = 0; i < at->down.taps; i++)
        for (int64_t j = 0; j < at->across.taps; j++) {
            const float *tap = x + tap_at(at, i, j);
#pragma omp simd
            for (int64_t c = 0; c < at->width; c++) {
                float next = tap[c], so_far = out[c];
                out[c] = average ? so_far + next : ((next > so_far) | isnan(next)) ? next : so_far;
            }
        }
    if (!average)
        return;
#pragma omp simd
    for (int64_t c = 0; c < at->width; c++)
        out[c] /= divisor_of(at);
}

CPU_VECTORIZED static void pool_rows(const void *context, cpu_part part) {
    const pool_kernel *pool = (const pool_kernel *)((const cpu_launch *)context)->kernel;
    const weir_launch_args *args = ((const cpu_launch *)context)->args;
    int64_t row_floats = pool->across.out * pool->channels;
    for (int64_t item = part.begin; item < part.end; item++) {
        int64_t image = item / pool->down.out, row = item % pool->down.out;
        for (int64_t column = 0; column < pool->across.out; column++)
            for (int64_t channel = 0; channel < pool->channels; channel += STRIP) {
                window at = window_at(pool, image, row, column, channel);
                if (pool->average)
                    pool_strip(&at, true, args->inputs->data, args->outputs->data);
                else
                    pool_strip(&at, false, args->inputs->data, args->outputs->data);
            }
        cpu_chain_run_range(&pool->rest, args, item * row_floats, (item + 1) * row_floats);
    }
}

// Which tap has each channel's first NaN, or else its first maximum.
CPU_INLINE void find_winners(const window *at, const float *x, int32_t winners[STRIP]) {
    float largest[STRIP];
#pragma omp simd
    for (int64_t c = 0; c < at->width; c++) {
        largest[c] = -INFINITY;
        winners[c] = 0;
    }
    for (int64_t i = 0; i < at->down.taps; i++)
        for (int64_t j = 0; j < at->across.taps; j++) {
            const float *tap = x + tap_at(at, i, j);
            int32_t index = (int32_t)(i * at->across.taps + j);
#pragma omp simd
            for (int64_t c = 0; c < at->width; c++) {
                float next = tap[c], so_far = largest[c];
                int32_t winner = winners[c], wins = !(next <= so_far) & !isnan(so_far);
                largest[c] = wins ? next : so_far;
                winners[c] = wins ? index : winner;
            }
        }
}

// Adds what the window gives to rows `top` to `bottom` - 1 of its image.
CPU_INLINE void spread_strip(const pool_kernel *pool, const weir_launch_args *args,
                             const window *at, int64_t top, int64_t bottom) {
    const float *dy = (const float *)args->inputs[0].data + at->result;
    int32_t winners[STRIP];
    if (!pool->average)
        find_winners(at, args->inputs[1].data, winners);
    float share = 1 / divisor_of(at);
    for (int64_t i = 0, row = at->down.first; i < at->down.taps; i++, row += pool->down.dilation)
        for (int64_t j = 0; j < at->across.taps && row >= top && row < bottom; j++) {
            float *dx = (float *)args->outputs->data + tap_at(at, i, j);
            int32_t index = (int32_t)(i * at->across.taps + j);
            if (pool->average) {
#pragma omp simd
                for (int64_t c = 0; c < at->width; c++)
                    dx[c] += dy[c] * share;
            } else {
#pragma omp simd
                for (int64_t c = 0; c < at->width; c++) {
                    float given = dy[c];
                    dx[c] += winners[c] == index ? given : 0;
                }
            }
        }
}

// A window that crosses into another band is looked at for both, so no two threads share a sum.
CPU_VECTORIZED static void spread_bands(const void *context, cpu_part part) {
    const pool_kernel *pool = (const pool_kernel *)((const cpu_launch *)context)->kernel;
    const weir_launch_args *args = ((const cpu_launch *)context)->args;
    const cpu_window_axis *down = &pool->down;
    int64_t row_floats = pool->across.in * pool->channels;
    int64_t reach = (down->taps - 1) * down->dilation;
    for (int64_t item = part.begin, rows; item < part.end; item += rows) {
        int64_t image = item / down->in, top = item % down->in;
        rows = cpu_min(cpu_min(BAND, down->in - top), part.end - item);
        memset((float *)args->outputs->data + item * row_floats, 0,
               (size_t)(rows * row_floats) * sizeof(float));
        int64_t first = cpu_ceil_div(cpu_max(0, top + down->before - reach), down->stride);
        int64_t end = cpu_min(down->out, cpu_ceil_div(top + rows + down->before, down->stride));
        for (int64_t row = first; row < end; row++)
            for (int64_t column = 0; column < pool->across.out; column++)
                for (int64_t channel = 0; channel < pool->channels; channel += STRIP) {
                    window at = window_at(pool, image, row, column, channel);
                    spread_strip(pool, args, &at, top, top + rows);
                }
        cpu_chain_run_range(&pool->rest, args, item * row_floats, (item + rows) * row_floats);
    }
}

static weir_error *run(const cpu_queue *queue, cpu_kernel *kernel, const weir_launch_args *args) {
    const pool_kernel *pool = (const pool_kernel *)kernel;
    cpu_parallel(queue->threads, pool->images * (pool->gradient ? pool->down.in : pool->down.out),
                 pool->images * pool->down.in * pool->across.in * pool->channels,
                 pool->gradient ? spread_bands : pool_rows, &(cpu_launch){kernel, args});
    return NULL;
}

static bool select_pool(const cpu_device *device, weir_kernel_spec *spec,
                        weir_kernel_choice *choice) {
    (void)device, (void)choice;
    for (int32_t i = 0; i < spec->stages->input_count; i++)
        spec->inputs[i].layout = WEIR_LAYOUT_CHANNELS_LAST;
    spec->outputs->layout = WEIR_LAYOUT_CHANNELS_LAST;
    return cpu_chain_select(spec, 1);
}

static weir_error *prepare(const cpu_device *device, const weir_kernel_spec *spec,
                           cpu_kernel *kernel) {
    (void)device;
    pool_kernel *pool = (pool_kernel *)kernel;
    const weir_stage *stage = spec->stages;
    kernel->run = run;
    pool->gradient =
        cpu_stage_is(stage, "max_pool2d_grad") || cpu_stage_is(stage, "avg_pool2d_grad");
    pool->average = cpu_stage_is(stage, "avg_pool2d") || cpu_stage_is(stage, "avg_pool2d_grad");
    pool->count_pads = pool->average && weir_attrs_int(stage->attrs, "count_pads");
    const weir_meta *x = pool->gradient ? &spec->outputs->meta : &spec->inputs->meta;
    const weir_meta *y = pool->gradient ? &spec->inputs->meta : &spec->outputs->meta;
    const int64_t *taps = weir_attrs_ints(stage->attrs, "kernel");
    pool->images = x->dims[0];
    pool->channels = x->dims[1];
    pool->down = cpu_window_axis_of(stage->attrs, 0, x, y, taps[0]);
    pool->across = cpu_window_axis_of(stage->attrs, 1, x, y, taps[1]);
    return cpu_chain_prepare(&kernel->arena, spec, 1, &pool->rest);
}

const cpu_family cpu_pool = {sizeof(pool_kernel), false, select_pool, prepare};
