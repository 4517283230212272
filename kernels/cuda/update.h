// Updates wait in their lane until something else is put on its stream, and then go as one launch.
#ifndef WEIR_KERNELS_CUDA_UPDATE_H
#define WEIR_KERNELS_CUDA_UPDATE_H

#include "kernels/cuda/gpu/update.h"
#include "kernels/cuda/launch.h"

typedef struct weir_cuda_waiting_updates {
    weir_cuda_grid grid;
    weir_cuda_update_params params;
} weir_cuda_waiting_updates;

WEIR_MUST_USE weir_error *weir_cuda_launch_updates(const weir_cuda_lane *lane);

#endif
