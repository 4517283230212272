#include "kernels/cuda/product.h"

#include <math.h>
#include <stdlib.h>

#include "kernels/cuda/family.h"
#include "kernels/cuda/tuning.h"

#define MEBIBYTE ((size_t)1 << 20)

void weir_cuda_free_method(weir_cuda_method *method) {
    free(method);
}

const void *weir_cuda_scale(const weir_cuda_problem *problem, bool one) {
    static const float singles[] = {0, 1};
    static const double doubles[] = {0, 1};
    return problem->y.meta.dtype == WEIR_F64 ? (const void *)&doubles[one] : &singles[one];
}

// The 32 MiB that cuBLAS recommends for Hopper, and room to unfold the input for a 3x3 window.
size_t weir_cuda_workspace_limit(const weir_kernel_spec *spec) {
    size_t bytes = 32 * MEBIBYTE;
    const weir_operand *image = weir_cuda_op_is(spec, "conv2d")               ? &spec->inputs[0]
                                : weir_cuda_op_is(spec, "conv2d_input_grad")  ? &spec->outputs[0]
                                : weir_cuda_op_is(spec, "conv2d_weight_grad") ? &spec->inputs[1]
                                                                              : NULL;
    bytes += image ? 9 * weir_meta_bytes(&image->meta) : 0;
    return weir_cuda_aligned(bytes < 512 * MEBIBYTE ? bytes : 512 * MEBIBYTE);
}

static weir_cuda_epilogue find_epilogue(const weir_cuda_chain *chain, bool bias) {
    weir_cuda_epilogue epilogue = {.bias = bias, .residual = WEIR_CHAINED, .steps = bias};
    const weir_cuda_step *step = chain->params.steps.at + epilogue.steps;
    const weir_cuda_step *end = chain->params.steps.at + chain->params.steps.count;
    if (step < end && step->kind == WEIR_STEP_ADD && weir_cuda_walk_is_dense(&step->operand.walk)) {
        epilogue.residual = chain->operands[epilogue.steps++];
        step++;
    }
    epilogue.relu =
        step < end && step->kind == WEIR_STEP_CLIP && step->a == 0 && step->b == INFINITY;
    epilogue.steps += epilogue.relu;
    return epilogue;
}

static weir_error *prepare_weights(weir_cuda_product *product) {
    const weir_operand *w = &product->problem.w;
    if (product->method->weights.ndim == 0 || weir_meta_bytes(&w->meta) == 0)
        return NULL;
    WEIR_TRY(weir_cuda_move_init(&product->reorder, w->meta.dtype,
                                 &(weir_cuda_region){weir_cuda_box_of(w)},
                                 &(weir_cuda_region){product->method->weights}));
    if (product->reorder.means == WEIR_MOVE_CONTIGUOUS)
        return NULL;
    return weir_cuda_alloc(&product->problem.device->base, product->reorder.bytes,
                           &product->weights);
}

weir_error *weir_cuda_product_prepare(weir_cuda_product *product, weir_cuda_device *device,
                                      const weir_kernel_spec *spec, int32_t bias_axis,
                                      const weir_cuda_recipe *recipes, int32_t count) {
    weir_cuda_problem *problem = &product->problem;
    problem->device = device;
    problem->x = spec->inputs[0];
    problem->w = spec->inputs[1];
    problem->y = spec->outputs[0];
    problem->workspace_limit = weir_cuda_workspace_limit(spec);
    weir_cuda_chain_after_product(spec, bias_axis, &problem->chain);
    problem->epilogue = find_epilogue(&problem->chain, spec->stages[0].input_count == 3);
    WEIR_TRY(weir_cuda_chain_load(&problem->chain));
    WEIR_TRY(weir_cuda_tune(product, spec, recipes, count));
    return prepare_weights(product);
}

size_t weir_cuda_product_workspace(const void *state) {
    const weir_cuda_product *product = state;
    return product->method->workspace_bytes[product->variant];
}

weir_error *weir_cuda_product_launch(void *state, const weir_cuda_lane *lane,
                                     const weir_launch_args *args) {
    weir_cuda_product *product = state;
    weir_cuda_method *method = product->method;
    const weir_view *w = &args->inputs[1];
    if (product->weights && (w->version == 0 || w->version != product->version)) {
        WEIR_TRY(weir_cuda_move_launch(&product->reorder, lane, product->weights, w->data));
        product->version = w->version;
    }
    weir_cuda_factors factors = {args->inputs[0].data,
                                 product->weights ? product->weights : w->data};
    WEIR_TRY(method->run(method, product->variant, lane, args, factors));
    return weir_cuda_chain_launch(&product->problem.chain, method->steps_done, lane, args);
}

void weir_cuda_product_discard(void *state) {
    weir_cuda_product *product = state;
    if (product->method)
        product->method->destroy(product->method);
    if (product->weights)
        weir_cuda_release(&product->problem.device->base, product->weights);
}
