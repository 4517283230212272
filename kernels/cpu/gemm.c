// Each thread takes a box of the work and needs nothing of the others. It packs a block of the
// right operand into its cache, and runs its rows of the left one past that while it fetches the
// next block. So weights are read once, as they lie, however often they change.
#include "kernels/cpu/gemm.h"

#include <stdlib.h>

// Of a transposed left operand, packed at once.
#define PACKED_ROWS ((int64_t)96)
// A multiplication is about this much less work than an element of an elementwise op.
#define MULTIPLICATIONS_AN_ELEMENT 16

static int64_t count_parts(cpu_gemm_cut cut) {
    return cut.batch * cut.rows * cut.columns * cut.depth;
}

// Of the slowest thread, in multiplications. Moving a float costs as much as a vector of them.
static double cost_of(const cpu_gemm *gemm, cpu_gemm_cut cut) {
    const cpu_gemm_shape *shape = &gemm->shape;
    double rows = (double)cpu_largest_part(shape->rows, CPU_TILE_ROWS, cut.rows);
    double columns = (double)cpu_largest_part(shape->columns, gemm->loops->panel, cut.columns);
    double depth = (double)cpu_ceil_div(shape->depth, cut.depth);
    double moved = rows * depth + 2 * depth * columns + rows * columns * (cut.depth > 1 ? 4 : 1);
    return (double)cpu_ceil_div(gemm->products, cut.batch) *
           (rows * columns * depth + moved * (double)gemm->loops->lanes);
}

static cpu_gemm_cut choose_cut(const cpu_gemm *gemm, int32_t threads) {
    const cpu_gemm_shape *shape = &gemm->shape;
    int64_t results = gemm->products * shape->rows * shape->columns;
    int64_t work = cpu_min(results, INT32_MAX) * cpu_min(shape->depth, INT32_MAX);
    int64_t parts = cpu_count_parts(threads, threads, work / MULTIPLICATIONS_AN_ELEMENT);
    int64_t deepest = shape->nonlinear || shape->variable_right ? 1 : shape->depth;
    int64_t tiles = cpu_ceil_div(shape->rows, CPU_TILE_ROWS);
    int64_t panels = cpu_ceil_div(shape->columns, gemm->loops->panel);
    cpu_gemm_cut best = {1, 1, 1, 1};
    for (int64_t batch = cpu_min(parts, gemm->products); batch > 0; batch--)
        for (int64_t depth = 1; depth <= cpu_min(parts / batch, deepest); depth++)
            for (int64_t rows = 1; rows <= cpu_min(parts / batch / depth, tiles); rows++) {
                cpu_gemm_cut cut = {batch, rows, cpu_min(parts / batch / depth / rows, panels),
                                    depth};
                if (cost_of(gemm, cut) < cost_of(gemm, best))
                    best = cut;
            }
    return best;
}

// Where a thread's part of the left operand stays in the cache, small blocks lose nothing, and
// less of the right one is waited for at the start. Otherwise a block takes 2/5 of the cache.
static void choose_blocks(cpu_gemm *gemm, int64_t cache_floats) {
    const cpu_gemm_shape *shape = &gemm->shape;
    int64_t panel = gemm->loops->panel;
    int64_t rows = cpu_ceil_div(shape->rows, gemm->cut.rows);
    int64_t columns = cpu_largest_part(shape->columns, panel, gemm->cut.columns);
    int64_t depth = cpu_ceil_div(shape->depth, gemm->cut.depth);
    gemm->left_stays = !shape->left_transposed && rows * depth <= cache_floats * 2 / 5;
    int64_t most_depth = shape->left_transposed ? 128 : shape->right_transposed ? 512 : 256;
    gemm->block_depth = cpu_min(depth, cpu_even_block(depth, most_depth, CPU_MAX_LANES));
    int64_t floats = gemm->left_stays ? cache_floats / 10 : cache_floats * 2 / 5;
    gemm->block_columns = cpu_even_block(columns, floats / gemm->block_depth, panel);
}

weir_error *cpu_gemm_prepare(const cpu_device *device, const cpu_gemm_shape *shape,
                             cpu_kernel *kernel, cpu_gemm *out) {
    *out = (cpu_gemm){*shape, device->simd.matrix, .products = 1};
    for (int32_t axis = 0; axis < shape->batch_axes; axis++)
        out->products *= shape->batch[axis].extent;
    out->cut = choose_cut(out, device->threads);
    choose_blocks(out, device->cache_floats);
    int64_t left_floats = shape->left_transposed ? PACKED_ROWS / CPU_TILE_ROWS * CPU_TILE_STEP : 0;
    out->thread_floats =
        cpu_round_up(out->block_depth * (out->block_columns + left_floats), CPU_MAX_PANEL);
    out->packing_at =
        cpu_reserve(kernel, (size_t)(count_parts(out->cut) * out->thread_floats) * sizeof(float));
    int64_t spare_floats = (out->cut.depth - 1) * out->products * shape->rows * shape->columns;
    out->spares_at = cpu_reserve(kernel, (size_t)spare_floats * sizeof(float));
    int64_t packed_floats = shape->depth * cpu_round_up(shape->columns, out->loops->panel);
    if (shape->variable_right && out->products == 1)
        WEIR_NEED(out->kept.at = cpu_allocate((size_t)packed_floats * sizeof(float)));
    return NULL;
}

