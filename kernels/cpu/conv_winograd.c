// 3x3 convolutions with a stride of 1, and both their gradients, by Winograd's F(4x4, 3x3): 36
// products of matrices take the place of 144. A thread works on a chunk of tiles and a block of
// filters at a time, so that their points stay in its cache. Filters are transformed as they are
// needed, since their points are four times their size and slower to read than to work out.
#include "kernels/cpu/convolution.h"
#include "kernels/cpu/families.h"
#include "kernels/cpu/gemm.h"

#define POINTS CPU_WINOGRAD_POINTS
// A block of filters is at most this many channels each way.
#define BLOCK CPU_MAX_PANEL
// Added to strides, so that they do not map everything to the same sets of a cache.
#define SKEW 16
#define FILTER_POINT (BLOCK * BLOCK + SKEW)
// With fewer channels on either side, or fewer tiles, the transforms cost more than is saved.
#define FEWEST_CHANNELS 32
#define FEWEST_TILES 8
// What it costs to transform a tile or a filter, for each channel, in multiplications.
#define TRANSFORM_COST 300

// One of the two images.
typedef struct {
    int64_t height, width, channels;
    int64_t top, left; // where the first tile starts
} side;

typedef struct {
    cpu_kernel base;
    cpu_simd simd;
    cpu_direction direction;
    side patches, results; // x and y, but dy and dx for the input's gradient
    int64_t tiles, tiles_down, tiles_across;
    int64_t tile_parts, block_parts; // the threads cut the tiles, and the blocks of filters
    int64_t chunk;                   // tiles
    int64_t patch_channels;          // of a chunk's points, padded
    int64_t thread_floats;
    bool cached; // a chunk's points and a block's are, so nothing is gained by fetching them
    size_t threads_at, spares_at;
    cpu_epilogue epilogue;
} winograd_kernel;

// The points of a chunk's tiles: [tile, point, channel].
typedef struct {
    float *at;
    int64_t point, tile; // strides
} chunk_points;

// One thread's share, and its space.
typedef struct {
    const winograd_kernel *kernel;
    cpu_part tiles, blocks;
    int64_t chunk;
    chunk_points patches, results;
    float *filters;
} worker;

static int64_t tile_floats(int64_t channels) {
    return POINTS * channels + SKEW;
}

static int64_t blocks_in(const side *image) {
    return cpu_ceil_div(image->channels, BLOCK);
}

static int64_t block_width(const side *image, int64_t first) {
    return cpu_min(BLOCK, image->channels - first);
}

// A weight gradient's threads share out single blocks, and the others whole columns of them.
static int64_t count_blocks(const winograd_kernel *kernel) {
    return blocks_in(&kernel->results) *
           (kernel->direction == CPU_WEIGHT_GRAD ? blocks_in(&kernel->patches) : 1);
}

static worker worker_of(const cpu_launch *launch, int64_t index) {
    const winograd_kernel *kernel = (const winograd_kernel *)launch->kernel;
    worker work = {
        kernel, cpu_part_of(kernel->tiles, 1, kernel->tile_parts, index % kernel->tile_parts),
        cpu_part_of(count_blocks(kernel), 1, kernel->block_parts, index / kernel->tile_parts)};
    work.chunk = cpu_even_block(work.tiles.end - work.tiles.begin, kernel->chunk, CPU_TILE_ROWS);
    work.filters =
        (float *)cpu_workspace_at(launch->args, kernel->threads_at) + index * kernel->thread_floats;
    work.patches = (chunk_points){work.filters + (int64_t)POINTS * FILTER_POINT,
                                  kernel->patch_channels, tile_floats(kernel->patch_channels)};
    work.results = (chunk_points){work.patches.at + kernel->chunk * work.patches.tile, BLOCK,
                                  tile_floats(BLOCK)};
    return work;
}

// Sets `offset` to where the tile's image starts.
static cpu_tile tile_at(const winograd_kernel *kernel, const side *image, int64_t index,
                        int64_t channels, float *points, int64_t point_stride, int64_t *offset) {
    int64_t row = index / kernel->tiles_across;
    *offset = row / kernel->tiles_down * image->height * image->width * image->channels;
    return (cpu_tile){.top = image->top + row % kernel->tiles_down * CPU_WINOGRAD_TILE,
                      .left = image->left + index % kernel->tiles_across * CPU_WINOGRAD_TILE,
                      .height = image->height,
                      .width = image->width,
                      .pixel_stride = image->channels,
                      .channels = channels,
                      .points = points,
                      .point_stride = point_stride};
}

