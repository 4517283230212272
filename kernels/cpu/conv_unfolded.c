// Both gradients of a convolution of one group, as products with the image's windows laid out
// as rows. Only a chunk of the windows exists at a time, for a block of the channels, in the cache.
// A row runs through the taps and within each the channels; the weights, which lie the other way
// round, are turned a block at a time.
#include "kernels/cpu/convolution.h"
#include "kernels/cpu/families.h"
#include "kernels/cpu/gemm.h"

#define MOST_TAPS 49
// About how long a row is, and how many are in a chunk.
#define ROW ((int64_t)288)
#define CHUNK 192
// The columns of a block of turned weights.
#define WIDTH CPU_MAX_PANEL
// How many output channels' gradients a thread sums at once.
#define SUMMED 256

typedef struct {
    cpu_kernel base;
    const cpu_matrix_loops *loops;
    cpu_convolution conv;
    int64_t taps;
    int64_t block; // input channels in a row; for the input's gradient, output channels in a sum
    int64_t row;   // floats from one row to the next
    // The threads cut the pixels of y, or the rows of dx, and the channels that they write.
    int64_t positions, position_parts, channels, channel_parts;
    int64_t sizes[4]; // of a worker's spaces
    int64_t thread_floats;
    size_t threads_at, spares_at;
    cpu_chain rest;
} unfolded_kernel;

// One thread's share, and its space.
typedef struct {
    const unfolded_kernel *kernel;
    const weir_launch_args *args;
    cpu_part positions, channels;
    float *rows, *right, *turning, *sums;
} worker;

static worker worker_of(const cpu_launch *launch, int64_t index) {
    const unfolded_kernel *kernel = (const unfolded_kernel *)launch->kernel;
    int64_t parts = kernel->position_parts;
    worker work = {kernel, launch->args, cpu_part_of(kernel->positions, 1, parts, index % parts),
                   cpu_part_of(kernel->channels, WIDTH, kernel->channel_parts, index / parts)};
    work.rows =
        (float *)cpu_workspace_at(launch->args, kernel->threads_at) + index * kernel->thread_floats;
    work.right = work.rows + kernel->sizes[0];
    work.turning = work.right + kernel->sizes[1];
    work.sums = work.turning + kernel->sizes[2];
    return work;
}

// Walks through the pixels of y.
typedef struct {
    int64_t image, row, column;
} pixel;

CPU_INLINE pixel pixel_at(const cpu_convolution *conv, int64_t index) {
    int64_t rows = index / conv->across.out;
    return (pixel){rows / conv->down.out, rows % conv->down.out, index % conv->across.out};
}

CPU_INLINE void advance(const cpu_convolution *conv, pixel *at) {
    if (++at->column < conv->across.out)
        return;
    at->column = 0;
    if (++at->row < conv->down.out)
        return;
    at->row = 0;
    at->image++;
}

CPU_INLINE int64_t tap_position(const cpu_window_axis *axis, int64_t position, int64_t tap) {
    return position * axis->stride - axis->before + tap * axis->dilation;
}

// Where a tap of the pixel's window lies in x, in floats; -1 in the padding.
CPU_INLINE int64_t tap_offset(const cpu_convolution *conv, const pixel *at, int64_t i, int64_t j) {
    int64_t row = tap_position(&conv->down, at->row, i);
    int64_t column = tap_position(&conv->across, at->column, j);
    if (row < 0 || row >= conv->down.in || column < 0 || column >= conv->across.in)
        return -1;
    return ((at->image * conv->down.in + row) * conv->across.in + column) * conv->in_channels;
}

CPU_INLINE void copy_lanes(float *to, const float *from) {
    typedef float lanes __attribute__((vector_size(CPU_MAX_LANES * sizeof(float)), aligned(4)));
    *(lanes *)to = *(const lanes *)from;
}

