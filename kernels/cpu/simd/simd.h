// The inner loops of products, which are written in vectors. The files of this folder are compiled
// once for each instruction set, and a device picks one table of them when it opens.
#ifndef WEIR_KERNELS_CPU_SIMD_SIMD_H
#define WEIR_KERNELS_CPU_SIMD_SIMD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A product is computed in tiles of this many rows, by a panel's columns.
#define CPU_TILE_ROWS 6
// A packed tile has this many floats for each step of the sum.
#define CPU_TILE_STEP 8
// A multiple of every instruction set's lanes, and of its panel.
#define CPU_MAX_LANES 16
#define CPU_MAX_PANEL 64

// What is done to a product's sums, in this order, on their way to memory. Zeroed is nothing.
typedef struct {
    const float *bias;   // one for each column
    const float *addend; // laid out as the result, and may be it
    const float *gate;   // laid out as the result: a ReLU's output, whose gradient this is
    bool clamps;         // a ReLU is a clamp from 0 to infinity
    float low, high;
} cpu_finish;

// For the part of the result that starts `offset` floats in, at `column`.
static inline cpu_finish cpu_finish_at(cpu_finish finish, int64_t offset, int64_t column) {
    finish.bias = finish.bias ? finish.bias + column : NULL;
    finish.addend = finish.addend ? finish.addend + offset : NULL;
    finish.gate = finish.gate ? finish.gate + offset : NULL;
    return finish;
}

// For one of the steps in which a sum is added up in `out`. The first adds the bias and the addend,
// and the last applies the rest.
static inline cpu_finish cpu_finish_step(cpu_finish finish, const float *out, bool first,
                                         bool last) {
    finish.bias = first ? finish.bias : NULL;
    finish.addend = first ? finish.addend : out;
    finish.gate = last ? finish.gate : NULL;
    finish.clamps &= last;
    return finish;
}

// Rows of floats in memory.
typedef struct {
    const float *at;
    int64_t rows, width, stride;
} cpu_patch;

// out[rows, columns] = left[rows, depth] * right[depth, columns], for operands that fit the cache.
// All distances are in floats.
typedef struct {
    int64_t rows, columns, depth;
    const float *left;
    int64_t left_tile, left_row, left_step; // between tiles, a tile's rows, and steps of the sum
    bool cached;                            // the left operand is; otherwise its steps are 1 apart
    const float *right;                     // its columns are read in whole vectors
    int64_t right_panel, right_step;
    float *out;
    int64_t out_row;
    cpu_finish finish;
    cpu_patch ahead[2]; // what the caller reads next, to be fetched into the cache meanwhile
} cpu_block;

// Some channels of one tile of a channels-last image, and where its points lie. Those of one point
// are side by side, padded with zeros to whole vectors.
typedef struct {
    int64_t top, left; // may be outside the image, where it is zero
    int64_t height, width, pixel_stride;
    int64_t channels;
    float *points;
    int64_t point_stride;
} cpu_tile;

// A block of 3x3 filters, plain in memory, as a matrix [rows, columns] for each point, with rows
// CPU_MAX_PANEL apart. Columns are padded with zeros to whole vectors.
typedef struct {
    int64_t rows, columns;
    int64_t filter_stride; // between output channels
    float *points;
    int64_t point_stride;
} cpu_filters;

typedef struct {
    const char *name;
    int64_t lanes, panel;
    void (*multiply)(const cpu_block *block);
    // to[column * to_stride + row] = from.at[row * from.stride + column]
    void (*transpose)(cpu_patch from, float *to, int64_t to_stride);
    // From [depth, columns] to panels [depth, panel], one after another.
    void (*pack_panels)(cpu_patch from, float *to);
    // The same, from [columns, depth].
    void (*pack_transposed_panels)(cpu_patch from, float *to);
    // From [depth, rows] to tiles [depth, CPU_TILE_STEP], one after another.
    void (*pack_tiles)(cpu_patch from, float *to);
} cpu_matrix_loops;

// Winograd's F(n x n, 3x3) turns a patch of side n + 2, a filter and a result of side n each into
// (n + 2)^2 points.
typedef struct {
    int64_t tile, points;
    void (*from_patch)(const cpu_tile *tile, const float *image);
    void (*from_result)(const cpu_tile *tile, const float *image);
    void (*to_result)(const cpu_tile *tile, const cpu_finish *finish, float *image);
    // Rows are input channels, and columns output channels.
    void (*from_filters)(const cpu_filters *block, const float *weights);
    void (*to_filters)(const cpu_filters *block, float *weights);
    // The other way round, with each filter turned over: what an input's gradient multiplies by.
    void (*from_turned_filters)(const cpu_filters *block, const float *weights);
} cpu_winograd_loops;

typedef struct {
    const cpu_matrix_loops *matrix;
    const cpu_winograd_loops *winograd_2, *winograd_4;
} cpu_simd;

// The first two exist on x86-64 only.
extern const cpu_matrix_loops cpu_matrix_avx512, cpu_matrix_avx2, cpu_matrix_baseline;
extern const cpu_winograd_loops cpu_winograd_2_avx512, cpu_winograd_2_avx2, cpu_winograd_2_baseline;
extern const cpu_winograd_loops cpu_winograd_4_avx512, cpu_winograd_4_avx2, cpu_winograd_4_baseline;

#endif