// `data` points at the first of the channels.
static void read_chunk(const worker *work, const side *image, const float *data, int64_t channels,
                       int64_t first, int64_t count) {
    const winograd_kernel *kernel = work->kernel;
    bool patches = image == &kernel->patches;
    const chunk_points *points = patches ? &work->patches : &work->results;
    for (int64_t i = 0, offset; i < count; i++) {
        cpu_tile tile = tile_at(kernel, image, first + i, channels, points->at + i * points->tile,
                                points->point, &offset);
        (patches ? kernel->simd.winograd->from_patch
                 : kernel->simd.winograd->from_result)(&tile, data + offset);
    }
}

static void write_chunk(const worker *work, const weir_launch_args *args, int64_t column,
                        int64_t first, int64_t count) {
    const winograd_kernel *kernel = work->kernel;
    cpu_finish whole = cpu_epilogue_finish(&kernel->epilogue, args);
    for (int64_t i = 0, offset; i < count; i++) {
        cpu_tile tile =
            tile_at(kernel, &kernel->results, first + i, block_width(&kernel->results, column),
                    work->results.at + i * work->results.tile, work->results.point, &offset);
        cpu_finish finish = cpu_finish_at(whole, offset + column, column);
        kernel->simd.winograd->to_result(&tile, &finish,
                                         (float *)args->outputs->data + offset + column);
    }
}

// The block of filters from channel `row` of the patches to channel `column` of the results.
typedef struct {
    cpu_filters block;
    int64_t offset; // in the weights
} filter_block;

static filter_block filters_at(const worker *work, int64_t row, int64_t column) {
    const side *patches = &work->kernel->patches, *results = &work->kernel->results;
    bool turned = work->kernel->direction == CPU_INPUT_GRAD;
    int64_t stride = (turned ? results : patches)->channels * 9;
    return (filter_block){{block_width(patches, row), block_width(results, column), stride,
                           work->filters, FILTER_POINT},
                          turned ? row * stride + column * 9 : column * stride + row * 9};
}

// A 36th of the block's weights, to be fetched during one point's product.
static cpu_patch weights_to_fetch(const worker *work, const float *weights, filter_block filters,
                                  int64_t point) {
    bool turned = work->kernel->direction == CPU_INPUT_GRAD;
    cpu_filters *block = &filters.block;
    cpu_patch whole = {weights + filters.offset, turned ? block->rows : block->columns,
                       (turned ? block->columns : block->rows) * 9, block->filter_stride};
    return cpu_share_of_patch(whole, POINTS, point);
}

// Adds what one block of filters gives to the chunk's results.
static void apply_filters(const worker *work, const float *weights, int64_t row, int64_t column,
                          int64_t tiles) {
    const winograd_kernel *kernel = work->kernel;
    bool last_row = row + BLOCK >= kernel->patches.channels;
    bool more = !last_row || column + BLOCK < work->blocks.end * BLOCK;
    for (int64_t point = 0; point < POINTS; point++) {
        cpu_block product = {.rows = tiles,
                             .columns = cpu_round_up(block_width(&kernel->results, column),
                                                     kernel->simd.matrix->lanes),
                             .depth = block_width(&kernel->patches, row),
                             .left = work->patches.at + point * work->patches.point + row,
                             .left_tile = CPU_TILE_ROWS * work->patches.tile,
                             .left_row = work->patches.tile,
                             .left_step = 1,
                             .cached = kernel->cached,
                             .right = work->filters + point * FILTER_POINT,
                             .right_panel = kernel->simd.matrix->panel,
                             .right_step = BLOCK,
                             .out = work->results.at + point * work->results.point,
                             .out_row = work->results.tile};
        product.finish.addend = row > 0 ? product.out : NULL;
        if (more)
            product.ahead[0] = weights_to_fetch(
                work, weights,
                filters_at(work, last_row ? 0 : row + BLOCK, last_row ? column + BLOCK : column),
                point);
        if (point + 1 < POINTS && !kernel->cached)
            product.ahead[1] = (cpu_patch){product.right + FILTER_POINT, 1, product.depth * BLOCK};
        kernel->simd.matrix->multiply(&product);
    }
}

