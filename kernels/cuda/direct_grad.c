// A convolution's gradients by Weir's own kernels, which take every shape.
#include <stdlib.h>

#include "kernels/cuda/product.h"

typedef struct {
    weir_cuda_method base;
    weir_cuda_conv_grad_params params;
    weir_cuda_grid grid;
} direct_method;

static weir_error *run(weir_cuda_method *method, int32_t variant, const weir_cuda_lane *lane,
                       const weir_launch_args *args, weir_cuda_factors factors) {
    (void)variant;
    direct_method *direct = (direct_method *)method;
    direct->params.dy = factors.x;
    direct->params.other = factors.w;
    direct->params.y = args->outputs[0].data;
    return weir_cuda_grid_launch(&direct->grid, lane, &direct->params);
}

static void read_strides(const weir_operand *operand, uint32_t *strides) {
    weir_cuda_box box = weir_cuda_box_of(operand);
    for (int32_t axis = 0; axis < box.ndim; axis++)
        strides[axis] = (uint32_t)box.strides[axis];
}

weir_error *weir_cuda_make_direct_grad(const weir_cuda_problem *problem,
                                       const weir_cuda_recipe *recipe, int32_t variants,
                                       weir_cuda_method **out) {
    (void)recipe;
    (void)variants;
    direct_method *direct = calloc(1, sizeof *direct);
    WEIR_NEED(direct);
    *out = &direct->base;
    direct->base =
        (weir_cuda_method){.variant_count = 1, .run = run, .destroy = weir_cuda_free_method};
    weir_cuda_conv_parts parts = weir_cuda_parts_of(problem);
    const int64_t *x = parts.input->meta.dims, *w = parts.weights->meta.dims,
                  *y = parts.output->meta.dims;
    weir_cuda_conv_grad_params *params = &direct->params;
    *params = (weir_cuda_conv_grad_params){
        .count = problem->chain.params.count,
        .images = (uint32_t)x[0],
        .inputs = (uint32_t)x[1],
        .group_inputs = (uint32_t)w[1],
        .group_outputs = (uint32_t)(w[0] / problem->groups),
        .team = weir_cuda_team_for(y[0] * y[2] * y[3]),
        .rows = problem->rows,
        .columns = problem->columns,
    };
    read_strides(parts.input, params->x_strides);
    read_strides(parts.weights, params->w_strides);
    read_strides(parts.output, params->dy_strides);
    weir_dtype dtype = problem->y.meta.dtype;
    if (problem->direction == WEIR_CONV_INPUT_GRAD)
        return weir_cuda_grid_of_packs(&direct->grid, weir_cuda_conv_input_grad_entry(dtype),
                                       params->count, false);
    return weir_cuda_grid_init(&direct->grid, weir_cuda_conv_weight_grad_entry(dtype),
                               params->count, (int32_t)(WEIR_CUDA_BLOCK / params->team));
}
