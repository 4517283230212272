// Runs a convolution by Winograd's method. A thread works on a chunk of tiles and a block of
// filters at a time, so that their points stay in its cache. Filters are transformed as they are
// needed, unless their points are kept; both ways give the same bits.
#include "kernels/cpu/winograd.h"

#include "kernels/cpu/gemm.h"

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

static int64_t block_width(const side *image, int64_t first) {
    return cpu_min(BLOCK, image->channels - first);
}

static worker worker_of(const cpu_launch *launch, int64_t index) {
    const winograd_kernel *kernel = (const winograd_kernel *)launch->kernel;
    worker work = {
        kernel, cpu_part_of(kernel->tiles, 1, kernel->tile_parts, index % kernel->tile_parts),
        cpu_part_of(count_blocks(kernel), 1, kernel->block_parts, index / kernel->tile_parts)};
    work.chunk = cpu_even_block(work.tiles.end - work.tiles.begin, kernel->chunk, CPU_TILE_ROWS);
    work.filters =
        (float *)cpu_workspace_at(launch->args, kernel->threads_at) + index * kernel->thread_floats;
    work.patches =
        (chunk_points){work.filters + kernel->transforms->points * FILTER_POINT,
                       kernel->patch_channels, tile_floats(kernel, kernel->patch_channels)};
    work.results = (chunk_points){work.patches.at + kernel->chunk * work.patches.tile, BLOCK,
                                  tile_floats(kernel, BLOCK)};
    return work;
}

