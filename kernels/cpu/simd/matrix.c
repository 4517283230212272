// Multiplying blocks of matrices, and copying them into the order in which that reads them.
#include "kernels/cpu/simd/vector.h"

#define LINE 16 // floats in a cache line
// How far ahead the right operand is brought from the second-level cache to the first.
#define STEPS_AHEAD 8
// The most stretches of a panel's width that are fetched during one tile.
#define MOST_FETCHES 128

// One tile of a block's result.
typedef struct {
    const float *left, *right;
    float *out;
    int64_t out_row;
    cpu_finish finish;
    // Fetches are spread through the sum, since a burst of them would stall it. There is at least
    // one, and no more than the sum has steps.
    const float **fetches_end;
    const float *fetches[MOST_FETCHES];
} tile;

// Through `row` and `i`.
#define EACH_SUM()                                                                                 \
    UNROLLED(int64_t row = 0; row < rows; row++)                                                   \
    UNROLLED(int64_t i = 0; i < vectors; i++)

// `rows` and `vectors` are constants at each call.
CPU_INLINE void compute_tile(const cpu_block *block, const tile *at, int rows, int vectors) {
    vector sums[CPU_TILE_ROWS][VECTORS];
    EACH_SUM() {
        sums[row][i] = (vector){0};
    }
    const float *left = at->left, *right = at->right, *const *fetch = at->fetches;
    int64_t left_row = block->left_row, left_step = block->left_step;
    int64_t right_step = block->right_step;
    int64_t spacing = (int32_t)block->depth / (int32_t)(at->fetches_end - fetch);
    int64_t steps = block->depth - spacing * (at->fetches_end - fetch - 1);
    do {
        UNROLLED(int64_t line = 0; line < PANEL; line += LINE) {
            __builtin_prefetch(*fetch + line, 0, 2);
        }
#pragma GCC unroll 4
        do {
            EACH_SUM() {
                sums[row][i] += left[row * left_row] * load(right + i * LANES);
            }
            // A wider panel would need several, which cost as much as they save.
            if (PANEL == LINE)
                __builtin_prefetch(right + STEPS_AHEAD * right_step);
            left += left_step;
            right += right_step;
        } while (--steps);
        steps = spacing;
    } while (++fetch < at->fetches_end);

    const cpu_finish finish = at->finish;
    float *out = at->out;
    int64_t out_row = at->out_row;
    if (finish.bias)
        EACH_SUM() {
            sums[row][i] += load(finish.bias + i * LANES);
        }
    if (finish.addend)
        EACH_SUM() {
            sums[row][i] += load(finish.addend + row * out_row + i * LANES);
        }
    if (finish.gate)
        EACH_SUM() {
            sums[row][i] = gated(sums[row][i], load(finish.gate + row * out_row + i * LANES));
        }
    if (finish.clamps)
        EACH_SUM() {
            sums[row][i] = clamped(sums[row][i], &finish);
        }
    EACH_SUM() {
        store(out + row * out_row + i * LANES, sums[row][i]);
    }
}

typedef void tile_loop(const cpu_block *block, const tile *at);

#define TILE_LOOP(rows, vectors)                                                                   \
    static void tile_##rows##_by_##vectors(const cpu_block *block, const tile *at) {               \
        compute_tile(block, at, rows, vectors);                                                    \
    }
#define TILE_LOOP_NAME(rows, vectors) tile_##rows##_by_##vectors,

#define EACH_HEIGHT(ENTRY, vectors)                                                                \
    ENTRY(1, vectors)                                                                              \
    ENTRY(2, vectors) ENTRY(3, vectors) ENTRY(4, vectors) ENTRY(5, vectors) ENTRY(6, vectors)
#if VECTORS == 2
#define EACH_SIZE(ENTRY) EACH_HEIGHT(ENTRY, 1) EACH_HEIGHT(ENTRY, 2)
#else
#define EACH_SIZE(ENTRY)                                                                           \
    EACH_HEIGHT(ENTRY, 1) EACH_HEIGHT(ENTRY, 2) EACH_HEIGHT(ENTRY, 3) EACH_HEIGHT(ENTRY, 4)