// Runs are short, and a call to memcpy would take longer than the copy.
CPU_INLINE void copy_run(float *to, const float *from, int64_t count) {
    if (count < CPU_MAX_LANES) {
        memcpy(to, from, (size_t)count * sizeof *to);
        return;
    }
    int64_t last = count - CPU_MAX_LANES;
    for (int64_t i = 0; i < last; i += CPU_MAX_LANES)
        copy_lanes(to + i, from + i);
    copy_lanes(to + last, from + last);
}

// `x` points at the first of the channels.
CPU_VECTORIZED static void unfold(const worker *work, const float *x, int64_t channels,
                                  int64_t first, int64_t count) {
    const cpu_convolution conv = work->kernel->conv;
    int64_t down = conv.down.taps, across = conv.across.taps;
    int64_t column_step = conv.across.dilation * conv.in_channels;
    int64_t row_step = conv.down.dilation * conv.across.in * conv.in_channels;
    int64_t runs = column_step == channels ? 1 : across, run = across / runs * channels;
    pixel at = pixel_at(&conv, first);
    for (int64_t index = 0; index < count; index++, advance(&conv, &at)) {
        float *out = work->rows + index * work->kernel->row;
        int64_t corner = tap_offset(&conv, &at, 0, 0);
        if (corner >= 0 && tap_offset(&conv, &at, down - 1, across - 1) >= 0) {
            for (int64_t i = 0; i < down; i++)
                for (int64_t j = 0; j < runs; j++, out += run)
                    copy_run(out, x + corner + i * row_step + j * column_step, run);
            continue;
        }
        for (int64_t i = 0; i < down; i++)
            for (int64_t j = 0; j < across; j++, out += channels) {
                int64_t offset = tap_offset(&conv, &at, i, j);
                if (offset < 0)
                    memset(out, 0, (size_t)channels * sizeof *out);
                else
                    copy_run(out, x + offset, channels);
            }
    }
}

// Takes rows of WIDTH floats from the order [outer, inner] to [inner, outer].
CPU_VECTORIZED static void swap_rows(const float *from, int64_t from_stride, int64_t outer,
                                     int64_t inner, float *to) {
    for (int64_t i = 0; i < outer; i++)
        for (int64_t j = 0; j < inner; j++, from += from_stride)
            copy_run(to + (j * outer + i) * WIDTH, from, WIDTH);
}

// Leaves the gradient of a block of weights in the worker's sums, as [tap, input, output].
static void correlate(const worker *work, int64_t in, int64_t ins, int64_t out, int64_t outs) {
    const unfolded_kernel *kernel = work->kernel;
    const float *dy = work->args->inputs[0].data, *x = work->args->inputs[1].data;
    int64_t stride = kernel->conv.out_channels, end = work->positions.end;
    int64_t chunk = cpu_even_block(end - work->positions.begin, CHUNK, 1);
    for (int64_t first = work->positions.begin; first < end; first += chunk) {
        int64_t count = cpu_min(chunk, end - first);
        unfold(work, x + in, ins, first, count);
        kernel->loops->pack_panels((cpu_patch){dy + first * stride + out, count, outs, stride},
                                   work->right);
        cpu_block block = {.rows = ins * kernel->taps,
                           .columns = cpu_round_up(outs, kernel->loops->lanes),
                           .depth = count,
                           .left = work->rows,
                           .left_tile = CPU_TILE_ROWS,
                           .left_row = 1,
                           .left_step = kernel->row,
                           .cached = true,
                           .right = work->right,
                           .right_panel = count * kernel->loops->panel,
                           .right_step = kernel->loops->panel,
                           .out = work->sums,
                           .out_row = cpu_round_up(outs, WIDTH),
                           .finish.addend = first > work->positions.begin ? work->sums : NULL};
        if (first + count < end)
            block.ahead[0] = (cpu_patch){dy + (first + count) * stride + out,
                                         cpu_min(chunk, end - first - count), outs, stride};
        kernel->loops->multiply(&block);
    }
}

static int64_t count_weights(const unfolded_kernel *kernel) {
    return kernel->conv.out_channels * kernel->conv.in_channels * kernel->taps;
}

