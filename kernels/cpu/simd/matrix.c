// Multiplying blocks of matrices, and copying them into the order in which that reads them.
//
// Where two threads share a core, a product's speed goes with its count of instructions. So the sum
// is unrolled, with constant strides where it can be, and little else is done for each tile.
#include <math.h>

#include "kernels/cpu/simd/fetch.h"

// The steps of the sum between two chances to fetch.
#define ROUND 16

// A row of a block's tiles.
typedef struct {
    const float *left, *right;
    float *out;
    int64_t out_row, tiles;
    int64_t rounds, first_steps; // of a tile's sum, whose first round may be short
    cpu_finish finish;
    fetcher next_strip, next_block;
} strip;

// Through `row` and `i`.
#define EACH_SUM()                                                                                 \
    UNROLLED(int64_t row = 0; row < rows; row++)                                                   \
    UNROLLED(int64_t i = 0; i < vectors; i++)

typedef vector tile_sums[CPU_TILE_ROWS][VECTORS];

CPU_INLINE void store_tile(tile_sums sums, const strip *at, int64_t column, int rows, int vectors) {
    const cpu_finish *finish = &at->finish;
    int64_t out_row = at->out_row;
    if (finish->bias)
        EACH_SUM() {
            sums[row][i] += load(finish->bias + column + i * LANES);
        }
    if (finish->addend)
        EACH_SUM() {
            sums[row][i] += load(finish->addend + column + row * out_row + i * LANES);
        }
    if (finish->gate)
        EACH_SUM() {
            sums[row][i] =
                gated(sums[row][i], load(finish->gate + column + row * out_row + i * LANES));
        }
    if (finish->clamps)
        EACH_SUM() {
            sums[row][i] = at_least(sums[row][i], finish->low);
        }
    if (finish->clamps && finish->high < INFINITY)
        EACH_SUM() {
            sums[row][i] = at_most(sums[row][i], finish->high);
        }
    float *out = at->out + column;
    EACH_SUM() {
        store(out + row * out_row + i * LANES, sums[row][i]);
    }
}

// As in a `cpu_block`.
typedef struct {
    int64_t left_row, left_step, right_step;
} strides;

// `rows` and `vectors` are constants at each call.
CPU_INLINE void compute_strip(const cpu_block *block, strip *at, int rows, int vectors,
                              strides by) {
    int64_t strip_due = at->next_strip.due, block_due = at->next_block.due;
    for (int64_t tile = 0; tile < at->tiles; tile++) {
        tile_sums sums;
        EACH_SUM() {
            sums[row][i] = (vector){0};
        }
        const float *left = at->left, *right = at->right + tile * block->right_panel;
        int64_t steps = at->first_steps, rounds = at->rounds;
        do {
            if (__builtin_expect(--strip_due == 0, 0))
                strip_due = fetcher_advance(&at->next_strip);
            if (__builtin_expect(--block_due == 0, 0))
                block_due = fetcher_advance(&at->next_block);
                // With a constant count of steps, GCC would move the sums between registers.
#pragma GCC unroll 8
            do {
                EACH_SUM() {
                    sums[row][i] += left[row * by.left_row] * load(right + i * LANES);
                }
                left += by.left_step;
                right += by.right_step;
            } while (--steps);
            steps = ROUND;
        } while (--rounds);
        store_tile(sums, at, tile * PANEL, rows, vectors);
    }
    at->next_strip.due = strip_due;
    at->next_block.due = block_due;
}

CPU_INLINE void compute_strip_by_strides(const cpu_block *block, strip *at, int rows, int vectors) {
    strides by = {block->left_row, block->left_step, block->right_step};
    bool wide = vectors == VECTORS, packed = by.left_row == 1 && by.left_step == CPU_TILE_STEP;
    if (wide && by.left_step == 1 && by.right_step == PANEL)
        compute_strip(block, at, rows, vectors, (strides){by.left_row, 1, PANEL});
    else if (wide && by.left_step == 1 && by.right_step == CPU_MAX_PANEL)
        compute_strip(block, at, rows, vectors, (strides){by.left_row, 1, CPU_MAX_PANEL});
    else if (wide && packed && by.right_step == PANEL)
        compute_strip(block, at, rows, vectors, (strides){1, CPU_TILE_STEP, PANEL});
    else
        compute_strip(block, at, rows, vectors, by);
}