void cpu_gemm_release(cpu_gemm *gemm) {
    free(gemm->kept.at);
}

typedef struct {
    const cpu_gemm *gemm;
    cpu_gemm_operands operands;
    float *packing, *spares;
    bool use_kept;
} gemm_launch;

// One thread's work.
typedef struct {
    cpu_part batch, rows, columns, depth;
    int64_t blocks_deep, blocks_wide;
} box;

// One block of the right operand, in one product.
typedef struct {
    int64_t product, column, columns, step, depth;
    const float *left, *right; // the product's
} stage;

// A box's stages go down the sum first, then across the columns, then through the batch.
static stage stage_at(const gemm_launch *launch, const box *work, int64_t index) {
    const cpu_gemm *gemm = launch->gemm;
    stage at = {
        .product = work->batch.begin + index / work->blocks_deep / work->blocks_wide,
        .column = work->columns.begin +
                  index / work->blocks_deep % work->blocks_wide * gemm->block_columns,
        .step = work->depth.begin + index % work->blocks_deep * gemm->block_depth,
        .left = launch->operands.left,
        .right = launch->operands.right,
    };
    at.columns = cpu_min(gemm->block_columns, work->columns.end - at.column);
    at.depth = cpu_min(gemm->block_depth, work->depth.end - at.step);
    int64_t rest = at.product;
    for (const cpu_batch_axis *axis = gemm->shape.batch; rest > 0; rest /= axis++->extent) {
        at.left += rest % axis->extent * axis->left;
        at.right += rest % axis->extent * axis->right;
    }
    return at;
}

static cpu_patch given_block(const cpu_gemm_shape *shape, const stage *at) {
    if (shape->right_transposed)
        return (cpu_patch){at->right + at->column * shape->depth + at->step, at->columns, at->depth,
                           shape->depth};
    return (cpu_patch){at->right + at->step * shape->columns + at->column, at->depth, at->columns,
                       shape->columns};
}

static float *kept_block(const cpu_gemm *gemm, const stage *at) {
    return gemm->kept.at + at->step * cpu_round_up(gemm->shape.columns, gemm->loops->panel) +
           at->column * at->depth;
}

static void pack_block(const cpu_gemm *gemm, const stage *at, float *to) {
    const cpu_matrix_loops *loops = gemm->loops;
    (gemm->shape.right_transposed ? loops->pack_transposed_panels
                                  : loops->pack_panels)(given_block(&gemm->shape, at), to);
}

static cpu_patch block_to_fetch(const gemm_launch *launch, const stage *at) {
    if (!launch->use_kept)
        return given_block(&launch->gemm->shape, at);
    return (cpu_patch){kept_block(launch->gemm, at), 1, at->columns * at->depth, 0};
}

static cpu_patch transposed_rows(const cpu_gemm_shape *shape, const box *work, const stage *at,
                                 int64_t row) {
    return (cpu_patch){at->left + at->step * shape->rows + row, at->depth,
                       cpu_min(PACKED_ROWS, work->rows.end - row), shape->rows};
}

static void aim(const gemm_launch *launch, const box *work, const stage *at, int64_t row,
                cpu_block *block) {
    const cpu_gemm_shape *shape = &launch->gemm->shape;
    int64_t results = launch->gemm->products * shape->rows * shape->columns;
    int64_t offset = (at->product * shape->rows + row) * shape->columns + at->column;
    bool spare = work->depth.index > 0;
    block->out =
        (spare ? launch->spares + (work->depth.index - 1) * results : launch->operands.out) +
        offset;
    block->finish = cpu_finish_step(
        spare ? (cpu_finish){0} : cpu_finish_at(launch->operands.finish, offset, at->column),
        block->out, at->step == work->depth.begin, at->step + at->depth == work->depth.end);
}

