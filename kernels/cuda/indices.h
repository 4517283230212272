// Indices are checked on the GPU, so one that is out of range fails a later wait, not its launch.
#ifndef WEIR_KERNELS_CUDA_INDICES_H
#define WEIR_KERNELS_CUDA_INDICES_H

#include "kernels/cuda/gpu/indices.h"
#include "kernels/cuda/queue.h"

// For a kernel that indexes this axis of `table`.
weir_cuda_indices weir_cuda_indices_into(const weir_cuda_device *device, weir_cuda_index_kind kind,
                                         const weir_operand *indices, const weir_operand *table,
                                         int32_t axis);

// An error if a kernel has met a bad index since the queue last asked. Every queue of the device
// is told, so that none hands on a result that came from it.
WEIR_MUST_USE weir_error *weir_cuda_check_indices(weir_cuda_queue *queue);

#endif