static void find_weight_grad(const void *context, cpu_part part) {
    worker work = worker_of(context, part.index);
    const unfolded_kernel *kernel = work.kernel;
    int64_t stride = kernel->conv.in_channels * kernel->taps;
    float *result =
        cpu_share_of_sum(work.args, kernel->spares_at, work.positions.index, count_weights(kernel));
    for (int64_t out = work.channels.begin; out < work.channels.end; out += SUMMED)
        for (int64_t in = 0; in < kernel->conv.in_channels; in += kernel->block) {
            int64_t outs = cpu_min(SUMMED, work.channels.end - out);
            int64_t ins = cpu_min(kernel->block, kernel->conv.in_channels - in);
            correlate(&work, in, ins, out, outs);
            for (int64_t done = 0; done < outs; done += WIDTH) {
                swap_rows(work.sums + done, cpu_round_up(outs, WIDTH), kernel->taps, ins,
                          work.turning);
                kernel->loops->transpose((cpu_patch){work.turning, ins * kernel->taps,
                                                     cpu_min(WIDTH, outs - done), WIDTH},
                                         result + (out + done) * stride + in * kernel->taps,
                                         stride);
            }
        }
}

// To [tap, output, input] in the worker's right operand.
static void split_taps(const worker *work, cpu_patch weights) {
    const unfolded_kernel *kernel = work->kernel;
    int64_t taps = kernel->taps, ins = weights.width / taps;
    if (ins < WIDTH)
        memset(work->right, 0, (size_t)kernel->sizes[1] * sizeof(float));
    for (int64_t out = 0; out < weights.rows; out += CPU_MAX_LANES) {
        int64_t outs = cpu_min(CPU_MAX_LANES, weights.rows - out);
        kernel->loops->transpose(
            (cpu_patch){weights.at + out * weights.stride, outs, weights.width, weights.stride},
            work->turning, CPU_MAX_LANES);
        for (int64_t tap = 0; tap < taps; tap++)
            kernel->loops->transpose(
                (cpu_patch){work->turning + tap * CPU_MAX_LANES, ins, outs, taps * CPU_MAX_LANES},
                work->right + (tap * weights.rows + out) * WIDTH, WIDTH);
    }
}

// The first pixel of y whose tap `i` lies in or after a row of x, counted over all images. Those
// whose tap lies in the padding go with their own image.
static int64_t first_reaching(const cpu_convolution *conv, int64_t row, int64_t i) {
    int64_t own = row % conv->down.in;
    int64_t gap = own == 0 ? 0 : cpu_max(0, own - tap_position(&conv->down, 0, i));
    int64_t within = cpu_min(conv->down.out, cpu_ceil_div(gap, conv->down.stride));
    return (row / conv->down.in * conv->down.out + within) * conv->across.out;
}

// Adds the worker's rows to what one tap of their windows meets. `dx` points at the first channel.
CPU_VECTORIZED static void fold(const worker *work, int64_t first, int64_t count, int64_t tap,
                                float *dx, int64_t channels) {
    const cpu_convolution conv = work->kernel->conv;
    int64_t i = tap / conv.across.taps, j = tap % conv.across.taps;
    pixel at = pixel_at(&conv, first);
    for (int64_t index = 0; index < count; index++, advance(&conv, &at)) {
        int64_t offset = tap_offset(&conv, &at, i, j);
        const float *row = work->rows + index * WIDTH;
        if (offset >= 0)
#pragma omp simd
            for (int64_t c = 0; c < channels; c++)
                dx[offset + c] += row[c];
    }
}