// `next` is NULL at the last stage.
static void run_stage(const gemm_launch *launch, const box *work, const stage *at,
                      const stage *next, float *packing) {
    const cpu_gemm *gemm = launch->gemm;
    const cpu_gemm_shape *shape = &gemm->shape;
    if (!launch->use_kept)
        pack_block(gemm, at, packing);
    cpu_block block = {.columns = at->columns,
                       .depth = at->depth,
                       .right = launch->use_kept ? kept_block(gemm, at) : packing,
                       .right_panel = at->depth * gemm->loops->panel,
                       .right_step = gemm->loops->panel,
                       .cached = shape->left_transposed ||
                                 (gemm->left_stays && at->column > work->columns.begin),
                       .out_row = shape->columns};
    float *tiles = packing + gemm->block_depth * gemm->block_columns;
    for (int64_t row = work->rows.begin; row < work->rows.end; row += block.rows) {
        if (shape->left_transposed) {
            cpu_patch rows = transposed_rows(shape, work, at, row);
            gemm->loops->pack_tiles(rows, tiles);
            block.rows = rows.width;
            block.left = tiles;
            block.left_tile = at->depth * CPU_TILE_STEP;
            block.left_row = 1;
            block.left_step = CPU_TILE_STEP;
            bool more = row + block.rows < work->rows.end;
            block.ahead[1] = more   ? transposed_rows(shape, work, at, row + block.rows)
                             : next ? transposed_rows(shape, work, next, work->rows.begin)
                                    : (cpu_patch){0};
        } else {
            // The fetch waits for the last rows, so that those before do not push it out again.
            int64_t rest = work->rows.end - row;
            block.rows =
                rest > 2 * PACKED_ROWS ? rest / CPU_TILE_ROWS * CPU_TILE_ROWS - PACKED_ROWS : rest;
            block.left = at->left + row * shape->depth + at->step;
            block.left_tile = CPU_TILE_ROWS * shape->depth;
            block.left_row = shape->depth;
            block.left_step = 1;
        }
        if (next && row + block.rows == work->rows.end)
            block.ahead[0] = block_to_fetch(launch, next);
        aim(launch, work, at, row, &block);
        gemm->loops->multiply(&block);
    }
}

static box box_of(const cpu_gemm *gemm, cpu_gemm_cut cut, int64_t index) {
    const cpu_gemm_shape *shape = &gemm->shape;
    box work;
    work.rows = cpu_part_of(shape->rows, CPU_TILE_ROWS, cut.rows, index % cut.rows);
    index /= cut.rows;
    work.columns =
        cpu_part_of(shape->columns, gemm->loops->panel, cut.columns, index % cut.columns);
    index /= cut.columns;
    work.depth = cpu_part_of(shape->depth, 1, cut.depth, index % cut.depth);
    work.batch = cpu_part_of(gemm->products, 1, cut.batch, index / cut.depth);
    work.blocks_deep = cpu_ceil_div(work.depth.end - work.depth.begin, gemm->block_depth);
    work.blocks_wide = cpu_ceil_div(work.columns.end - work.columns.begin, gemm->block_columns);
    return work;
}

static int64_t count_stages(const box *work) {
    return (work->batch.end - work->batch.begin) * work->blocks_wide * work->blocks_deep;
}

static void run_box(const void *context, cpu_part part) {
    const gemm_launch *launch = context;
    box work = box_of(launch->gemm, launch->gemm->cut, part.index);
    float *packing = launch->packing + part.index * launch->gemm->thread_floats;
    stage next = stage_at(launch, &work, 0);
    for (int64_t index = 1, count = count_stages(&work); index <= count; index++) {
        stage at = next;
        if (index < count)
            next = stage_at(launch, &work, index);
        run_stage(launch, &work, &at, index < count ? &next : NULL, packing);
    }
}

static void keep_columns(const void *context, cpu_part part) {
    const gemm_launch *launch = context;
    box work = box_of(launch->gemm, (cpu_gemm_cut){1, 1, launch->gemm->cut.columns, 1}, part.index);
    for (int64_t index = 0; index < count_stages(&work); index++) {
        stage at = stage_at(launch, &work, index);
        pack_block(launch->gemm, &at, kept_block(launch->gemm, &at));
    }
}

void cpu_gemm_run(cpu_gemm *gemm, int32_t threads, const weir_launch_args *args,
                  const cpu_gemm_operands *operands) {
    cpu_kept_state kept = cpu_kept_meet(&gemm->kept, operands->right_version);
    gemm_launch launch = {gemm, *operands, cpu_workspace_at(args, gemm->packing_at),
                          cpu_workspace_at(args, gemm->spares_at),
                          .use_kept = kept != CPU_KEPT_UNUSED};
    if (kept == CPU_KEPT_STALE)
        cpu_run_parts(threads, gemm->cut.columns, gemm->cut.columns, keep_columns, &launch);
    int64_t parts = count_parts(gemm->cut);
    cpu_run_parts(threads, parts, parts, run_box, &launch);
    cpu_add_spares(threads, operands->out, launch.spares, gemm->cut.depth - 1,
                   gemm->products * gemm->shape.rows * gemm->shape.columns);
}

typedef struct {
    float *out;
    const float *spares;
    int64_t count, elements;
} spare_sums;

CPU_VECTORIZED static void add_spares(const void *context, cpu_part part) {
    const spare_sums *sums = context;
    float *out = sums->out;
    for (int64_t index = 0; index < sums->count; index++) {
        const float *spare = sums->spares + index * sums->elements;
#pragma omp simd
        for (int64_t i = part.begin; i < part.end; i++)
            out[i] += spare[i];
    }
}

void cpu_add_spares(int32_t threads, float *out, const float *spares, int64_t count,
                    int64_t elements) {
    if (count > 0)
        cpu_parallel(threads, elements, elements * count, add_spares,
                     &(spare_sums){out, spares, count, elements});
}
