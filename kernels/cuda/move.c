#include "kernels/cuda/move.h"

#include "core/job/element.h"

// Thinner matrices would leave most of each tile empty.
#define THINNEST_TRANSPOSE 8

// Whether the walk reads whole matrices, one after another, down their columns.
static bool transposes(const weir_cuda_walk *walk) {
    const weir_cuda_axis *axes = walk->axes;
    if (walk->count < 2 || walk->count > 3 || axes[1].stride != 1 ||
        axes[0].stride != axes[1].extent)
        return false;
    return axes[0].extent >= THINNEST_TRANSPOSE && axes[1].extent >= THINNEST_TRANSPOSE &&
           (walk->count == 2 || axes[2].stride == axes[0].extent * axes[1].extent);
}

static weir_error *init_transposed(weir_cuda_move *move, size_t size) {
    const weir_cuda_axis *axes = move->strided.x.walk.axes;
    int64_t rows = axes[0].extent, columns = axes[1].extent;
    int64_t down = (rows + WEIR_CUDA_TILE - 1) / WEIR_CUDA_TILE;
    int64_t across = (columns + WEIR_CUDA_TILE - 1) / WEIR_CUDA_TILE;
    move->means = WEIR_MOVE_TRANSPOSED;
    move->transposed.rows = axes[0].extent;
    move->transposed.columns = axes[1].extent;
    return weir_cuda_grid_init(&move->grid, weir_cuda_transpose_entry(size),
                               move->strided.count / (rows * columns) * down * across, 1);
}

static bool is_wide(const weir_cuda_move *move, size_t size) {
    return size == sizeof(float) && weir_cuda_walk_is_wide(&move->strided.x.walk) &&
           weir_cuda_walk_is_wide(&move->strided.to) &&
           (move->from_offset | move->to_offset) % (WEIR_CUDA_WIDTH * size) == 0;
}

static weir_error *init_strided(weir_cuda_move *move, size_t size) {
    bool wide = is_wide(move, size);
    return weir_cuda_grid_of_packs(&move->grid, weir_cuda_move_entry(size, wide),
                                   move->strided.count, wide);
}

static void describe(weir_cuda_move *move, size_t size, const weir_cuda_region *from,
                     const weir_cuda_region *to) {
    size_t count = 1;
    for (int32_t axis = 0; axis < to->box.ndim; axis++)
        count *= (size_t)to->box.extents[axis];
    *move = (weir_cuda_move){
        .from_offset = (size_t)from->offset * size,
        .to_offset = (size_t)to->offset * size,
        .bytes = count * size,
        .strided = {.x.walk = weir_cuda_walk_of(&from->box, &to->box),
                    .to = weir_cuda_walk_of(&to->box, &to->box),
                    .count = (uint32_t)count},
    };
}

weir_error *weir_cuda_add_init(weir_cuda_move *move, weir_dtype dtype, const weir_cuda_region *from,
                               const weir_cuda_region *to) {
    describe(move, weir_dtype_size(dtype), from, to);
    bool wide = dtype == WEIR_F32 && is_wide(move, sizeof(float));
    return weir_cuda_grid_of_packs(&move->grid, weir_cuda_add_into_entry(dtype, wide),
                                   move->strided.count, wide);
}

weir_error *weir_cuda_move_init(weir_cuda_move *move, weir_dtype dtype,
                                const weir_cuda_region *from, const weir_cuda_region *to) {
    size_t size = weir_dtype_size(dtype);
    describe(move, size, from, to);
    bool dense = weir_cuda_walk_is_dense(&move->strided.to);
    if (dense && transposes(&move->strided.x.walk))
        return init_transposed(move, size);
    if (!dense || !weir_cuda_walk_is_dense(&move->strided.x.walk))
        return init_strided(move, size);
    move->means = WEIR_MOVE_CONTIGUOUS;
    return NULL;
}

weir_error *weir_cuda_fill_init(weir_cuda_move *move, const weir_meta *meta, double value) {
    weir_cuda_box box = weir_cuda_box_of(&(weir_operand){.meta = *meta});
    *move = (weir_cuda_move){.bytes = weir_meta_bytes(meta)};
    move->strided.to = move->strided.x.walk = weir_cuda_walk_of(&box, &box);
    move->strided.count = (uint32_t)weir_meta_elements(meta);
    weir_store_real(meta->dtype, &move->strided.fill, 0, value);
    return init_strided(move, weir_dtype_size(meta->dtype));
}

weir_error *weir_cuda_move_launch(weir_cuda_move *move, const weir_cuda_lane *lane, void *to,
                                  const void *from) {
    if (move->bytes == 0 || to == from)
        return NULL;
    char *y = (char *)to + move->to_offset;
    const char *x = from ? (const char *)from + move->from_offset : NULL;
    if (move->means == WEIR_MOVE_CONTIGUOUS)
        return WEIR_CUDA(cudaMemcpyAsync, y, x, move->bytes, cudaMemcpyDeviceToDevice,
                         lane->stream);
    if (move->means == WEIR_MOVE_TRANSPOSED) {
        move->transposed.x = x;
        move->transposed.y = y;
        return weir_cuda_grid_launch(&move->grid, lane, &move->transposed);
    }
    move->strided.x.data = x;
    move->strided.y = y;
    return weir_cuda_grid_launch(&move->grid, lane, &move->strided);
}
