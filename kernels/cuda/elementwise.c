// Activations, arithmetic and batch norm, fused into one pass over memory; and dropout.
#include "kernels/cuda/chain.h"
#include "kernels/cuda/family.h"

static bool accepts_chain(const weir_kernel_spec *spec) {
    weir_cuda_chain chain;
    return weir_cuda_is_float(spec) && weir_cuda_chain_of_all(spec, &chain);
}

static weir_error *prepare_chain(weir_cuda_device *device, const weir_kernel_spec *spec,
                                 void *state) {
    (void)device;
    weir_cuda_chain_of_all(spec, state);
    return weir_cuda_chain_load(state);
}

static weir_error *launch_chain(void *state, const weir_cuda_lane *lane,
                                const weir_launch_args *args) {
    return weir_cuda_chain_launch(state, 0, lane, args);
}

const weir_cuda_family weir_cuda_elementwise = {
    .fuses = true,
    .choose = weir_cuda_follow_twin,
    .accepts = accepts_chain,
    .state_bytes = sizeof(weir_cuda_chain),
    .prepare = prepare_chain,
    .launch = launch_chain,
};

typedef struct {
    weir_cuda_dropout_params params;
    weir_cuda_grid grid;
} dropout_kernel;

static weir_error *prepare_dropout(weir_cuda_device *device, const weir_kernel_spec *spec,
                                   void *state) {
    (void)device;
    dropout_kernel *dropout = state;
    const weir_operand *y = &spec->outputs[0];
    weir_cuda_dropout_params *params = &dropout->params;
    params->count = weir_cuda_count(y);
    params->seed = weir_cuda_int(spec, "seed");
    params->rate = weir_cuda_real(spec, "rate");
    for (int32_t axis = y->meta.ndim - 1; axis >= 0; axis--) {
        params->axes[params->axis_count++] = (weir_cuda_logical_axis){
            .axis = weir_cuda_axis_of(y->meta.dims[axis]),
            .run = (uint32_t)y->share.micro_run,
            .runs_apart = axis == y->share.micro_axis ? (uint32_t)y->share.micro_batches : 0,
            .start = y->share.start[axis],
            .stride = weir_meta_span(weir_operand_whole(y), axis + 1, y->meta.ndim),
        };
    }
    bool wide = y->meta.ndim > 0 && !params->axes[0].runs_apart &&
                weir_cuda_fits_packs(y->meta.dtype, params->axes[0].axis.extent);
    return weir_cuda_grid_of_packs(&dropout->grid, weir_cuda_dropout_entry(y->meta.dtype, wide),
                                   params->count, wide);
}

static weir_error *launch_dropout(void *state, const weir_cuda_lane *lane,
                                  const weir_launch_args *args) {
    dropout_kernel *dropout = state;
    dropout->params.x = args->inputs[0].data;
    dropout->params.y = args->outputs[0].data;
    dropout->params.step = lane->step;
    dropout->params.micro_batch = args->micro_batch;
    return weir_cuda_grid_launch(&dropout->grid, lane, &dropout->params);
}

const weir_cuda_family weir_cuda_dropout = {
    .reads_step = true,
    .choose = weir_cuda_plain_in_place,
    .accepts = weir_cuda_is_plain,
    .state_bytes = sizeof(dropout_kernel),
    .prepare = prepare_dropout,
    .launch = launch_dropout,
};