#endif

EACH_SIZE(TILE_LOOP)

CPU_INLINE tile_loop *loop_for(int64_t rows, int64_t width) {
    static tile_loop *const loops[] = {EACH_SIZE(TILE_LOOP_NAME)};
    return loops[(width - 1) / LANES * CPU_TILE_ROWS + rows - 1];
}

// A tile that ends in a part of a vector is computed aside, and then finished.
static void compute_narrow_tile(const cpu_block *block, tile *at, int64_t rows, int64_t width) {
    vector sums[CPU_TILE_ROWS][VECTORS];
    cpu_finish finish = at->finish;
    float *out = at->out;
    at->out = (float *)sums;
    at->out_row = PANEL;
    at->finish = (cpu_finish){0};
    loop_for(rows, width)(block, at);
    for (int64_t row = 0; row < rows; row++)
        for (int64_t column = 0; column < width; column += LANES)
            store_finished(&finish, out, row * block->out_row + column, column,
                           sums[row][column / LANES], width - column);
}

// A patch that is fetched a little during each tile.
typedef struct {
    const float *row;
    int64_t column, width, stride;
    int64_t stretches, quota; // that are left, and for each tile
} fetch_cursor;

CPU_INLINE fetch_cursor spread_over(cpu_patch patch, int64_t tiles) {
    int64_t stretches = patch.rows * cpu_ceil_div(patch.width, PANEL);
    return (fetch_cursor){patch.at,     0,         patch.width,
                          patch.stride, stretches, stretches ? cpu_ceil_div(stretches, tiles) : 0};
}

CPU_INLINE const float **fetch_quota(const float **list, const float **end, fetch_cursor *cursor) {
    int64_t count = cpu_min(cpu_min(cursor->quota, cursor->stretches), end - list);
    for (; count > 0; count--, cursor->stretches--) {
        *list++ = cursor->row + cursor->column;
        cursor->column += PANEL;
        if (cursor->column >= cursor->width) {
            cursor->column = 0;
            cursor->row += cursor->stride;
        }
    }
    return list;
}

CPU_INLINE const float **fetch_rows(const float **list, const float *first, int64_t rows,
                                    int64_t stride) {
    UNROLLED(int64_t row = 0; row < CPU_TILE_ROWS; row++) {
        list[row] = first + row * stride;
    }
    return list + rows;
}

static void multiply(const cpu_block *block) {
    int64_t panels = cpu_ceil_div(block->columns, PANEL), out_row = block->out_row;
    int64_t tiles = panels * cpu_ceil_div(block->rows, CPU_TILE_ROWS);
    fetch_cursor first = spread_over(block->ahead[0], tiles);
    fetch_cursor second = spread_over(block->ahead[1], tiles);
    fetch_cursor rows_ahead = spread_over(
        (cpu_patch){NULL, block->cached ? 0 : CPU_TILE_ROWS, block->depth, block->left_row},
        panels);
    tile at;
    const float **end = at.fetches + cpu_min(MOST_FETCHES, block->depth);
    at.left = block->left;
    for (int64_t row = 0; row < block->rows; row += CPU_TILE_ROWS, at.left += block->left_tile) {
        int64_t rows = cpu_min(CPU_TILE_ROWS, block->rows - row);
        fetch_cursor next = rows_ahead;
        next.row = at.left + block->left_tile;
        at.right = block->right;
        for (int64_t column = 0; column < block->columns; column += PANEL) {
            int64_t offset = row * out_row + column;
            int64_t width = cpu_min(PANEL, block->columns - column);
            at.out = block->out + offset;
            at.out_row = out_row;
            at.finish = cpu_finish_at(block->finish, offset, column);
            const float **list = at.fetches;
            if (at.finish.addend && at.finish.addend != at.out)
                list = fetch_rows(list, at.finish.addend, rows, out_row);
            if (at.finish.gate)
                list = fetch_rows(list, at.finish.gate, rows, out_row);
            list = fetch_rows(list, at.out, rows, out_row);
            list =
                fetch_quota(fetch_quota(fetch_quota(list, end, &next), end, &first), end, &second);
            at.fetches_end = list < end ? list : end;
            if (width % LANES == 0)
                loop_for(rows, width)(block, &at);
            else
                compute_narrow_tile(block, &at, rows, width);
            at.right += block->right_panel;
        }
    }
}