// Adds what a block of weights gives to rows `top` to `bottom` - 1 of dx.
static void spread_band(const worker *work, int64_t top, int64_t bottom, int64_t in, int64_t ins,
                        int64_t out, int64_t outs, cpu_patch next) {
    const unfolded_kernel *kernel = work->kernel;
    const cpu_convolution *conv = &kernel->conv;
    const float *dy = (const float *)work->args->inputs[0].data + out;
    for (int64_t tap = 0; tap < kernel->taps; tap++) {
        int64_t i = tap / conv->across.taps, end = first_reaching(conv, bottom, i);
        for (int64_t first = first_reaching(conv, top, i); first < end; first += CHUNK) {
            cpu_block block = {.rows = cpu_min(CHUNK, end - first),
                               .columns = cpu_round_up(ins, kernel->loops->lanes),
                               .depth = outs,
                               .left = dy + first * conv->out_channels,
                               .left_tile = CPU_TILE_ROWS * conv->out_channels,
                               .left_row = conv->out_channels,
                               .left_step = 1,
                               .cached = tap > 0,
                               .right = work->right + tap * outs * WIDTH,
                               .right_panel = kernel->loops->panel,
                               .right_step = WIDTH,
                               .out = work->rows,
                               .out_row = WIDTH,
                               .ahead = {cpu_share_of_patch(next, kernel->taps, tap)}};
            kernel->loops->multiply(&block);
            fold(work, first, block.rows, tap, (float *)work->args->outputs->data + in, ins);
        }
    }
}

// Past the last output channel, it is the first block of the next input channels.
static cpu_patch weights_at(const worker *work, int64_t out, int64_t in) {
    const unfolded_kernel *kernel = work->kernel;
    if (out >= kernel->conv.out_channels) {
        out = 0;
        in += WIDTH;
    }
    if (in >= work->channels.end)
        return (cpu_patch){0};
    int64_t stride = kernel->conv.in_channels * kernel->taps;
    return (cpu_patch){(const float *)work->args->inputs[1].data + out * stride + in * kernel->taps,
                       cpu_min(kernel->block, kernel->conv.out_channels - out),
                       cpu_min(WIDTH, work->channels.end - in) * kernel->taps, stride};
}

// A thread owns some rows and channels of dx, so no two add to the same element.
static void find_input_grad(const void *context, cpu_part part) {
    worker work = worker_of(context, part.index);
    const cpu_convolution *conv = &work.kernel->conv;
    int64_t band = cpu_max(1, CHUNK / conv->across.out) * conv->down.stride;
    int64_t end = work.positions.end, block = work.kernel->block;
    for (int64_t in = work.channels.begin; in < work.channels.end; in += WIDTH) {
        int64_t ins = cpu_min(WIDTH, work.channels.end - in);
        float *dx = (float *)work.args->outputs->data + in;
        for (int64_t out = 0; out < conv->out_channels; out += block) {
            cpu_patch weights = weights_at(&work, out, in);
            split_taps(&work, weights);
            for (int64_t top = work.positions.begin; top < end; top += band) {
                int64_t bottom = cpu_min(top + band, end);
                for (int64_t i = top * conv->across.in; out == 0 && i < bottom * conv->across.in;
                     i++)
                    memset(dx + i * conv->in_channels, 0, (size_t)ins * sizeof *dx);
                spread_band(&work, top, bottom, in, ins, out, weights.rows,
                            bottom == end ? weights_at(&work, out + block, in) : (cpu_patch){0});
            }
        }
    }
}

static weir_error *run(const cpu_queue *queue, cpu_kernel *base, const weir_launch_args *args) {
    const unfolded_kernel *kernel = (const unfolded_kernel *)base;
    int64_t parts = kernel->position_parts * kernel->channel_parts;
    bool weight_grad = kernel->conv.direction == CPU_WEIGHT_GRAD;
    cpu_run_parts(queue->threads, parts, parts, weight_grad ? find_weight_grad : find_input_grad,
                  &(cpu_launch){base, args});
    if (weight_grad)
        cpu_add_spares(queue->threads, args->outputs->data,
                       cpu_workspace_at(args, kernel->spares_at), kernel->position_parts - 1,
                       count_weights(kernel));
    cpu_chain_run(&kernel->rest, queue->threads, args);
    return NULL;
}