// Sets `offset` to where the tile's image starts.
static cpu_tile tile_at(const winograd_kernel *kernel, const side *image, int64_t index,
                        int64_t channels, float *points, int64_t point_stride, int64_t *offset) {
    int64_t row = index / kernel->tiles_across;
    *offset = row / kernel->tiles_down * image->height * image->width * image->channels;
    return (cpu_tile){.top = image->top + row % kernel->tiles_down * kernel->transforms->tile,
                      .left = image->left + index % kernel->tiles_across * kernel->transforms->tile,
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
        (patches ? kernel->transforms->from_patch : kernel->transforms->from_result)(&tile,
                                                                                     data + offset);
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
        kernel->transforms->to_result(&tile, &finish,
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

// A share of the block's weights, to be fetched during one point's product.
static cpu_patch weights_to_fetch(const worker *work, const float *weights, filter_block filters,
                                  int64_t point) {
    bool turned = work->kernel->direction == CPU_INPUT_GRAD;
    cpu_filters *block = &filters.block;
    cpu_patch whole = {weights + filters.offset, turned ? block->rows : block->columns,
                       (turned ? block->columns : block->rows) * 9, block->filter_stride};
    return cpu_share_of_patch(whole, work->kernel->transforms->points, point);
}

// Adds what one point of a block of filters gives to the chunk's results. `right` is left unset.
static cpu_block product_at(const worker *work, int64_t point, int64_t row, int64_t column,
                            int64_t tiles) {
    const winograd_kernel *kernel = work->kernel;
    float *out = work->results.at + point * work->results.point;
    return (cpu_block){
        .rows = tiles,
        .columns = cpu_round_up(block_width(&kernel->results, column), kernel->matrix->lanes),
        .depth = block_width(&kernel->patches, row),
        .left = work->patches.at + point * work->patches.point + row,
        .left_tile = CPU_TILE_ROWS * work->patches.tile,
        .left_row = work->patches.tile,
        .left_step = 1,
        .cached = kernel->cached,
        .right_panel = kernel->matrix->panel,
        .right_step = BLOCK,
        .out = out,
        .out_row = work->results.tile,
        .finish.addend = row > 0 ? out : NULL};
}

// Adds what one block of filters, whose points the worker holds, gives to the chunk's results.
static void apply_filters(const worker *work, const float *weights, int64_t row, int64_t column,
                          int64_t tiles) {
    const winograd_kernel *kernel = work->kernel;
    int64_t points = kernel->transforms->points;
    bool last_row = row + BLOCK >= kernel->patches.channels;
    bool more = !last_row || column + BLOCK < work->blocks.end * BLOCK;
    for (int64_t point = 0; point < points; point++) {
        cpu_block product = product_at(work, point, row, column, tiles);
        product.right = work->filters + point * FILTER_POINT;
        if (more)
            product.ahead[0] = weights_to_fetch(
                work, weights,
                filters_at(work, last_row ? 0 : row + BLOCK, last_row ? column + BLOCK : column),
                point);
        if (point + 1 < points && !kernel->cached)
            product.ahead[1] = (cpu_patch){product.right + FILTER_POINT, 1, product.depth * BLOCK};
        kernel->matrix->multiply(&product);
    }
}

// `fresh` is false if the worker still holds the points of the only block.
static void apply_weights(const worker *work, const float *weights, int64_t column, int64_t tiles,
                          bool fresh) {
    const winograd_kernel *kernel = work->kernel;
    for (int64_t row = 0; row < kernel->patches.channels; row += BLOCK) {
        filter_block filters = filters_at(work, row, column);
        if (fresh)
            (kernel->direction == CPU_FORWARD ? kernel->transforms->from_filters
                                              : kernel->transforms->from_turned_filters)(
                &filters.block, weights + filters.offset);
        apply_filters(work, weights, row, column, tiles);
    }
}

static float *kept_at(const winograd_kernel *kernel, int64_t point, int64_t row, int64_t column) {
    return kernel->kept.at +
           (column / BLOCK * kernel->transforms->points + point) * kept_point_floats(kernel) +
           row * BLOCK;
}

static void keep_filters(const void *context, cpu_part blocks) {
    const cpu_launch *launch = context;
    const winograd_kernel *kernel = (const winograd_kernel *)launch->kernel;
    const float *weights = launch->args->inputs[1].data;
    int64_t stride = kernel->patches.channels * 9;
    for (int64_t column = blocks.begin * BLOCK; column < blocks.end * BLOCK; column += BLOCK)
        kernel->transforms->from_filters(
            &(cpu_filters){kernel->patches.channels, block_width(&kernel->results, column), stride,
                           kept_at(kernel, 0, 0, column), kept_point_floats(kernel)},
            weights + column * stride);
}

// Reads the kept points in the order in which they lie, fetching what follows.
static void apply_kept(const worker *work, int64_t column, int64_t tiles) {
    const winograd_kernel *kernel = work->kernel;
    const float *end = kept_at(kernel, 0, 0, work->blocks.end * BLOCK);
    for (int64_t point = 0; point < kernel->transforms->points; point++)
        for (int64_t row = 0; row < kernel->patches.channels; row += BLOCK) {
            cpu_block product = product_at(work, point, row, column, tiles);
            product.right = kept_at(kernel, point, row, column);
            const float *next = product.right + product.depth * BLOCK;
            product.ahead[0] = (cpu_patch){next, 1, cpu_min((int64_t)BLOCK * BLOCK, end - next)};
            kernel->matrix->multiply(&product);
        }
}

static void convolve(const cpu_launch *launch, cpu_part part, bool use_kept) {
    const weir_launch_args *args = launch->args;
    worker work = worker_of(launch, part.index);
    const winograd_kernel *kernel = work.kernel;
    bool one_block = work.blocks.end - work.blocks.begin == 1 && blocks_in(&kernel->patches) == 1;
    for (int64_t first = work.tiles.begin; first < work.tiles.end; first += work.chunk) {
        int64_t count = cpu_min(work.chunk, work.tiles.end - first);
        read_chunk(&work, &kernel->patches, args->inputs[0].data, kernel->patches.channels, first,
                   count);
        for (int64_t block = work.blocks.begin; block < work.blocks.end; block++) {
            if (use_kept)
                apply_kept(&work, block * BLOCK, count);
            else
                apply_weights(&work, args->inputs[1].data, block * BLOCK, count,
                              !one_block || first == work.tiles.begin);
            write_chunk(&work, args, block * BLOCK, first, count);
        }
    }
}

static void convolve_by_weights(const void *context, cpu_part part) {
    convolve(context, part, false);
}

static void convolve_by_kept(const void *context, cpu_part part) {
    convolve(context, part, true);
}

// Adds what a chunk gives to the gradient of one block of filters.
static void correlate(const worker *work, const cpu_filters *block, int64_t tiles, bool first) {
    const cpu_matrix_loops *loops = work->kernel->matrix;
    for (int64_t point = 0; point < work->kernel->transforms->points; point++) {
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
        kernel->transforms->to_filters(&filters.block, out + filters.offset);
    }
}

weir_error *cpu_winograd_run(const cpu_queue *queue, cpu_kernel *base,
                             const weir_launch_args *args) {
    winograd_kernel *kernel = (winograd_kernel *)base;
    int64_t parts = kernel->tile_parts * kernel->block_parts;
    bool weight_grad = kernel->direction == CPU_WEIGHT_GRAD;
    cpu_launch launch = {base, args};
    cpu_kept_state kept = cpu_kept_meet(&kernel->kept, args->inputs[1].version);
    if (kept == CPU_KEPT_STALE)
        cpu_run_parts(queue->threads, kernel->block_parts, count_blocks(kernel), keep_filters,
                      &launch);
    cpu_part_body *body = weight_grad               ? find_weight_grad
                          : kept == CPU_KEPT_UNUSED ? convolve_by_weights
                                                    : convolve_by_kept;
    cpu_run_parts(queue->threads, parts, parts, body, &launch);
    if (weight_grad)
        cpu_add_spares(queue->threads, args->outputs->data,
                       cpu_workspace_at(args, kernel->spares_at), kernel->tile_parts - 1,
                       count_weights(kernel));
    cpu_chain_run(&kernel->epilogue.rest, queue->threads, args);
    return NULL;
}
