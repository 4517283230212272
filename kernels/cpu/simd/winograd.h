// The transforms of Winograd's method, a vector of channels at a time. Each square is transformed
// down its columns and then along its rows. The file that includes this defines TILE, the side of
// a result, and the five transforms of a line.
#ifndef WEIR_KERNELS_CPU_SIMD_WINOGRAD_H
#define WEIR_KERNELS_CPU_SIMD_WINOGRAD_H

#include "kernels/cpu/simd/vector.h"

#define SIDE (TILE + 2)
#define TAPS 9

// Transforms one line, which has `stride` between its vectors, into consecutive ones.
typedef void line_transform(const vector *in, int64_t stride, vector *out);

CPU_INLINE line_transform patch_to_points, filter_to_points, points_to_result;
// The adjoints of points_to_result and filter_to_points.
CPU_INLINE line_transform result_to_points, points_to_filter;

// From a square of `side` to points, which lie `stride` floats apart.
CPU_INLINE void to_points(line_transform *transform, int side, const vector *square, float *points,
                          int64_t stride) {
    vector columns[SIDE][SIDE];
    UNROLLED(int column = 0; column < side; column++) {
        transform(square + column, side, columns[column]);
    }
    UNROLLED(int row = 0; row < SIDE; row++) {
        vector line[SIDE];
        transform(&columns[0][0] + row, SIDE, line);
        UNROLLED(int column = 0; column < SIDE; column++, points += stride) {
            store(points, line[column]);
        }
    }
}

CPU_INLINE void from_points(line_transform *transform, int side, const float *points,
                            int64_t stride, vector *square) {
    vector rows[SIDE][SIDE];
    UNROLLED(int row = 0; row < SIDE; row++) {
        vector line[SIDE];
        UNROLLED(int column = 0; column < SIDE; column++, points += stride) {
            line[column] = load(points);
        }
        transform(line, 1, rows[row]);
    }
    UNROLLED(int column = 0; column < side; column++) {
        vector line[SIDE];
        transform(&rows[0][0] + column, SIDE, line);
        UNROLLED(int row = 0; row < side; row++) {
            square[row * side + column] = line[row];
        }
    }
}

// Where each pixel of the tile's square lies in the image, or -1 outside it.
CPU_INLINE void find_pixels(const cpu_tile *tile, int side, int64_t *offsets) {
    for (int i = 0; i < side; i++)
        for (int j = 0; j < side; j++) {
            int64_t row = tile->top + i, column = tile->left + j;
            bool inside = row >= 0 && row < tile->height && column >= 0 && column < tile->width;
            *offsets++ = inside ? (row * tile->width + column) * tile->pixel_stride : -1;
        }
}

CPU_INLINE void from_pixels(line_transform *transform, int side, const cpu_tile *tile,
                            const float *image) {
    int64_t offsets[SIDE * SIDE] = {0};
    find_pixels(tile, side, offsets);
    for (int64_t channel = 0; channel < tile->channels; channel += LANES) {
        int64_t count = tile->channels - channel;
        vector square[SIDE * SIDE];
        for (int i = 0; i < side * side; i++)
            square[i] =
                offsets[i] < 0 ? (vector){0} : load_some(image + offsets[i] + channel, count);
        to_points(transform, side, square, tile->points + channel, tile->point_stride);
    }
}

static void from_patch(const cpu_tile *tile, const float *image) {
    from_pixels(patch_to_points, SIDE, tile, image);
}

static void from_result(const cpu_tile *tile, const float *image) {
    from_pixels(result_to_points, TILE, tile, image);
}

static void to_result(const cpu_tile *tile, const cpu_finish *given, float *image) {
    const cpu_finish finish = *given;
    int64_t offsets[TILE * TILE] = {0};
    find_pixels(tile, TILE, offsets);
    for (int64_t channel = 0; channel < tile->channels; channel += LANES) {
        vector square[TILE * TILE];
        from_points(points_to_result, TILE, tile->points + channel, tile->point_stride, square);
        for (int i = 0; i < TILE * TILE; i++)
            if (offsets[i] >= 0)
                store_finished(&finish, image, offsets[i] + channel, channel, square[i],
                               tile->channels - channel);
    }
}

