// linear, its weights' gradient, and the three kinds of matmul.
#include "kernels/cuda/family.h"
#include "kernels/cuda/product.h"

static const weir_cuda_recipe recipes[] = {
    {"cuBLAS fused", weir_cuda_make_gemm, .fused = true},
    {"cuBLAS", weir_cuda_make_gemm},
};

static int32_t last_axis(const weir_kernel_spec *spec) {
    return spec->outputs[0].meta.ndim - 1;
}

static void choose(const weir_cuda_device *device, weir_kernel_spec *spec,
                   weir_kernel_choice *choice) {
    (void)device;
    spec->inputs[0].layout = spec->inputs[1].layout = WEIR_LAYOUT_PLAIN;
    choice->workspace_bytes = weir_cuda_workspace_limit(spec);
}

static bool accepts(const weir_kernel_spec *spec) {
    weir_cuda_chain chain;
    return weir_cuda_is_float(spec) && spec->inputs[0].layout == WEIR_LAYOUT_PLAIN &&
           weir_cuda_keeps_layout(spec) && spec->inputs[1].layout == WEIR_LAYOUT_PLAIN &&
           weir_cuda_chain_after_product(spec, last_axis(spec), &chain);
}

static weir_cuda_walk walk_batch(const weir_operand *operand, const weir_meta *result) {
    weir_operand batch = {.meta = *result};
    weir_cuda_box box = weir_cuda_box_of(operand);
    batch.meta.ndim -= 2;
    box.ndim -= 2;
    box = weir_cuda_broadcast(&box, &batch.meta);
    weir_cuda_box order = weir_cuda_box_of(&batch);
    return weir_cuda_walk_of(&box, &order);
}

static weir_cuda_matrices describe(const weir_kernel_spec *spec) {
    const weir_meta *x = &spec->inputs[0].meta, *w = &spec->inputs[1].meta;
    const weir_meta *y = &spec->outputs[0].meta;
    bool over_rows = weir_cuda_op_is(spec, "linear_weight_grad"),
         flipped = weir_cuda_op_is(spec, "matmul_tn");
    int64_t k = over_rows ? weir_meta_span(x, 0, x->ndim - 1) : x->dims[x->ndim - 1 - flipped];
    weir_cuda_matrices matrices =
        weir_cuda_one_matrix(weir_meta_span(y, 0, y->ndim - 1), y->dims[y->ndim - 1], k);
    matrices.x_transposed = over_rows || flipped;
    matrices.w_transposed = weir_cuda_op_is(spec, "linear") || weir_cuda_op_is(spec, "matmul_nt");
    // With one w for all of the batch, the rows of x make one tall matrix.
    if (over_rows || (!flipped && weir_meta_span(w, 0, w->ndim - 2) == 1))
        return matrices;
    matrices.m = y->dims[y->ndim - 2];
    matrices.batch = weir_meta_span(y, 0, y->ndim - 2);
    matrices.x_batch = walk_batch(&spec->inputs[0], y);
    matrices.w_batch = walk_batch(&spec->inputs[1], y);
    return matrices;
}

static weir_error *prepare(weir_cuda_device *device, const weir_kernel_spec *spec, void *state) {
    weir_cuda_product *product = state;
    product->problem.matrices = describe(spec);
    return weir_cuda_product_prepare(product, device, spec, last_axis(spec), recipes,
                                     WEIR_LENGTH(recipes));
}

const weir_cuda_family weir_cuda_matmul = {
    .choose = choose,
    .accepts = accepts,
    .prepare = prepare,
    WEIR_CUDA_PRODUCT_FAMILY,
};
