// Tensors of indices, which a kernel checks as it reads them.
#ifndef WEIR_KERNELS_CUDA_GPU_INDICES_H
#define WEIR_KERNELS_CUDA_GPU_INDICES_H

#include "kernels/cuda/gpu/params.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    WEIR_INDEX_NONE,
    WEIR_INDEX_ID,    // from 0
    WEIR_INDEX_LABEL, // a negative one stands for no label
    WEIR_INDEX_PLACE, // a negative one counts from the end
} weir_cuda_index_kind;

// In pinned host memory. A kernel that meets an index out of range writes it here, the kind last,
// and carries on without it.
typedef struct {
    int64_t index, bound;
    const char *task;
    int32_t kind;
} weir_cuda_bad_index;

typedef struct {
    const void *data;
    bool narrow; // i32 rather than i64
    weir_cuda_index_kind kind;
    int64_t bound;         // the extent of the logical axis that they index
    int64_t start, extent; // the stretch of it that is here
    weir_cuda_bad_index *report;
    const char *task;
} weir_cuda_indices;

#ifdef __cplusplus
}
#endif

#endif
