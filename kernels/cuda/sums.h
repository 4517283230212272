// Two sums for each channel of a tensor, in two launches. gpu/channels.h says which.
#ifndef WEIR_KERNELS_CUDA_SUMS_H
#define WEIR_KERNELS_CUDA_SUMS_H

#include "kernels/cuda/gpu/channels.h"
#include "kernels/cuda/launch.h"

typedef struct {
    weir_cuda_partial_sums_params partial; // the caller sets what these two read and write
    weir_cuda_total_sums_params total;
    weir_cuda_grid partial_grid, total_grid;
} weir_cuda_sums;

// For a tensor that lies in memory as [outer, channels, inner]. It only describes, so that
// `choose` can ask for the workspace.
weir_cuda_sums weir_cuda_sums_of(weir_dtype dtype, int64_t outer, int64_t channels, int64_t inner);
size_t weir_cuda_sums_workspace(const weir_cuda_sums *sums);
WEIR_MUST_USE weir_error *weir_cuda_sums_load(weir_cuda_sums *sums, weir_dtype dtype,
                                              weir_dtype result);
WEIR_MUST_USE weir_error *weir_cuda_sums_launch(weir_cuda_sums *sums, const weir_cuda_lane *lane,
                                                void *workspace);

#endif
