// A convolution by Winograd's method, as conv_winograd.c lays it out and winograd.c runs it.
#ifndef WEIR_KERNELS_CPU_WINOGRAD_H
#define WEIR_KERNELS_CPU_WINOGRAD_H

#include "kernels/cpu/convolution.h"
#include "kernels/cpu/kept.h"

// A block of filters is at most this many channels each way.
#define BLOCK CPU_MAX_PANEL
// Added to strides, so that they do not map everything to the same sets of a cache.
#define SKEW 16
#define FILTER_POINT (BLOCK * BLOCK + SKEW)

// One of the two images.
typedef struct {
    int64_t height, width, channels;
    int64_t top, left; // where the first tile starts
} side;

typedef struct {
    cpu_kernel base;
    const cpu_matrix_loops *matrix;
    const cpu_winograd_loops *transforms;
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
    cpu_kept kept; // the filters' points: [block of results, point, channel of patches, BLOCK]
} winograd_kernel;

static inline int64_t tile_floats(const winograd_kernel *kernel, int64_t channels) {
    return kernel->transforms->points * channels + SKEW;
}

static inline int64_t blocks_in(const side *image) {
    return cpu_ceil_div(image->channels, BLOCK);
}

// A weight gradient's threads share out single blocks, and the others whole columns of them.
static inline int64_t count_blocks(const winograd_kernel *kernel) {
    return blocks_in(&kernel->results) *
           (kernel->direction == CPU_WEIGHT_GRAD ? blocks_in(&kernel->patches) : 1);
}

static inline int64_t count_weights(const winograd_kernel *kernel) {
    return kernel->patches.channels * kernel->results.channels * 9;
}

static inline int64_t kept_point_floats(const winograd_kernel *kernel) {
    return kernel->patches.channels * BLOCK + SKEW;
}

WEIR_MUST_USE weir_error *cpu_winograd_run(const cpu_queue *queue, cpu_kernel *base,
                                           const weir_launch_args *args);

#endif
