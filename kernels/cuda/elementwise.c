// Activations, arithmetic and batch norm, fused into one pass over memory; and casts.
#include "kernels/cuda/chain.h"
#include "kernels/cuda/family.h"

// The output follows the first input that is as large, and may take its memory.
static void choose_chain(const weir_cuda_device *device, weir_kernel_spec *spec,
                         weir_kernel_choice *choice) {
    (void)device;
    for (int32_t i = 0; i < spec->input_count && choice->in_place < 0; i++) {
        if (weir_same_meta(&spec->inputs[i].meta, &spec->outputs[0].meta)) {
            spec->outputs[0].layout = spec->inputs[i].layout;
            choice->in_place = i;
        }
    }
}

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
    .choose = choose_chain,
    .accepts = accepts_chain,
    .state_bytes = sizeof(weir_cuda_chain),
    .prepare = prepare_chain,
    .launch = launch_chain,
};

typedef struct {
    weir_cuda_cast_params params;
    weir_cuda_grid grid;
} cast_kernel;

static weir_error *prepare_cast(weir_cuda_device *device, const weir_kernel_spec *spec,
                                void *state) {
    (void)device;
    cast_kernel *cast = state;
    cast->params.count = (uint32_t)weir_meta_elements(&spec->outputs[0].meta);
    cast->params.from = spec->inputs[0].meta.dtype;
    cast->params.to = spec->outputs[0].meta.dtype;
    return weir_cuda_grid_init(&cast->grid, weir_cuda_cast_entry(), cast->params.count,
                               WEIR_CUDA_BLOCK);
}

static weir_error *launch_cast(void *state, const weir_cuda_lane *lane,
                               const weir_launch_args *args) {
    cast_kernel *cast = state;
    cast->params.x = args->inputs[0].data;
    cast->params.y = args->outputs[0].data;
    return weir_cuda_grid_launch(&cast->grid, lane, &cast->params);
}

const weir_cuda_family weir_cuda_cast = {
    .choose = weir_cuda_follow_input,
    .accepts = weir_cuda_keeps_layout,
    .state_bytes = sizeof(cast_kernel),
    .prepare = prepare_cast,
    .launch = launch_cast,
};
