// conv2d: chooses the layout, and lists the ways that are worth timing.
#include "kernels/cuda/family.h"
#include "kernels/cuda/product.h"
#include "kernels/cuda/window.h"

#define CHANNELS 1

static const weir_cuda_recipe general[] = {
    {"cuDNN fused", weir_cuda_make_cudnn_conv, .fused = true},
    {"cuDNN", weir_cuda_make_cudnn_conv},
    {"direct", weir_cuda_make_direct_conv, .last_resort = true},
};

static const weir_cuda_recipe as_matrices[] = {
    {"cuBLAS fused", weir_cuda_make_gemm_conv, .fused = true},
    {"cuBLAS fused, outputs last", weir_cuda_make_gemm_conv, .fused = true, .outputs_last = true},
    {"cuBLAS", weir_cuda_make_gemm_conv},
    {"cuDNN fused", weir_cuda_make_cudnn_conv, .fused = true},
    {"cuDNN", weir_cuda_make_cudnn_conv},
    {"direct", weir_cuda_make_direct_conv, .last_resort = true},
};

static const weir_cuda_recipe depthwise[] = {
    {"direct", weir_cuda_make_direct_conv},
    {"cuDNN", weir_cuda_make_cudnn_conv},
};

static bool read_windows(const weir_kernel_spec *spec, weir_cuda_window *rows,
                         weir_cuda_window *columns) {
    return weir_cuda_read_windows(spec, spec->inputs[1].meta.dims + 2, rows, columns);
}

static void choose(const weir_cuda_device *device, weir_kernel_spec *spec,
                   weir_kernel_choice *choice) {
    (void)device;
    weir_operand *y = &spec->outputs[0];
    spec->inputs[0].layout = y->layout = WEIR_LAYOUT_CHANNELS_LAST;
    spec->inputs[1].layout = WEIR_LAYOUT_PLAIN;
    choice->workspace_bytes = weir_cuda_workspace_limit(spec);
}

static bool accepts(const weir_kernel_spec *spec) {
    weir_cuda_window rows, columns;
    weir_cuda_chain chain;
    return weir_cuda_is_float(spec) && weir_cuda_keeps_layout(spec) &&
           spec->inputs[1].layout == WEIR_LAYOUT_PLAIN && read_windows(spec, &rows, &columns) &&
           weir_cuda_chain_after_product(spec, CHANNELS, &chain);
}

static weir_error *prepare(weir_cuda_device *device, const weir_kernel_spec *spec, void *state) {
    weir_cuda_product *product = state;
    weir_cuda_problem *problem = &product->problem;
    const weir_operand *y = &spec->outputs[0];
    const int64_t *w = spec->inputs[1].meta.dims;
    read_windows(spec, &problem->rows, &problem->columns);
    problem->groups = weir_attrs_int(spec->stages[0].attrs, "groups");
    bool tensor_cores = y->meta.dtype != WEIR_F32 || device->tf32;
    if (problem->groups == 1 && y->layout == WEIR_LAYOUT_CHANNELS_LAST &&
        (!tensor_cores || weir_cuda_is_pointwise(&problem->rows, &problem->columns)))
        return weir_cuda_product_prepare(product, device, spec, CHANNELS, as_matrices,
                                         WEIR_LENGTH(as_matrices));
    if (w[1] == 1)
        return weir_cuda_product_prepare(product, device, spec, CHANNELS, depthwise,
                                         WEIR_LENGTH(depthwise));
    return weir_cuda_product_prepare(product, device, spec, CHANNELS, general,
                                     WEIR_LENGTH(general));
}

const weir_cuda_family weir_cuda_conv = {
    .choose = choose,
    .accepts = accepts,
    .prepare = prepare,
    WEIR_CUDA_PRODUCT_FAMILY,
};
