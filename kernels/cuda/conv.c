// conv2d and its gradients: chooses the layout, and lists the ways that are worth timing.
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

static const weir_cuda_recipe general_grad[] = {
    {"cuDNN", weir_cuda_make_cudnn_conv},
    {"direct", weir_cuda_make_direct_grad, .last_resort = true},
};

static const weir_cuda_recipe grad_as_matrices[] = {
    {"cuBLAS fused", weir_cuda_make_gemm_conv, .fused = true},
    {"cuBLAS", weir_cuda_make_gemm_conv},
    {"cuDNN", weir_cuda_make_cudnn_conv},
    {"direct", weir_cuda_make_direct_grad, .last_resort = true},
};

// Sets the problem's geometry. False if it is too large.
static bool describe(const weir_kernel_spec *spec, weir_cuda_problem *problem) {
    problem->x = spec->inputs[0];
    problem->w = spec->inputs[1];
    problem->y = spec->outputs[0];
    problem->groups = weir_cuda_int(spec, "groups");
    problem->direction = weir_cuda_op_is(spec, "conv2d")              ? WEIR_CONV_FORWARD
                         : weir_cuda_op_is(spec, "conv2d_input_grad") ? WEIR_CONV_INPUT_GRAD
                                                                      : WEIR_CONV_WEIGHT_GRAD;
    weir_cuda_conv_parts parts = weir_cuda_parts_of(problem);
    return weir_cuda_read_windows(spec, &parts.input->meta, &parts.output->meta,
                                  parts.weights->meta.dims + 2, &problem->rows, &problem->columns);
}

// Images have their channels last, and weights are plain.
static void choose(const weir_cuda_device *device, weir_kernel_spec *spec,
                   weir_kernel_choice *choice) {
    (void)device;
    bool of_weights = weir_cuda_op_is(spec, "conv2d_weight_grad");
    spec->inputs[0].layout = WEIR_LAYOUT_CHANNELS_LAST;
    spec->inputs[1].layout = of_weights ? WEIR_LAYOUT_CHANNELS_LAST : WEIR_LAYOUT_PLAIN;
    spec->outputs[0].layout = of_weights ? WEIR_LAYOUT_PLAIN : WEIR_LAYOUT_CHANNELS_LAST;
    choice->workspace_bytes =
        weir_cuda_workspace_limit(spec) +
        (of_weights ? weir_cuda_aligned(weir_meta_bytes(&spec->outputs[0].meta)) : 0);
}

static bool accepts(const weir_kernel_spec *spec) {
    weir_cuda_problem problem;
    if (!weir_cuda_is_float(spec) || !describe(spec, &problem))
        return false;
    weir_cuda_conv_parts parts = weir_cuda_parts_of(&problem);
    return parts.input->layout == parts.output->layout &&
           parts.weights->layout == WEIR_LAYOUT_PLAIN &&
           weir_cuda_chain_after_product(spec, CHANNELS, &problem.chain);
}

#define CHOOSE_AMONG(recipes)                                                                      \
    weir_cuda_product_prepare(product, device, spec, CHANNELS, recipes, WEIR_LENGTH(recipes))

static weir_error *prepare(weir_cuda_device *device, const weir_kernel_spec *spec, void *state) {
    weir_cuda_product *product = state;
    weir_cuda_problem *problem = &product->problem;
    describe(spec, problem);
    bool tensor_cores = problem->y.meta.dtype != WEIR_F32 || device->tf32;
    bool matrices = problem->groups == 1 && problem->y.layout == WEIR_LAYOUT_CHANNELS_LAST &&
                    (!tensor_cores || weir_cuda_is_pointwise(&problem->rows, &problem->columns));
    if (problem->direction != WEIR_CONV_FORWARD)
        return matrices ? CHOOSE_AMONG(grad_as_matrices) : CHOOSE_AMONG(general_grad);
    if (matrices)
        return CHOOSE_AMONG(as_matrices);
    return problem->w.meta.dims[1] == 1 ? CHOOSE_AMONG(depthwise) : CHOOSE_AMONG(general);
}

const weir_cuda_family weir_cuda_conv = {
    .choose = choose,
    .accepts = accepts,
    .prepare = prepare,
    WEIR_CUDA_PRODUCT_FAMILY,
};

// The weights' gradient comes in the images' layout. Where that is not the plain order, it is made
// at the start of the workspace and then reordered.
typedef struct {
    weir_cuda_product product;
    weir_cuda_move reorder;
    size_t staged_bytes;
} weight_grad;

static weir_error *prepare_weight_grad(weir_cuda_device *device, const weir_kernel_spec *spec,
                                       void *state) {
    weight_grad *kernel = state;
    weir_operand staged = spec->outputs[0];
    staged.layout = spec->inputs[0].layout;
    weir_kernel_spec inner = *spec;
    inner.outputs = &staged;
    WEIR_TRY(weir_cuda_move_init(&kernel->reorder, staged.meta.dtype,
                                 &(weir_cuda_region){weir_cuda_box_of(&staged)},
                                 &(weir_cuda_region){weir_cuda_box_of(spec->outputs)}));
    if (kernel->reorder.means != WEIR_MOVE_CONTIGUOUS)
        kernel->staged_bytes = weir_cuda_aligned(kernel->reorder.bytes);
    return prepare(device, &inner, &kernel->product);
}

static size_t weight_grad_workspace(const void *state) {
    const weight_grad *kernel = state;
    return kernel->staged_bytes + weir_cuda_product_workspace(&kernel->product);
}

static weir_error *launch_weight_grad(void *state, const weir_cuda_lane *lane,
                                      const weir_launch_args *args) {
    weight_grad *kernel = state;
    if (kernel->staged_bytes == 0)
        return weir_cuda_product_launch(&kernel->product, lane, args);
    weir_launch_args inner = *args;
    inner.outputs = &(weir_view){args->workspace};
    inner.workspace = (char *)args->workspace + kernel->staged_bytes;
    WEIR_TRY(weir_cuda_product_launch(&kernel->product, lane, &inner));
    return weir_cuda_move_launch(&kernel->reorder, lane, args->outputs[0].data, args->workspace);
}

const weir_cuda_family weir_cuda_conv_weight_grad = {
    .choose = choose,
    .accepts = accepts,
    .state_bytes = sizeof(weight_grad),
    .prepare = prepare_weight_grad,
    .workspace_bytes = weight_grad_workspace,
    .launch = launch_weight_grad,
    .discard = weir_cuda_product_discard, // the product is its first member
};
