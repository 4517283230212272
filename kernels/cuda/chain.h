// A chain is the elementwise part of a kernel: all of an activation, of arithmetic or of a batch
// norm, or what follows a product. It visits the output in its order in memory, and reads each
// operand in whatever layout that has.
#ifndef WEIR_KERNELS_CUDA_CHAIN_H
#define WEIR_KERNELS_CUDA_CHAIN_H

#include "kernels/cuda/launch.h"
#include "kernels/cuda/walk.h"

typedef struct {
    weir_cuda_map_params params;
    // Which of the spec's inputs the chain starts from and each step reads, or WEIR_CHAINED.
    int32_t start, operands[WEIR_CUDA_MAX_STEPS];
    weir_dtype dtype;
    bool wide;
    weir_cuda_grid grid;
} weir_cuda_chain;

// Both return false if a stage is not elementwise, or there are too many steps.
bool weir_cuda_chain_of_all(const weir_kernel_spec *spec, weir_cuda_chain *chain);
// Starts from the first stage's result, in the output. If that stage has a third input, the first
// step adds it along `bias_axis`.
bool weir_cuda_chain_after_product(const weir_kernel_spec *spec, int32_t bias_axis,
                                   weir_cuda_chain *chain);

WEIR_MUST_USE weir_error *weir_cuda_chain_load(weir_cuda_chain *chain);
// The steps from `first` on, pointing at this launch's tensors.
void weir_cuda_chain_bind(const weir_cuda_chain *chain, int32_t first, const weir_launch_args *args,
                          weir_cuda_steps *steps);
// Launches the steps from `first` on, if there are any.
WEIR_MUST_USE weir_error *weir_cuda_chain_launch(const weir_cuda_chain *chain, int32_t first,
                                                 const weir_cuda_lane *lane,
                                                 const weir_launch_args *args);

#endif