typedef void strip_loop(const cpu_block *block, strip *at);

#define STRIP_LOOP(rows, vectors)                                                                  \
    static void tiles_##rows##_by_##vectors(const cpu_block *block, strip *at) {                   \
        compute_strip_by_strides(block, at, rows, vectors);                                        \
    }
#define STRIP_LOOP_NAME(rows, vectors) tiles_##rows##_by_##vectors,

#define EACH_HEIGHT(ENTRY, vectors)                                                                \
    ENTRY(1, vectors)                                                                              \
    ENTRY(2, vectors) ENTRY(3, vectors) ENTRY(4, vectors) ENTRY(5, vectors) ENTRY(6, vectors)
#if VECTORS == 2
#define EACH_SIZE(ENTRY) EACH_HEIGHT(ENTRY, 1) EACH_HEIGHT(ENTRY, 2)
#else
#define EACH_SIZE(ENTRY)                                                                           \
    EACH_HEIGHT(ENTRY, 1) EACH_HEIGHT(ENTRY, 2) EACH_HEIGHT(ENTRY, 3) EACH_HEIGHT(ENTRY, 4)
#endif

EACH_SIZE(STRIP_LOOP)

CPU_INLINE strip_loop *loop_for(int64_t rows, int64_t width) {
    static strip_loop *const loops[] = {EACH_SIZE(STRIP_LOOP_NAME)};
    return loops[(width - 1) / LANES * CPU_TILE_ROWS + rows - 1];
}

// The tile after the strip's whole ones. If it ends in a part of a vector, it is computed aside,
// and then finished.
static void compute_narrow_tile(const cpu_block *block, strip *at, int64_t rows, int64_t width) {
    int64_t done = at->tiles * PANEL;
    at->right += at->tiles * block->right_panel;
    at->out += done;
    at->finish = cpu_finish_at(at->finish, done, done);
    at->tiles = 1;
    if (width % LANES == 0) {
        loop_for(rows, width)(block, at);
        return;
    }
    tile_sums sums;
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

// What the strip that starts at `row` reads and writes, apart from the right operand.
CPU_INLINE void list_strip(const cpu_block *block, int64_t row, const float *left, fetcher *into) {
    fetcher_clear(into);
    if (!block->cached)
        fetcher_add(into, (cpu_patch){left, CPU_TILE_ROWS, block->depth, block->left_row});
    const float *results[] = {block->finish.addend == block->out ? NULL : block->finish.addend,
                              block->finish.gate, block->out};
    int64_t rows = cpu_min(CPU_TILE_ROWS, block->rows - row);
    UNROLLED(int i = 0; i < 3; i++) {
        if (results[i])
            fetcher_add(into, (cpu_patch){results[i] + row * block->out_row, rows, block->columns,
                                          block->out_row});
    }
}

static void multiply(const cpu_block *block) {
    strip at;
    at.rounds = cpu_ceil_div(block->depth, ROUND);
    at.first_steps = block->depth - (at.rounds - 1) * ROUND;
    int64_t strip_rounds = cpu_ceil_div(block->columns, PANEL) * at.rounds;
    fetcher_clear(&at.next_block);
    fetcher_add(&at.next_block, block->ahead[0]);
    fetcher_add(&at.next_block, block->ahead[1]);
    fetcher_pace(&at.next_block, strip_rounds * cpu_ceil_div(block->rows, CPU_TILE_ROWS));
    fetcher_start(&at.next_block);
    at.left = block->left;
    for (int64_t row = 0; row < block->rows; row += CPU_TILE_ROWS, at.left += block->left_tile) {
        list_strip(block, row + CPU_TILE_ROWS, at.left + block->left_tile, &at.next_strip);
        // No later strip has more to fetch.
        if (row == 0)
            fetcher_pace(&at.next_strip, strip_rounds);
        fetcher_start(&at.next_strip);
        at.right = block->right;
        at.out = block->out + row * block->out_row;
        at.out_row = block->out_row;
        at.finish = cpu_finish_at(block->finish, row * block->out_row, 0);
        at.tiles = block->columns / PANEL;
        int64_t rows = cpu_min(CPU_TILE_ROWS, block->rows - row);
        loop_for(rows, PANEL)(block, &at);
        if (block->columns % PANEL != 0)
            compute_narrow_tile(block, &at, rows, block->columns % PANEL);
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