static void convolve(const void *context, cpu_part part) {
    const weir_launch_args *args = ((const cpu_launch *)context)->args;
    worker work = worker_of(context, part.index);
    const winograd_kernel *kernel = work.kernel;
    const float *weights = args->inputs[1].data;
    bool one_block = work.blocks.end - work.blocks.begin == 1 && blocks_in(&kernel->patches) == 1;
    for (int64_t first = work.tiles.begin; first < work.tiles.end; first += work.chunk) {
        int64_t count = cpu_min(work.chunk, work.tiles.end - first);
        read_chunk(&work, &kernel->patches, args->inputs[0].data, kernel->patches.channels, first,
                   count);
        for (int64_t block = work.blocks.begin; block < work.blocks.end; block++) {
            for (int64_t row = 0; row < kernel->patches.channels; row += BLOCK) {
                filter_block filters = filters_at(&work, row, block * BLOCK);
                if (!one_block || first == work.tiles.begin)
                    (kernel->direction == CPU_FORWARD ? kernel->simd.winograd->from_filters
                                                      : kernel->simd.winograd->from_turned_filters)(
                        &filters.block, weights + filters.offset);
                apply_filters(&work, weights, row, block * BLOCK, count);
            }
            write_chunk(&work, args, block * BLOCK, first, count);
        }
    }
}

// Adds what a chunk gives to the gradient of one block of filters.
static void correlate(const worker *work, const cpu_filters *block, int64_t tiles, bool first) {
    const cpu_matrix_loops *loops = work->kernel->simd.matrix;
    for (int64_t point = 0; point < POINTS; point++) {
        cpu_block product = {.rows = block->rows,
                             .columns = cpu_round_up(block->columns, loops->lanes),
                             .depth = tiles,
                             .left = work->patches.at + point * work->patches.point,
                             .left_tile = CPU_TILE_ROWS,
                             .left_row = 1,
                             .left_step = work->patches.tile,
                             .cached = true,
                             .right = work->results.at + point * work->results.point,
                             .right_panel = loops->panel,
                             .right_step = work->results.tile,
                             .out = work->filters + point * FILTER_POINT,
                             .out_row = BLOCK};
        product.finish.addend = first ? NULL : product.out;
        loops->multiply(&product);
    }
}

static int64_t count_weights(const winograd_kernel *kernel) {
    return kernel->patches.channels * kernel->results.channels * 9;
}

static void find_weight_grad(const void *context, cpu_part part) {
    const weir_launch_args *args = ((const cpu_launch *)context)->args;
    worker work = worker_of(context, part.index);
    const winograd_kernel *kernel = work.kernel;
    const float *dy = args->inputs[0].data, *x = args->inputs[1].data;
    float *out = cpu_share_of_sum(args, kernel->spares_at, work.tiles.index, count_weights(kernel));
    bool one_chunk = work.tiles.end - work.tiles.begin <= work.chunk;
    for (int64_t block = work.blocks.begin; block < work.blocks.end; block++) {
        int64_t row = block % blocks_in(&kernel->patches) * BLOCK;
        int64_t column = block / blocks_in(&kernel->patches) * BLOCK;
        filter_block filters = filters_at(&work, row, column);
        for (int64_t first = work.tiles.begin; first < work.tiles.end; first += work.chunk) {
            int64_t count = cpu_min(work.chunk, work.tiles.end - first);
            read_chunk(&work, &kernel->patches, x + row, filters.block.rows, first, count);
            if (!one_chunk || row == 0 || block == work.blocks.begin)
                read_chunk(&work, &kernel->results, dy + column, filters.block.columns, first,
                           count);
            correlate(&work, &filters.block, count, first == work.tiles.begin);
        }
        kernel->simd.winograd->to_filters(&filters.block, out + filters.offset);
    }
}

static weir_error *run(const cpu_queue *queue, cpu_kernel *base, const weir_launch_args *args) {
    const winograd_kernel *kernel = (const winograd_kernel *)base;
    int64_t parts = kernel->tile_parts * kernel->block_parts;
    bool weight_grad = kernel->direction == CPU_WEIGHT_GRAD;
    cpu_run_parts(queue->threads, parts, parts, weight_grad ? find_weight_grad : convolve,
                  &(cpu_launch){base, args});
    if (weight_grad)
        cpu_add_spares(queue->threads, args->outputs->data,
                       cpu_workspace_at(args, kernel->spares_at), kernel->tile_parts - 1,
                       count_weights(kernel));
    cpu_chain_run(&kernel->epilogue.rest, queue->threads, args);
    return NULL;
}

static unsigned abilities_of(const cpu_convolution *conv) {
    return conv->direction == CPU_WEIGHT_GRAD ? 0 : CPU_FINISHES_ALL;
}

static bool suits(const cpu_window_axis *axis) {
    return axis->taps == 3 && axis->stride == 1 && axis->dilation == 1 &&
           axis->out >= CPU_WINOGRAD_TILE;
}

