// Max and average pooling and their gradients, in the layout of the input.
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
    bool backward = strstr(spec->stages[0].op->name, "_grad") != NULL;
    params->average = strstr(spec->stages[0].op->name, "avg") != NULL;
    params->count_pads = params->average && weir_attrs_int(attrs, "count_pads");
    return weir_cuda_read_windows(spec, backward ? &y->meta : &spec->inputs[0].meta,
                                  backward ? &spec->inputs[0].meta : &y->meta,
                                  weir_attrs_ints(attrs, "kernel"), &params->rows,
                                  &params->columns);
}

static bool accepts(const weir_kernel_spec *spec) {
    weir_cuda_pool_params params;
    return weir_cuda_is_float(spec) && weir_cuda_keeps_layout(spec) &&
           spec->inputs[spec->input_count - 1].layout == spec->outputs[0].layout &&
           describe(spec, &params);
}

static weir_error *prepare(weir_cuda_device *device, const weir_kernel_spec *spec, void *state) {
    (void)device;
    pool_kernel *pool = state;
    describe(spec, &pool->params);
    weir_dtype dtype = spec->outputs[0].meta.dtype;
    bool wide = dtype == WEIR_F32 && pool->params.inner.extent % WEIR_CUDA_WIDTH == 0;
    return weir_cuda_grid_of_packs(&pool->grid, weir_cuda_pool_entry(dtype, wide),
                                   pool->params.count, wide);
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

typedef struct {
    weir_cuda_pool_grad_params params;
    weir_cuda_grid winners_grid, grid;
} grad_kernel;

// A maximum's gradient follows x, which is its last input and the larger.
static void choose_grad(const weir_cuda_device *device, weir_kernel_spec *spec,
                        weir_kernel_choice *choice) {
    (void)device;
    spec->inputs[0].layout = spec->outputs[0].layout = spec->inputs[spec->input_count - 1].layout;
    choice->workspace_bytes =
        spec->input_count > 1 ? sizeof(int32_t) * weir_cuda_count(spec->inputs) : 0;
}

static weir_error *prepare_grad(weir_cuda_device *device, const weir_kernel_spec *spec,
                                void *state) {
    (void)device;
    grad_kernel *kernel = state;
    weir_cuda_pool_params *pool = &kernel->params.pool;
    describe(spec, pool);
    kernel->params.dy_count = pool->average ? 0 : weir_cuda_count(spec->inputs);
    weir_dtype dtype = spec->outputs[0].meta.dtype;
    bool wide = weir_cuda_fits_packs(dtype, pool->inner.extent);
    WEIR_TRY(weir_cuda_grid_of_packs(&kernel->winners_grid,
                                     weir_cuda_pool_winners_entry(dtype, wide),
                                     kernel->params.dy_count, wide));
    return weir_cuda_grid_of_packs(&kernel->grid, weir_cuda_pool_grad_entry(dtype, wide),
                                   pool->count, wide);
}

static size_t grad_workspace(const void *state) {
    return sizeof(int32_t) * ((const grad_kernel *)state)->params.dy_count;
}

static weir_error *launch_grad(void *state, const weir_cuda_lane *lane,
                               const weir_launch_args *args) {
    grad_kernel *kernel = state;
    weir_cuda_pool_grad_params *params = &kernel->params;
    params->dy = args->inputs[0].data;
    params->pool.x = params->pool.average ? NULL : args->inputs[1].data;
    params->pool.y = args->outputs[0].data;
    params->winners = args->workspace;
    WEIR_TRY(weir_cuda_grid_launch(&kernel->winners_grid, lane, params));
    return weir_cuda_grid_launch(&kernel->grid, lane, params);
}

const weir_cuda_family weir_cuda_pool_grad = {
    .choose = choose_grad,
    .accepts = accepts,
    .state_bytes = sizeof(grad_kernel),
    .prepare = prepare_grad,
    .workspace_bytes = grad_workspace,
    .launch = launch_grad,
};
