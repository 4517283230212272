// An ungrouped, channels-last convolution, or either gradient, as one matrix product. Unless each
// window is one pixel of the input, the windows are the rows of a matrix in the workspace: it is
// unfolded from x first, or folded into x's gradient afterwards. Without tensor cores that beats
// cuDNN, which transposes to NCHW and back and does not split a deep sum.
#include <stdlib.h>

#include "kernels/cuda/product.h"
#include "kernels/cuda/window.h"

typedef struct {
    weir_cuda_method base;
    weir_cuda_problem product;
    weir_cuda_method *gemm;
    size_t unfolded_bytes; // at the start of the workspace
    weir_cuda_unfold_params params;
    weir_cuda_grid grid;
} gemm_conv;

static weir_error *run(weir_cuda_method *method, int32_t variant, const weir_cuda_lane *lane,
                       const weir_launch_args *args, weir_cuda_factors factors) {
    gemm_conv *conv = (gemm_conv *)method;
    if (conv->unfolded_bytes == 0)
        return conv->gemm->run(conv->gemm, variant, lane, args, factors);
    weir_launch_args rest = *args;
    weir_view unfolded = {args->workspace};
    rest.workspace = (char *)args->workspace + conv->unfolded_bytes;
    if (conv->product.direction == WEIR_CONV_INPUT_GRAD) {
        rest.outputs = &unfolded;
        conv->params.x = unfolded.data;
        conv->params.y = args->outputs[0].data;
        WEIR_TRY(conv->gemm->run(conv->gemm, variant, lane, &rest, factors));
        return weir_cuda_grid_launch(&conv->grid, lane, &conv->params);
    }
    const void **image = conv->product.direction == WEIR_CONV_FORWARD ? &factors.x : &factors.w;
    conv->params.x = *image;
    *image = conv->params.y = unfolded.data;
    WEIR_TRY(weir_cuda_grid_launch(&conv->grid, lane, &conv->params));
    return conv->gemm->run(conv->gemm, variant, lane, &rest, factors);
}

static void destroy(weir_cuda_method *method) {
    gemm_conv *conv = (gemm_conv *)method;
    if (conv->gemm)
        conv->gemm->destroy(conv->gemm);
    free(conv);
}

static weir_error *prepare_unfolding(gemm_conv *conv, const weir_meta *image, int64_t count) {
    weir_cuda_problem *product = &conv->product;
    weir_dtype dtype = image->dtype;
    if ((size_t)count > product->workspace_limit / weir_dtype_size(dtype))
        return weir_fail(WEIR_UNSUPPORTED, "its unfolded input would not fit the workspace");
    conv->unfolded_bytes = weir_cuda_aligned((size_t)count * weir_dtype_size(dtype));
    product->workspace_limit -= conv->unfolded_bytes;
    bool folds = product->direction == WEIR_CONV_INPUT_GRAD,
         wide = weir_cuda_fits_packs(dtype, image->dims[1]);
    conv->params = (weir_cuda_unfold_params){
        .count = (uint32_t)(folds ? weir_meta_elements(image) : count),
        .channels = weir_cuda_axis_of(image->dims[1]),
        .rows = product->rows,
        .columns = product->columns,
    };
    return weir_cuda_grid_of_packs(
        &conv->grid, (folds ? weir_cuda_fold_entry : weir_cuda_unfold_entry)(dtype, wide),
        conv->params.count, wide);
}

static weir_cuda_matrices as_matrices(weir_cuda_direction direction, int64_t windows,
                                      int64_t outputs, int64_t depth) {
    if (direction == WEIR_CONV_FORWARD)
        return weir_cuda_one_matrix(windows, outputs, depth);
    if (direction == WEIR_CONV_INPUT_GRAD)
        return weir_cuda_one_matrix(windows, depth, outputs);
    weir_cuda_matrices matrices = weir_cuda_one_matrix(outputs, depth, windows);
    matrices.x_transposed = true;
    return matrices;
}

weir_error *weir_cuda_make_gemm_conv(const weir_cuda_problem *problem,
                                     const weir_cuda_recipe *recipe, int32_t variants,
                                     weir_cuda_method **out) {
    gemm_conv *conv = calloc(1, sizeof *conv);
    WEIR_NEED(conv);
    *out = &conv->base;
    conv->base = (weir_cuda_method){.run = run, .destroy = destroy};
    weir_cuda_conv_parts parts = weir_cuda_parts_of(problem);
    const weir_meta *w = &parts.weights->meta, *y = &parts.output->meta;
    int64_t windows = y->dims[0] * y->dims[2] * y->dims[3], depth = weir_meta_span(w, 1, 4);
    bool pointwise = weir_cuda_is_pointwise(&problem->rows, &problem->columns);
    if (!pointwise && recipe->fused && problem->direction == WEIR_CONV_INPUT_GRAD)
        return weir_fail(WEIR_UNSUPPORTED, "its result has to be folded first");
    conv->product = *problem;
    conv->product.matrices = as_matrices(problem->direction, windows, w->dims[0], depth);
    conv->product.matrices.w_transposed =
        problem->direction == WEIR_CONV_FORWARD && !recipe->outputs_last;
    if (problem->direction != WEIR_CONV_WEIGHT_GRAD)
        conv->base.weights = recipe->outputs_last
                                 ? weir_cuda_outputs_last(w)
                                 : weir_cuda_box_of(&(weir_operand){*w, problem->y.layout});
    if (!pointwise)
        WEIR_TRY(prepare_unfolding(conv, &parts.input->meta, windows * depth));
    WEIR_TRY(weir_cuda_make_gemm(&conv->product, recipe, variants, &conv->gemm));
    conv->base.steps_done = conv->gemm->steps_done;
    conv->base.variant_count = conv->gemm->variant_count;
    for (int32_t i = 0; i < conv->base.variant_count; i++)
        conv->base.workspace_bytes[i] = conv->unfolded_bytes + conv->gemm->workspace_bytes[i];
    return NULL;
}
