// The transforms of Winograd's F(4x4, 3x3), a vector of channels at a time. The interpolation
// points are 0, infinity and plus and minus P and Q, which lose far less precision than the
// textbook's 1 and 2. Each square is transformed down its columns and then along its rows.
#include "kernels/cpu/simd/vector.h"

#define P 0.625F
#define Q 1.5F
#define PP (P * P)
#define QQ (Q * Q)
// One over the product of a point's distances from the other finite ones.
#define AT_0 (1 / (PP * QQ))
#define AT_P (1 / (2 * PP * (PP - QQ)))
#define AT_Q (1 / (2 * QQ * (QQ - PP)))

#define SIDE 6
#define TAPS 9

// Transforms one line, which has `in_stride` between its vectors, into consecutive ones.
typedef void line_transform(const vector *in, int64_t in_stride, vector *out);

CPU_INLINE void patch_to_points(const vector *in, int64_t stride, vector *out) {
    vector d1 = in[stride], d2 = in[2 * stride], d3 = in[3 * stride], d4 = in[4 * stride];
    vector even_p = d4 - QQ * d2, odd_p = d3 - QQ * d1;
    vector even_q = d4 - PP * d2, odd_q = d3 - PP * d1;
    out[0] = d4 + PP * QQ * in[0] - (PP + QQ) * d2;
    out[1] = even_p + P * odd_p;
    out[2] = even_p - P * odd_p;
    out[3] = even_q + Q * odd_q;
    out[4] = even_q - Q * odd_q;
    out[5] = in[5 * stride] + PP * QQ * d1 - (PP + QQ) * d3;
}

CPU_INLINE void filter_to_points(const vector *in, int64_t stride, vector *out) {
    vector g0 = in[0], g1 = in[stride], g2 = in[2 * stride];
    vector even_p = AT_P * g0 + AT_P * PP * g2, even_q = AT_Q * g0 + AT_Q * QQ * g2;
    out[0] = AT_0 * g0;
    out[1] = even_p + AT_P * P * g1;
    out[2] = even_p - AT_P * P * g1;
    out[3] = even_q + AT_Q * Q * g1;
    out[4] = even_q - AT_Q * Q * g1;
    out[5] = g2;
}

CPU_INLINE void points_to_result(const vector *in, int64_t stride, vector *out) {
    vector even_p = in[stride] + in[2 * stride], odd_p = in[stride] - in[2 * stride];
    vector even_q = in[3 * stride] + in[4 * stride], odd_q = in[3 * stride] - in[4 * stride];
    out[0] = in[0] + even_p + even_q;
    out[1] = P * odd_p + Q * odd_q;
    out[2] = PP * even_p + QQ * even_q;
    out[3] = in[5 * stride] + PP * P * odd_p + QQ * Q * odd_q;
}

// The adjoint of points_to_result.
CPU_INLINE void result_to_points(const vector *in, int64_t stride, vector *out) {
    vector y0 = in[0], y1 = in[stride], y2 = in[2 * stride], y3 = in[3 * stride];
    vector even_p = y0 + PP * y2, odd_p = y1 + PP * y3;
    vector even_q = y0 + QQ * y2, odd_q = y1 + QQ * y3;
    out[0] = y0;
    out[1] = even_p + P * odd_p;
    out[2] = even_p - P * odd_p;
    out[3] = even_q + Q * odd_q;
    out[4] = even_q - Q * odd_q;
    out[5] = y3;
}

// The adjoint of filter_to_points.
CPU_INLINE void points_to_filter(const vector *in, int64_t stride, vector *out) {
    vector even_p = in[stride] + in[2 * stride], odd_p = in[stride] - in[2 * stride];
    vector even_q = in[3 * stride] + in[4 * stride], odd_q = in[3 * stride] - in[4 * stride];
    out[0] = AT_0 * in[0] + AT_P * even_p + AT_Q * even_q;
    out[1] = AT_P * P * odd_p + AT_Q * Q * odd_q;
    out[2] = in[5 * stride] + AT_P * PP * even_p + AT_Q * QQ * even_q;
}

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
    from_pixels(result_to_points, CPU_WINOGRAD_TILE, tile, image);
}

static void to_result(const cpu_tile *tile, const cpu_finish *given, float *image) {
    const cpu_finish finish = *given;
    int64_t offsets[CPU_WINOGRAD_TILE * CPU_WINOGRAD_TILE] = {0};
    find_pixels(tile, CPU_WINOGRAD_TILE, offsets);
    for (int64_t channel = 0; channel < tile->channels; channel += LANES) {
        vector square[CPU_WINOGRAD_TILE * CPU_WINOGRAD_TILE];
        from_points(points_to_result, CPU_WINOGRAD_TILE, tile->points + channel, tile->point_stride,
                    square);
        for (int i = 0; i < CPU_WINOGRAD_TILE * CPU_WINOGRAD_TILE; i++)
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

const cpu_winograd_loops JOIN(cpu_winograd_, SIMD_SET) = {
    from_patch, from_result, to_result, from_filters, to_filters, from_turned_filters,
};