// The taps of LANES input channels fill whole squares, so that is how many are transposed at once.
static void from_filters(const cpu_filters *block, const float *weights) {
    vector taps[LANES * TAPS];
    for (int64_t first = 0; first < block->rows; first += LANES)
        for (int64_t column = 0; column < block->columns; column += LANES) {
            int64_t rows = cpu_min(LANES, block->rows - first);
            int64_t columns = cpu_min(LANES, block->columns - column);
            if (columns < LANES)
                memset(taps, 0, sizeof taps);
            JOIN(cpu_matrix_, SIMD_SET)
                .transpose((cpu_patch){weights + column * block->filter_stride + first * TAPS,
                                       columns, rows * TAPS, block->filter_stride},
                           (float *)taps, LANES);
            for (int64_t row = 0; row < rows; row++)
                to_points(filter_to_points, 3, taps + row * TAPS,
                          block->points + (first + row) * CPU_MAX_PANEL + column,
                          block->point_stride);
        }
}

static void to_filters(const cpu_filters *block, float *weights) {
    vector taps[LANES * TAPS];
    for (int64_t first = 0; first < block->rows; first += LANES)
        for (int64_t column = 0; column < block->columns; column += LANES) {
            int64_t rows = cpu_min(LANES, block->rows - first);
            for (int64_t row = 0; row < rows; row++)
                from_points(points_to_filter, 3,
                            block->points + (first + row) * CPU_MAX_PANEL + column,
                            block->point_stride, taps + row * TAPS);
            JOIN(cpu_matrix_, SIMD_SET)
                .transpose((cpu_patch){(const float *)taps, rows * TAPS,
                                       cpu_min(LANES, block->columns - column), LANES},
                           weights + column * block->filter_stride + first * TAPS,
                           block->filter_stride);
        }
}

// Puts tap t of each of `count` consecutive filters in taps[8 - t].
CPU_INLINE void read_turned(const float *filters, int64_t count, vector taps[TAPS]) {
    if (count < LANES) {
        memset(taps, 0, TAPS * sizeof *taps);
        for (int64_t i = 0; i < count * TAPS; i++)
            taps[TAPS - 1 - i % TAPS][i / TAPS] = filters[i];
        return;
    }
    // As 9 and LANES share no factor, each lane holds each tap in just one of the nine vectors. So
    // a tap is a blend of them, and then one shuffle.
    vector_mask lane;
    vector mixed[TAPS];
    UNROLLED(int i = 0; i < LANES; i++) {
        lane[i] = i;
    }
    UNROLLED(int64_t i = 0; i < TAPS; i++) {
        mixed[i] = load(filters + i * LANES);
    }
    UNROLLED(int tap = 0; tap < TAPS; tap++) {
        vector_mask blend = {0};
        UNROLLED(int i = 0; i < TAPS; i++) {
            blend |= (vector_mask)mixed[i] & ((lane + i * LANES) % TAPS == tap);
        }
        vector blended = (vector)blend;
        float ordered[LANES];
        UNROLLED(int i = 0; i < LANES; i++) {
            ordered[i] = blended[(i * TAPS + tap) % LANES];
        }
        taps[TAPS - 1 - tap] = load(ordered);
    }
}

static void from_turned_filters(const cpu_filters *block, const float *weights) {
    for (int64_t row = 0; row < block->rows; row++)
        for (int64_t column = 0; column < block->columns; column += LANES) {
            vector taps[TAPS];
            read_turned(weights + row * block->filter_stride + column * TAPS,
                        block->columns - column, taps);
            to_points(filter_to_points, 3, taps, block->points + row * CPU_MAX_PANEL + column,
                      block->point_stride);
        }
}

const cpu_winograd_loops JOIN(JOIN(cpu_winograd_, TILE), JOIN(_, SIMD_SET)) = {
    TILE,      (int64_t)SIDE *SIDE, from_patch, from_result,
    to_result, from_filters,        to_filters, from_turned_filters,
};

#endif