static bool select_winograd(const cpu_device *device, weir_kernel_spec *spec,
                            weir_kernel_choice *choice) {
    (void)device;
    cpu_convolution conv = cpu_convolution_of(spec);
    int64_t tiles = conv.images * cpu_ceil_div(conv.down.out, CPU_WINOGRAD_TILE) *
                    cpu_ceil_div(conv.across.out, CPU_WINOGRAD_TILE);
    return conv.groups == 1 && tiles >= FEWEST_TILES && suits(&conv.down) && suits(&conv.across) &&
           cpu_min(conv.in_channels, conv.out_channels) >= FEWEST_CHANNELS &&
           cpu_convolution_select(spec, abilities_of(&conv), choice);
}

// Of the slowest thread, for one of its blocks' channels. Threads that share out the blocks each
// transform the same patches, and those that share out the tiles the same filters.
static double cost_of(const void *context, int64_t tile_parts, int64_t block_parts) {
    const winograd_kernel *kernel = context;
    int64_t tiles = cpu_ceil_div(kernel->tiles, tile_parts);
    int64_t columns = cpu_ceil_div(count_blocks(kernel), block_parts) * BLOCK;
    bool weight_grad = kernel->direction == CPU_WEIGHT_GRAD;
    int64_t transforms = weight_grad ? columns * (tile_parts > 1 ? 2 : 1)
                                     : tiles + columns * cpu_ceil_div(tiles, kernel->chunk);
    return (double)tiles * (double)columns * POINTS + (double)transforms * TRANSFORM_COST;
}

// The larger a chunk, the less often the filters are transformed. One block of them is just once.
static int64_t choose_chunk(const winograd_kernel *kernel) {
    bool one_block = blocks_in(&kernel->patches) == 1 && blocks_in(&kernel->results) == 1;
    return kernel->direction == CPU_WEIGHT_GRAD ? 48 : one_block ? 18 : 96;
}

static weir_error *prepare(const cpu_device *device, const weir_kernel_spec *spec,
                           cpu_kernel *base) {
    winograd_kernel *kernel = (winograd_kernel *)base;
    cpu_convolution conv = cpu_convolution_of(spec);
    base->run = run;
    kernel->simd = device->simd;
    kernel->direction = conv.direction;
    side x = {conv.down.in, conv.across.in, conv.in_channels};
    side y = {conv.down.out, conv.across.out, conv.out_channels};
    bool turned = conv.direction == CPU_INPUT_GRAD;
    kernel->patches = turned ? y : x;
    kernel->results = turned ? x : y;
    kernel->patches.top = turned ? conv.down.before - 2 : -conv.down.before;
    kernel->patches.left = turned ? conv.across.before - 2 : -conv.across.before;
    kernel->tiles_down = cpu_ceil_div(kernel->results.height, CPU_WINOGRAD_TILE);
    kernel->tiles_across = cpu_ceil_div(kernel->results.width, CPU_WINOGRAD_TILE);
    kernel->tiles = conv.images * kernel->tiles_down * kernel->tiles_across;
    kernel->chunk = cpu_min(choose_chunk(kernel), cpu_round_up(kernel->tiles, CPU_TILE_ROWS));
    cpu_grid grid =
        cpu_cheapest_grid(device->threads, kernel->tiles, count_blocks(kernel), cost_of, kernel);
    kernel->tile_parts = grid.down;
    kernel->block_parts = grid.across;

    bool weight_grad = conv.direction == CPU_WEIGHT_GRAD;
    kernel->patch_channels =
        weight_grad ? BLOCK : cpu_round_up(kernel->patches.channels, CPU_MAX_LANES);
    kernel->thread_floats =
        (int64_t)POINTS * FILTER_POINT +
        kernel->chunk * (tile_floats(kernel->patch_channels) + tile_floats(BLOCK));
    kernel->cached = kernel->thread_floats <= device->cache_floats * 5 / 4;
    int64_t parts = kernel->tile_parts * kernel->block_parts;
    kernel->threads_at = cpu_reserve(base, (size_t)(parts * kernel->thread_floats) * sizeof(float));
    if (weight_grad)
        kernel->spares_at = cpu_reserve(
            base, (size_t)((kernel->tile_parts - 1) * count_weights(kernel)) * sizeof(float));
    return cpu_epilogue_prepare(&base->arena, spec, abilities_of(&conv), &kernel->epilogue);
}

const cpu_family cpu_winograd_convolution = {sizeof(winograd_kernel), false, select_winograd,
                                             prepare};