static void transpose_scalars(cpu_patch from, float *to, int64_t to_stride) {
    for (int64_t row = 0; row < from.rows; row++)
        for (int64_t column = 0; column < from.width; column++)
            to[column * to_stride + row] = from.at[row * from.stride + column];
}

static void transpose(cpu_patch from, float *to, int64_t to_stride) {
    if (from.rows < LANES || from.width < LANES) {
        transpose_scalars(from, to, to_stride);
        return;
    }
    // The last square along each axis overlaps the one before.
    for (int64_t i = 0; i < from.rows; i += LANES)
        for (int64_t j = 0; j < from.width; j += LANES) {
            int64_t row = cpu_min(i, from.rows - LANES), column = cpu_min(j, from.width - LANES);
            const float *in = from.at + row * from.stride + column;
            float *out = to + column * to_stride + row;
            vector square[LANES];
            UNROLLED(int k = 0; k < LANES; k++, in += from.stride) {
                square[k] = load(in);
            }
            transpose_square(square);
            UNROLLED(int k = 0; k < LANES; k++, out += to_stride) {
                store(out, square[k]);
            }
        }
}

static void pack_panels(cpu_patch from, float *to) {
    int64_t whole = from.width / PANEL * PANEL;
    for (int64_t row = 0; row < from.rows; row++) {
        const float *in = from.at + row * from.stride;
        float *out = to + row * PANEL;
        for (int64_t column = 0; column < whole; column += PANEL, out += from.rows * PANEL)
            UNROLLED(int64_t i = 0; i < PANEL; i += LANES) {
                store(out + i, load(in + column + i));
            }
        for (int64_t i = 0, rest = from.width - whole; rest > 0 && i < PANEL; i += LANES)
            store(out + i, i < rest ? load_some(in + whole + i, rest - i) : (vector){0});
    }
}

static void pack_transposed_panels(cpu_patch from, float *to) {
    for (int64_t column = 0; column < from.rows; column += PANEL, to += from.width * PANEL) {
        int64_t columns = cpu_min(PANEL, from.rows - column);
        if (columns < PANEL)
            memset(to, 0, (size_t)(from.width * PANEL) * sizeof *to);
        transpose((cpu_patch){from.at + column * from.stride, columns, from.width, from.stride}, to,
                  PANEL);
    }
}

static void pack_tiles(cpu_patch from, float *to) {
    // A few steps at a time, so that whole lines are both read and written.
    const int64_t together = 8;
    for (int64_t first = 0; first < from.rows; first += together) {
        int64_t steps = cpu_min(together, from.rows - first);
        float *out = to + first * CPU_TILE_STEP;
        for (int64_t row = 0; row < from.width;
             row += CPU_TILE_ROWS, out += from.rows * CPU_TILE_STEP) {
            const float *in = from.at + first * from.stride + row;
            int64_t rest = from.width - row;
            if (rest >= CPU_TILE_STEP)
                for (int64_t k = 0; k < steps; k++)
                    memcpy(out + k * CPU_TILE_STEP, in + k * from.stride,
                           CPU_TILE_STEP * sizeof *to);
            else
                for (int64_t k = 0; k < steps; k++)
                    UNROLLED(int64_t i = 0; i < CPU_TILE_ROWS; i++) {
                        out[k * CPU_TILE_STEP + i] = i < rest ? in[k * from.stride + i] : 0;
                    }
        }
    }
}

const cpu_matrix_loops JOIN(cpu_matrix_, SIMD_SET) = {
    QUOTE(SIMD_SET),        LANES,      PANEL, multiply, transpose, pack_panels,
    pack_transposed_panels, pack_tiles,
};
