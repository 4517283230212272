// Multiplying blocks of matrices, and copying them into the order in which that reads them.
#include "kernels/cpu/simd/vector.h"

#define LINE 16 // floats in a cache line
// The most stretches of a panel's width that are fetched during one tile.
#define MOST_FETCHES 64

// Fetches are spread through a tile's sum, since a burst of them would stall it.
typedef struct {
    const float *at[MOST_FETCHES];
    int64_t count;
} fetch_list;

// A patch that is fetched a little during each tile.
typedef struct {
    cpu_patch rest;
    int64_t column, quota;
} fetch_cursor;

typedef vector tile_sums[CPU_TILE_ROWS][VECTORS];

// `rows` and `vectors` are constants at each call.
CPU_INLINE void sum_tile(const cpu_block *block, const float *left, const float *right, int rows,
                         int vectors, const fetch_list *fetches, tile_sums out) {
    tile_sums sums;
    UNROLLED(int row = 0; row < rows; row++) {
        UNROLLED(int i = 0; i < vectors; i++) {
            sums[row][i] = (vector){0};
        }
    }
    int64_t left_row = block->left_row, left_step = block->left_step;
    int64_t right_step = block->right_step;
    int64_t spacing = cpu_max(1, (int32_t)block->depth / (int32_t)fetches->count);
    const float *const *fetch = fetches->at, *const *last = fetch + fetches->count - 1;
    for (int64_t remaining = block->depth, steps; remaining > 0; remaining -= steps, fetch++) {
        steps = fetch == last ? remaining : spacing;
        UNROLLED(int64_t line = 0; line < PANEL; line += LINE) {
            __builtin_prefetch(*fetch + line, 0, 2);
        }
        for (int64_t k = steps; k > 0; k--) {
            vector factors[VECTORS];
            UNROLLED(int64_t i = 0; i < vectors; i++) {
                factors[i] = load(right + i * LANES);
            }
            UNROLLED(int row = 0; row < rows; row++) {
                UNROLLED(int i = 0; i < vectors; i++) {
                    sums[row][i] += left[row * left_row] * factors[i];
                }
            }
            left += left_step;
            right += right_step;
        }
    }
    UNROLLED(int row = 0; row < rows; row++) {
        UNROLLED(int i = 0; i < vectors; i++) {
            out[row][i] = sums[row][i];
        }
    }
}

typedef void tile_loop(const cpu_block *block, const float *left, const float *right,
                       const fetch_list *fetches, tile_sums out);

#define TILE_LOOP(rows, vectors, name)                                                             \
    static void name##_##rows(const cpu_block *block, const float *left, const float *right,       \
                              const fetch_list *fetches, tile_sums out) {                          \
        sum_tile(block, left, right, rows, vectors, fetches, out);                                 \
    }
#define TILE_LOOPS(rows) TILE_LOOP(rows, VECTORS / 2, half) TILE_LOOP(rows, VECTORS, whole)

TILE_LOOPS(1)
TILE_LOOPS(2)
TILE_LOOPS(3)
TILE_LOOPS(4)
TILE_LOOPS(5)
TILE_LOOPS(6)

// By rows, and by whether more than half of the panel is wanted.
static tile_loop *const tile_loops[CPU_TILE_ROWS][2] = {
    {half_1, whole_1}, {half_2, whole_2}, {half_3, whole_3},
    {half_4, whole_4}, {half_5, whole_5}, {half_6, whole_6},
};

CPU_INLINE void fetch_rows(fetch_list *list, const float *first, int64_t rows, int64_t stride) {
    for (int64_t row = 0; row < rows; row++)
        list->at[list->count++] = first + row * stride;
}

CPU_INLINE fetch_cursor spread_over(cpu_patch patch, int64_t tiles) {
    int64_t stretches = patch.rows * cpu_ceil_div(patch.width, PANEL);
    return (fetch_cursor){patch, 0, stretches ? cpu_ceil_div(stretches, tiles) : 0};
}

CPU_INLINE void fetch_quota(fetch_list *list, fetch_cursor *cursor, int64_t most) {
    most = cpu_min(most, list->count + cursor->quota);
    while (list->count < most && cursor->rest.rows > 0) {
        list->at[list->count++] = cursor->rest.at + cursor->column;
        cursor->column += PANEL;
        if (cursor->column >= cursor->rest.width) {
            cursor->column = 0;
            cursor->rest.at += cursor->rest.stride;
            cursor->rest.rows--;
        }
    }
}

CPU_INLINE void finish_tile(const cpu_block *block, tile_sums sums, int64_t first_row, int64_t rows,
                            int64_t column, int64_t width) {
    const cpu_finish finish = block->finish;
    float *out = block->out;
    int64_t out_row = block->out_row, offset = first_row * out_row + column;
    for (int64_t row = 0; row < rows; row++, offset += out_row) {
        UNROLLED(int64_t i = 0; i < VECTORS; i++) {
            if (i * LANES < width)
                store_finished(&finish, out, offset + i * LANES, column + i * LANES, sums[row][i],
                               width - i * LANES);
        }
    }
}

static void multiply(const cpu_block *block) {
    int64_t panels = cpu_ceil_div(block->columns, PANEL);
    int64_t most = cpu_min(MOST_FETCHES, block->depth);
    int64_t tiles = panels * cpu_ceil_div(block->rows, CPU_TILE_ROWS);
    fetch_cursor ahead[] = {spread_over(block->ahead[0], tiles),
                            spread_over(block->ahead[1], tiles)};
    const float *left = block->left;
    for (int64_t row = 0; row < block->rows; row += CPU_TILE_ROWS, left += block->left_tile) {
        int64_t rows = cpu_min(CPU_TILE_ROWS, block->rows - row);
        // Packed tiles are in the cache already.
        fetch_cursor next = {0};
        if (block->left_step == 1 && row + rows < block->rows)
            next = spread_over(
                (cpu_patch){left + block->left_tile, CPU_TILE_ROWS, block->depth, block->left_row},
                panels);
        for (int64_t panel = 0; panel < panels; panel++) {
            int64_t column = panel * PANEL, width = block->columns - column;
            int64_t offset = row * block->out_row + column;
            fetch_list fetches;
            fetches.count = 0;
            if (block->finish.addend && block->finish.addend != block->out)
                fetch_rows(&fetches, block->finish.addend + offset, rows, block->out_row);
            if (block->finish.gate)
                fetch_rows(&fetches, block->finish.gate + offset, rows, block->out_row);
            fetch_rows(&fetches, block->out + offset, rows, block->out_row);
            fetch_quota(&fetches, &next, most);
            fetch_quota(&fetches, &ahead[0], most);
            fetch_quota(&fetches, &ahead[1], most);

            tile_sums sums;
            tile_loops[rows - 1][width > PANEL / 2](
                block, left, block->right + panel * block->right_panel, &fetches, sums);
            if (width >= PANEL)
                finish_tile(block, sums, row, rows, column, PANEL);
            else
                finish_tile(block, sums, row, rows, column, width);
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
