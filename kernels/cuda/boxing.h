// A circle is an NCCL communicator. It is non-blocking, so that every wait on it can be given up.
#ifndef WEIR_KERNELS_CUDA_BOXING_H
#define WEIR_KERNELS_CUDA_BOXING_H

#include "core/plan/device_boxing.h"
#include "kernels/cuda/queue.h"

// The failure, if any, of a communicator that the queue has used.
WEIR_MUST_USE weir_error *weir_cuda_check_circles(const weir_cuda_queue *queue);

void weir_cuda_close_circles(weir_cuda_device *device);

// slices.c: as `move` in weir_device_boxing.
weir_error *weir_cuda_move_region(weir_queue *handle, weir_held_region to, weir_held_region from,
                                  const weir_region *part, bool add);

extern const weir_device_boxing weir_cuda_boxing;
// Loads the kernels that run without `prepare`. Loading one waits for the whole GPU, which never
// ends while it runs a collective whose peer waits for that kernel.
WEIR_MUST_USE weir_error *weir_cuda_load_unprepared(void);

#endif