// Vectors run along the channels that are written, so there must be enough of those.
static bool select_unfolded(const cpu_device *device, weir_kernel_spec *spec,
                            weir_kernel_choice *choice) {
    (void)device;
    cpu_convolution conv = cpu_convolution_of(spec);
    int64_t written = conv.direction == CPU_INPUT_GRAD ? conv.in_channels : conv.out_channels;
    return conv.direction != CPU_FORWARD && conv.groups == 1 &&
           conv.down.taps * conv.across.taps <= MOST_TAPS && written >= CPU_MAX_PANEL / 2 &&
           cpu_convolution_select(spec, 0, choice);
}

// Threads that share out the channels each unfold the same windows, and those that share out the
// positions each turn the same weights. Either costs as much as some 16 multiplications a float.
static double cost_of(const void *context, int64_t position_parts, int64_t channel_parts) {
    const unfolded_kernel *kernel = context;
    const cpu_convolution *conv = &kernel->conv;
    double pixels = (double)(conv->images * conv->down.out * conv->across.out) /
                    (double)kernel->positions *
                    (double)cpu_ceil_div(kernel->positions, position_parts);
    double channels = (double)cpu_largest_part(kernel->channels, WIDTH, channel_parts);
    return pixels * channels + 16 * (pixels + 2 * channels);
}

static void measure_spaces(unfolded_kernel *kernel) {
    const cpu_convolution *conv = &kernel->conv;
    int64_t taps = kernel->taps, *sizes = kernel->sizes;
    if (conv->direction == CPU_INPUT_GRAD) {
        kernel->block = cpu_even_block(conv->out_channels, 4 * ROW / taps, CPU_MAX_LANES);
        sizes[0] = (int64_t)CHUNK * WIDTH;
        sizes[1] = taps * kernel->block * WIDTH;
        sizes[2] = taps * WIDTH * CPU_MAX_LANES;
    } else {
        kernel->block = cpu_min(conv->in_channels,
                                cpu_even_block(conv->in_channels, ROW / taps, CPU_MAX_LANES));
        // An odd number of cache lines, so that rows fall in all of a cache's sets.
        kernel->row = (cpu_ceil_div(kernel->block * taps, CPU_MAX_LANES) | 1) * CPU_MAX_LANES;
        sizes[0] = CHUNK * kernel->row;
        sizes[1] = (int64_t)CHUNK * SUMMED;
        sizes[2] = kernel->row * WIDTH;
        sizes[3] = kernel->row * SUMMED;
    }
    kernel->thread_floats = sizes[0] + sizes[1] + sizes[2] + sizes[3];
}

static weir_error *prepare(const cpu_device *device, const weir_kernel_spec *spec,
                           cpu_kernel *base) {
    unfolded_kernel *kernel = (unfolded_kernel *)base;
    cpu_convolution conv = kernel->conv = cpu_convolution_of(spec);
    bool backward = conv.direction == CPU_INPUT_GRAD;
    base->run = run;
    kernel->loops = device->simd.matrix;
    kernel->taps = conv.down.taps * conv.across.taps;
    kernel->positions = conv.images * (backward ? conv.down.in : conv.down.out * conv.across.out);
    kernel->channels = backward ? conv.in_channels : conv.out_channels;
    cpu_grid grid = cpu_cheapest_grid(device->threads, kernel->positions,
                                      cpu_ceil_div(kernel->channels, WIDTH), cost_of, kernel);
    kernel->position_parts = grid.down;
    kernel->channel_parts = grid.across;
    measure_spaces(kernel);
    kernel->threads_at = cpu_reserve(
        base, (size_t)(grid.down * grid.across * kernel->thread_floats) * sizeof(float));
    if (conv.direction == CPU_WEIGHT_GRAD)
        kernel->spares_at =
            cpu_reserve(base, (size_t)((grid.down - 1) * count_weights(kernel)) * sizeof(float));
    return cpu_chain_prepare(&base->arena, spec, 1, &kernel->rest);
}

const cpu_family cpu_unfolded_convolution = {sizeof(unfolded_kernel), false, select_unfolded,
                                             prepare};
