// 3x3 convolutions with a stride of 1, and both their gradients, by Winograd's method. For 4x4
// results, 36 products of matrices take the place of 144, and for 2x2 results 16 that of 36. The
// second is quicker where there are so few pixels that transforming the filters is most of the
// work.
#include <stdlib.h>

#include "kernels/cpu/families.h"
#include "kernels/cpu/winograd.h"

// With fewer channels on either side, or fewer pixels, the transforms cost more than is saved.
#define FEWEST_CHANNELS 32
#define FEWEST_PIXELS 36
// Threads are weighed by this cost of a transform, for each channel and point, in multiplications.
#define TRANSFORM_COST 8
// A filter's transform, with its trip through the cache, takes as long as using it on this many
// tiles.
#define FILTER_COST 16
// The points of large tiles are four times the filters' size. They are kept only if they are few,
// and if each is used often enough to hide its reading.
#define MOST_WEIGHTS_TO_KEEP ((int64_t)9 * 128 * 128)
#define FEWEST_TILES_TO_KEEP 32

static unsigned abilities_of(const cpu_convolution *conv) {
    return conv->direction == CPU_WEIGHT_GRAD ? 0 : CPU_FINISHES_ALL;
}

static bool suits(const cpu_window_axis *axis) {
    return axis->taps == 3 && axis->stride == 1 && axis->dilation == 1 && axis->out >= 4;
}

static bool select_winograd(const cpu_device *device, weir_kernel_spec *spec,
                            weir_kernel_choice *choice) {
    (void)device;
    cpu_convolution conv = cpu_convolution_of(spec);
    return conv.groups == 1 && conv.images * conv.down.out * conv.across.out >= FEWEST_PIXELS &&
           suits(&conv.down) && suits(&conv.across) &&
           cpu_min(conv.in_channels, conv.out_channels) >= FEWEST_CHANNELS &&
           cpu_convolution_select(spec, abilities_of(&conv), choice);
}

static void cut_into_tiles(winograd_kernel *kernel, int64_t images,
                           const cpu_winograd_loops *transforms) {
    kernel->transforms = transforms;
    kernel->tiles_down = cpu_ceil_div(kernel->results.height, transforms->tile);
    kernel->tiles_across = cpu_ceil_div(kernel->results.width, transforms->tile);
    kernel->tiles = images * kernel->tiles_down * kernel->tiles_across;
}

// For one filter, in multiplications.
static int64_t cost_of_filter(const winograd_kernel *kernel) {
    return kernel->transforms->points * (kernel->tiles + FILTER_COST);
}

static void choose_tiles(const cpu_device *device, int64_t images, winograd_kernel *kernel) {
    cut_into_tiles(kernel, images, device->simd.winograd_2);
    int64_t with_small_tiles = cost_of_filter(kernel);
    cut_into_tiles(kernel, images, device->simd.winograd_4);
    if (with_small_tiles < cost_of_filter(kernel))
        cut_into_tiles(kernel, images, device->simd.winograd_2);
}

// Of the slowest thread, for one of its blocks' channels and a point. Threads that share out the
// blocks each transform the same patches, and those that share out the tiles the same filters.
static double cost_of(const void *context, int64_t tile_parts, int64_t block_parts) {
    const winograd_kernel *kernel = context;
    int64_t tiles = cpu_ceil_div(kernel->tiles, tile_parts);
    int64_t columns = cpu_ceil_div(count_blocks(kernel), block_parts) * BLOCK;
    bool weight_grad = kernel->direction == CPU_WEIGHT_GRAD;
    int64_t transforms = weight_grad ? columns * (tile_parts > 1 ? 2 : 1)
                                     : tiles + columns * cpu_ceil_div(tiles, kernel->chunk);
    return (double)tiles * (double)columns + (double)transforms * TRANSFORM_COST;
}

// The larger a chunk, the less often the filters are transformed. One block of them is just once.
static int64_t choose_chunk(const winograd_kernel *kernel) {
    bool one_block = blocks_in(&kernel->patches) == 1 && blocks_in(&kernel->results) == 1;
    return kernel->direction == CPU_WEIGHT_GRAD ? 48 : one_block ? 18 : 96;
}

static bool is_worth_keeping(const winograd_kernel *kernel) {
    return kernel->direction == CPU_FORWARD &&
           (kernel->transforms->tile == 2 || (kernel->tiles >= FEWEST_TILES_TO_KEEP &&
                                              count_weights(kernel) <= MOST_WEIGHTS_TO_KEEP));
}

static void release(cpu_kernel *base) {
    free(((winograd_kernel *)base)->kept.at);
}

static weir_error *prepare(const cpu_device *device, const weir_kernel_spec *spec,
                           cpu_kernel *base) {
    winograd_kernel *kernel = (winograd_kernel *)base;
    cpu_convolution conv = cpu_convolution_of(spec);
    base->run = cpu_winograd_run;
    base->release = release;
    kernel->matrix = device->simd.matrix;
    kernel->direction = conv.direction;
    side x = {conv.down.in, conv.across.in, conv.in_channels};
    side y = {conv.down.out, conv.across.out, conv.out_channels};
    bool turned = conv.direction == CPU_INPUT_GRAD;
    kernel->patches = turned ? y : x;
    kernel->results = turned ? x : y;
    kernel->patches.top = turned ? conv.down.before - 2 : -conv.down.before;
    kernel->patches.left = turned ? conv.across.before - 2 : -conv.across.before;
    choose_tiles(device, conv.images, kernel);
    kernel->chunk = cpu_min(choose_chunk(kernel), cpu_round_up(kernel->tiles, CPU_TILE_ROWS));
    cpu_grid grid =
        cpu_cheapest_grid(device->threads, kernel->tiles, count_blocks(kernel), cost_of, kernel);
    kernel->tile_parts = grid.down;
    kernel->block_parts = grid.across;

    bool weight_grad = conv.direction == CPU_WEIGHT_GRAD;
    kernel->patch_channels =
        weight_grad ? BLOCK : cpu_round_up(kernel->patches.channels, CPU_MAX_LANES);
    kernel->thread_floats =
        kernel->transforms->points * FILTER_POINT +
        kernel->chunk * (tile_floats(kernel, kernel->patch_channels) + tile_floats(kernel, BLOCK));
    kernel->cached = kernel->thread_floats <= device->cache_floats * 5 / 4;
    int64_t parts = kernel->tile_parts * kernel->block_parts;
    kernel->threads_at = cpu_reserve(base, (size_t)(parts * kernel->thread_floats) * sizeof(float));
    if (weight_grad)
        kernel->spares_at = cpu_reserve(
            base, (size_t)((kernel->tile_parts - 1) * count_weights(kernel)) * sizeof(float));
    int64_t kept_floats =
        count_blocks(kernel) * kernel->transforms->points * kept_point_floats(kernel);
    if (spec->inputs[1].variable && is_worth_keeping(kernel))
        WEIR_NEED(kernel->kept.at = cpu_allocate((size_t)kept_floats * sizeof(float)));
    return cpu_epilogue_prepare(&base->arena, spec, abilities_of(&conv), &kernel->epilogue);
}

const cpu_family cpu_winograd_convolution = {sizeof(winograd_kernel), false, select_winograd,
                                             prepare};
