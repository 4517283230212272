// Picks how to compute a product, once for each shape on a device.
#ifndef WEIR_KERNELS_CUDA_TUNING_H
#define WEIR_KERNELS_CUDA_TUNING_H

#include "kernels/cuda/product.h"

// Sets the product's method and variant to those that run fastest on scratch memory. A
// deterministic device takes the first that works, since timings vary from run to run. A library's
// ReLU is used only if it lets a NaN through.
WEIR_MUST_USE weir_error *weir_cuda_tune(weir_cuda_product *product, const weir_kernel_spec *spec,
                                         const weir_cuda_recipe *recipes, int32_t count);

// As in weir_backend. An adopted way that this GPU does not offer is tuned afresh.
weir_error *weir_cuda_list_choices(weir_device *base, weir_arena *arena, const char **out);
weir_error *weir_cuda_adopt_choices(weir_device *base, const char *choices);

#endif
