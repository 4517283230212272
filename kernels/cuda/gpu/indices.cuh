// Reading an index.
#ifndef WEIR_KERNELS_CUDA_GPU_INDICES_CUH
#define WEIR_KERNELS_CUDA_GPU_INDICES_CUH

#include "kernels/cuda/gpu/common.cuh"
#include "kernels/cuda/gpu/indices.h"

// The place that the `at`th index names in this piece, or -1 if there is none.
INLINE int32_t read_index(const weir_cuda_indices &indices, uint32_t at) {
    int64_t given = indices.narrow ? static_cast<const int32_t *>(indices.data)[at]
                                   : static_cast<const int64_t *>(indices.data)[at];
    int64_t index = given < 0 && indices.kind == WEIR_INDEX_PLACE ? given + indices.bound : given;
    if (index >= indices.start && index - indices.start < indices.extent)
        return int32_t(index - indices.start);
    volatile weir_cuda_bad_index *report = indices.report;
    if ((index >= indices.bound || (index < 0 && indices.kind != WEIR_INDEX_LABEL)) &&
        report->kind == WEIR_INDEX_NONE) {
        report->index = given;
        report->bound = indices.bound;
        report->task = indices.task;
        __threadfence_system();
        report->kind = indices.kind;
    }
    return -1;
}

#endif
