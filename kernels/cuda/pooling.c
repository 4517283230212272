// Max and average pooling, in the layout of the input.
#include "kernels/cuda/family.h"
#include "kernels/cuda/launch.h"
#include "kernels/cuda/walk.h"
#include "kernels/cuda/window.h"

typedef struct {
    weir_cuda_pool_params params;
    weir_cuda_grid grid;
} pool_kernel;

static bool describe(const weir_kernel_spec *spec, weir_cuda_pool_params *params) {
    weir_attrs attrs = spec->stages[0].attrs;
    const weir_operand *y = &spec->outputs[0];
    params->count = (uint32_t)weir_meta_elements(&y->meta);
    params->inner = weir_cuda_axis_of(y->layout == WEIR_LAYOUT_CHANNELS_LAST ? y->meta.dims[1] : 1);
    params->average = weir_cuda_op_is(spec, "avg_pool2d");
    params->count_pads = params->average && weir_attrs_int(attrs, "count_pads");
    return weir_cuda_read_windows(spec, weir_attrs_ints(attrs, "kernel"), &params->rows,
                                  &params->columns);
}

static bool accepts(const weir_kernel_spec *spec) {
    weir_cuda_pool_params params;
    return weir_cuda_is_float(spec) && weir_cuda_keeps_layout(spec) && describe(spec, &params);
}

static weir_error *prepare(weir_cuda_device *device, const weir_kernel_spec *spec, void *state) {
    (void)device;
    pool_kernel *pool = state;
    describe(spec, &pool->params);
    weir_dtype dtype = spec->outputs[0].meta.dtype;
    bool wide = dtype == WEIR_F32 && pool->params.inner.extent % WEIR_CUDA_WIDTH == 0;
    return weir_cuda_grid_init(&pool->grid, weir_cuda_pool_entry(dtype, wide), pool->params.count,
                               WEIR_CUDA_BLOCK * weir_cuda_width(wide));
}

static weir_error *launch(void *state, const weir_cuda_lane *lane, const weir_launch_args *args) {
    pool_kernel *pool = state;
    pool->params.x = args->inputs[0].data;
    pool->params.y = args->outputs[0].data;
    return weir_cuda_grid_launch(&pool->grid, lane, &pool->params);
}

const weir_cuda_family weir_cuda_pool = {
    .choose = weir_cuda_follow_input,
    .accepts = accepts,
    .state_bytes = sizeof(pool_kernel),
    .prepare = prepare,
    .launch = launch,
};
