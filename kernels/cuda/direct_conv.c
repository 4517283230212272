// Convolution by Weir's own kernel, which applies the whole chain and takes every shape.
#include <stdlib.h>

#include "kernels/cuda/product.h"

typedef struct {
    weir_cuda_method base;
    const weir_cuda_chain *chain;
    weir_cuda_conv_params params;
    weir_cuda_grid grid;
} direct_method;

static weir_error *run(weir_cuda_method *method, int32_t variant, const weir_cuda_lane *lane,
                       const weir_launch_args *args, weir_cuda_factors factors) {
    (void)variant;
    direct_method *direct = (direct_method *)method;
    direct->params.x = factors.x;
    direct->params.w = factors.w;
    direct->params.y = args->outputs[0].data;
    weir_cuda_chain_bind(direct->chain, 0, args, &direct->params.steps);
    return weir_cuda_grid_launch(&direct->grid, lane, &direct->params);
}

weir_error *weir_cuda_make_direct_conv(const weir_cuda_problem *problem,
                                       const weir_cuda_recipe *recipe, int32_t variants,
                                       weir_cuda_method **out) {
    (void)recipe;
    (void)variants;
    direct_method *direct = calloc(1, sizeof *direct);
    WEIR_NEED(direct);
    *out = &direct->base;
    const int64_t *w = problem->w.meta.dims;
    direct->base = (weir_cuda_method){
        .variant_count = 1,
        .steps_done = problem->chain.params.steps.count,
        .weights = weir_cuda_outputs_last(&problem->w.meta),
        .run = run,
        .destroy = weir_cuda_free_method,
    };
    direct->chain = &problem->chain;
    weir_cuda_conv_params *params = &direct->params;
    *params = (weir_cuda_conv_params){
        .count = problem->chain.params.count,
        .inputs = (uint32_t)problem->x.meta.dims[1],
        .outputs = weir_cuda_axis_of(w[0]),
        .group_inputs = (uint32_t)w[1],
        .group_outputs = (uint32_t)(w[0] / problem->groups),
        .rows = problem->rows,
        .columns = problem->columns,
        .channels_last = problem->y.layout == WEIR_LAYOUT_CHANNELS_LAST,
    };
    bool wide = problem->chain.wide && params->channels_last && params->group_inputs == 1 &&
                params->group_outputs == 1 && w[0] % WEIR_CUDA_WIDTH == 0;
    return weir_cuda_grid_of_packs(&direct->grid, weir_cuda_conv_entry(problem->y.meta.dtype, wide),
                                   params->count, wide);
}
