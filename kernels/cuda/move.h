// One copy between two boxes of the same extents, by the fastest means that fits them.
#ifndef WEIR_KERNELS_CUDA_MOVE_H
#define WEIR_KERNELS_CUDA_MOVE_H

#include "kernels/cuda/launch.h"
#include "kernels/cuda/walk.h"

// A box that begins `offset` elements into its tensor.
typedef struct {
    weir_cuda_box box;
    int64_t offset;
} weir_cuda_region;

typedef struct {
    enum {
        WEIR_MOVE_STRIDED,
        WEIR_MOVE_CONTIGUOUS,
        WEIR_MOVE_TRANSPOSED
    } means;
    size_t from_offset, to_offset, bytes;
    weir_cuda_move_params strided;
    weir_cuda_transpose_params transposed;
    weir_cuda_grid grid;
} weir_cuda_move;

WEIR_MUST_USE weir_error *weir_cuda_move_init(weir_cuda_move *move, weir_dtype dtype,
                                              const weir_cuda_region *from,
                                              const weir_cuda_region *to);
// A move that sets every element of a tensor. Launch it with a NULL source.
WEIR_MUST_USE weir_error *weir_cuda_fill_init(weir_cuda_move *move, const weir_meta *meta,
                                              double value);
// A move that adds to what is there.
WEIR_MUST_USE weir_error *weir_cuda_add_init(weir_cuda_move *move, weir_dtype dtype,
                                             const weir_cuda_region *from,
                                             const weir_cuda_region *to);
// `from` may be `to` only if nothing would change.
WEIR_MUST_USE weir_error *weir_cuda_move_launch(weir_cuda_move *move, const weir_cuda_lane *lane,
                                                void *to, const void *from);

#endif
