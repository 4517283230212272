// An ungrouped, channels-last convolution as one matrix product. Unless each window is one pixel of
// the input, the windows are first unfolded into the rows of a matrix in the workspace. Without
// tensor cores that beats cuDNN, which transposes to NCHW and back and does not split a deep sum.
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
    weir_launch_args rest = *args;
    if (conv->unfolded_bytes > 0) {
        conv->params.x = factors.x;
        factors.x = conv->params.y = args->workspace;
        rest.workspace = (char *)args->workspace + conv->unfolded_bytes;
        WEIR_TRY(weir_cuda_grid_launch(&conv->grid, lane, &conv->params));
    }
    return conv->gemm->run(conv->gemm, variant, lane, &rest, factors);
}

static void destroy(weir_cuda_method *method) {
    gemm_conv *conv = (gemm_conv *)method;
    if (conv->gemm)
        conv->gemm->destroy(conv->gemm);
    free(conv);
}

static weir_error *prepare_unfolding(gemm_conv *conv) {
    weir_cuda_problem *product = &conv->product;
    weir_dtype dtype = product->y.meta.dtype;
    int64_t count = product->matrices.m * product->matrices.k, channels = product->x.meta.dims[1];
    if ((size_t)count > product->workspace_limit / weir_dtype_size(dtype))
        return weir_fail(WEIR_UNSUPPORTED, "its unfolded input would not fit the workspace");
    conv->unfolded_bytes = weir_cuda_aligned((size_t)count * weir_dtype_size(dtype));
    product->workspace_limit -= conv->unfolded_bytes;
    conv->params = (weir_cuda_unfold_params){
        .count = (uint32_t)count,
        .channels = weir_cuda_axis_of(channels),
        .rows = product->rows,
        .columns = product->columns,
    };
    bool wide = dtype == WEIR_F32 && channels % WEIR_CUDA_WIDTH == 0;
    return weir_cuda_grid_init(&conv->grid, weir_cuda_unfold_entry(dtype, wide), count,
                               WEIR_CUDA_BLOCK * weir_cuda_width(wide));
}

weir_error *weir_cuda_make_gemm_conv(const weir_cuda_problem *problem,
                                     const weir_cuda_recipe *recipe, int32_t variants,
                                     weir_cuda_method **out) {
    gemm_conv *conv = calloc(1, sizeof *conv);
    WEIR_NEED(conv);
    *out = &conv->base;
    conv->base = (weir_cuda_method){.run = run, .destroy = destroy};
    const int64_t *w = problem->w.meta.dims;
    conv->product = *problem;
    conv->product.matrices =
        weir_cuda_one_matrix(weir_meta_elements(&problem->y.meta) / w[0], w[0], w[1] * w[2] * w[3]);
    conv->product.matrices.w_transposed = !recipe->outputs_last;
    conv->base.weights =
        recipe->outputs_last
            ? weir_cuda_outputs_last(&problem->w.meta)
            : weir_cuda_box_of(&(weir_operand){problem->w.meta, problem->y.layout});
    if (!weir_cuda_is_pointwise(&problem->rows, &problem->columns))
        WEIR_TRY(prepare_unfolding(conv));
    WEIR_TRY(weir_cuda_make_gemm(&conv->product, recipe, variants, &conv->gemm));
    conv->base.steps_done = conv->gemm->steps_done;
    conv->base.variant_count = conv->gemm->variant_count;
    for (int32_t i = 0; i < conv->base.variant_count; i++)
        conv->base.workspace_bytes[i] = conv->unfolded_bytes + conv->gemm->workspace_bytes[i];
    return NULL;
}
