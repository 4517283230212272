// Batch norm in training, with images channels last; and sum_squares, which is one channel's sum.
#include "kernels/cuda/chain.h"
#include "kernels/cuda/family.h"
#include "kernels/cuda/sums.h"

// A backward op takes dy first, and then x and the sums as the forward one does.
static bool is_backward(const weir_kernel_spec *spec) {
    return weir_cuda_op_is(spec, "batch_norm_sums") || weir_cuda_op_is(spec, "batch_norm_grad");
}

static void put_channels_last(weir_kernel_spec *spec) {
    for (int32_t i = 0; i <= is_backward(spec) && spec->inputs[i].meta.ndim == 4; i++)
        spec->inputs[i].layout = WEIR_LAYOUT_CHANNELS_LAST;
}

static bool accepts_sums(const weir_kernel_spec *spec) {
    return spec->inputs[is_backward(spec)].layout == spec->inputs[0].layout;
}

// How many elements lie between one channel and the next.
static int64_t inner_of(const weir_operand *x) {
    return x->layout == WEIR_LAYOUT_CHANNELS_LAST ? 1 : weir_meta_span(&x->meta, 2, x->meta.ndim);
}

typedef struct {
    weir_cuda_sums sums;
    bool backward, squares_only;
} sums_kernel;

static weir_cuda_sums describe_sums(const weir_kernel_spec *spec) {
    const weir_operand *x = &spec->inputs[0];
    const weir_meta *meta = &x->meta;
    if (weir_cuda_op_is(spec, "sum_squares"))
        return weir_cuda_sums_of(meta->dtype, weir_meta_elements(meta), 1, 1);
    int64_t pixels = weir_meta_span(meta, 2, meta->ndim);
    if (x->layout == WEIR_LAYOUT_CHANNELS_LAST)
        return weir_cuda_sums_of(meta->dtype, meta->dims[0] * pixels, meta->dims[1], 1);
    return weir_cuda_sums_of(meta->dtype, meta->dims[0], meta->dims[1], pixels);
}

static void choose_sums(const weir_cuda_device *device, weir_kernel_spec *spec,
                        weir_kernel_choice *choice) {
    (void)device;
    if (!weir_cuda_op_is(spec, "sum_squares"))
        put_channels_last(spec);
    weir_cuda_sums sums = describe_sums(spec);
    choice->workspace_bytes = weir_cuda_sums_workspace(&sums);
}

static weir_error *prepare_sums(weir_cuda_device *device, const weir_kernel_spec *spec,
                                void *state) {
    (void)device;
    sums_kernel *kernel = state;
    *kernel =
        (sums_kernel){describe_sums(spec), is_backward(spec), weir_cuda_op_is(spec, "sum_squares")};
    if (kernel->backward)
        kernel->sums.partial.epsilon = weir_cuda_real(spec, "epsilon");
    return weir_cuda_sums_load(&kernel->sums, spec->inputs[0].meta.dtype,
                               spec->outputs[0].meta.dtype);
}

static size_t sums_workspace(const void *state) {
    return weir_cuda_sums_workspace(&((const sums_kernel *)state)->sums);
}

static weir_error *launch_sums(void *state, const weir_cuda_lane *lane,
                               const weir_launch_args *args) {
    sums_kernel *kernel = state;
    weir_cuda_total_sums_params *total = &kernel->sums.total;
    kernel->sums.partial.x = args->inputs[kernel->backward].data;
    if (kernel->backward) {
        kernel->sums.partial.dy = args->inputs[0].data;
        kernel->sums.partial.sums = args->inputs[2].data;
        total->first = args->outputs[0].data;
        total->second = args->outputs[1].data;
    } else if (kernel->squares_only) {
        total->second = args->outputs[0].data;
    } else {
        total->counts = args->outputs[0].data;
        total->first = (double *)total->counts + total->channels;
        total->second = (double *)total->first + total->channels;
    }
    return weir_cuda_sums_launch(&kernel->sums, lane, args->workspace);
}

const weir_cuda_family weir_cuda_channel_sums = {
    .choose = choose_sums,
    .accepts = accepts_sums,
    .state_bytes = sizeof(sums_kernel),
    .prepare = prepare_sums,
    .workspace_bytes = sums_workspace,
    .launch = launch_sums,
};

typedef struct {
    bool backward;
    weir_cuda_chain chain;
    weir_cuda_coefficients_params coefficients;
    weir_cuda_normalize_params params;
    weir_cuda_grid coefficients_grid, grid;
} normalize_kernel;

static size_t coefficient_bytes(int64_t channels) {
    return WEIR_CUDA_COEFFICIENTS * sizeof(double) * (size_t)channels;
}

static void choose_normalize(const weir_cuda_device *device, weir_kernel_spec *spec,
                             weir_kernel_choice *choice) {
    put_channels_last(spec);
    weir_cuda_follow_twin(device, spec, choice);
    choice->workspace_bytes = coefficient_bytes(spec->inputs[0].meta.dims[1]);
}

static bool accepts_normalize(const weir_kernel_spec *spec) {
    weir_cuda_chain chain;
    return accepts_sums(spec) && weir_cuda_keeps_layout(spec) &&
           weir_cuda_chain_after_product(spec, 1, &chain);
}

static weir_error *prepare_normalize(weir_cuda_device *device, const weir_kernel_spec *spec,
                                     void *state) {
    (void)device;
    normalize_kernel *kernel = state;
    const weir_operand *y = &spec->outputs[0];
    int64_t channels = y->meta.dims[1];
    kernel->backward = is_backward(spec);
    weir_cuda_chain_after_product(spec, 1, &kernel->chain);
    kernel->coefficients.channels = (uint32_t)channels;
    kernel->coefficients.epsilon = weir_cuda_real(spec, "epsilon");
    kernel->params.count = weir_cuda_count(y);
    kernel->params.channels = weir_cuda_axis_of(channels);
    kernel->params.inner = weir_cuda_axis_of(inner_of(y));
    bool wide =
        kernel->chain.wide && inner_of(y) == 1 && weir_cuda_fits_packs(y->meta.dtype, channels);
    WEIR_TRY(weir_cuda_grid_of_packs(&kernel->coefficients_grid,
                                     weir_cuda_coefficients_entry(y->meta.dtype), channels, false));
    return weir_cuda_grid_of_packs(&kernel->grid, weir_cuda_normalize_entry(y->meta.dtype, wide),
                                   kernel->params.count, wide);
}

static size_t normalize_workspace(const void *state) {
    return coefficient_bytes(((const normalize_kernel *)state)->coefficients.channels);
}

static weir_error *launch_normalize(void *state, const weir_cuda_lane *lane,
                                    const weir_launch_args *args) {
    normalize_kernel *kernel = state;
    const weir_view *in = args->inputs + kernel->backward;
    kernel->coefficients.sums = in[1].data;
    kernel->coefficients.scale = in[2].data;
    kernel->coefficients.dscale = kernel->backward ? in[3].data : NULL;
    kernel->coefficients.bias = in[3 + kernel->backward].data;
    kernel->params.coefficients = kernel->coefficients.coefficients = args->workspace;
    kernel->params.x = in[0].data;
    kernel->params.dy = kernel->backward ? args->inputs[0].data : NULL;
    kernel->params.y = args->outputs[0].data;
    weir_cuda_chain_bind(&kernel->chain, 0, args, &kernel->params.steps);
    WEIR_TRY(weir_cuda_grid_launch(&kernel->coefficients_grid, lane, &kernel->coefficients));
    return weir_cuda_grid_launch(&kernel->grid, lane, &kernel->params);
}

const weir_cuda_family weir_cuda_normalize = {
    .fuses = true,
    .choose = choose_normalize,
    .accepts = accepts_normalize,
    .state_bytes = sizeof(normalize_kernel),
    .prepare = prepare_normalize,
    .workspace_bytes = normalize_workspace,
    .launch = launch_normalize,
};

typedef struct {
    weir_cuda_running_params params;
    weir_cuda_grid grid;
} running_kernel;

static weir_error *prepare_running(weir_cuda_device *device, const weir_kernel_spec *spec,
                                   void *state) {
    (void)device;
    running_kernel *kernel = state;
    kernel->params.dtype = spec->outputs[0].meta.dtype;
    kernel->params.channels = weir_cuda_count(&spec->outputs[0]);
    kernel->params.momentum = weir_cuda_real(spec, "momentum");
    return weir_cuda_grid_of_packs(&kernel->grid, weir_cuda_running_entry(),
                                   kernel->params.channels, false);
}

static weir_error *launch_running(void *state, const weir_cuda_lane *lane,
                                  const weir_launch_args *args) {
    running_kernel *kernel = state;
    kernel->params.mean = args->inputs[0].data;
    kernel->params.variance = args->inputs[1].data;
    kernel->params.sums = args->inputs[2].data;
    kernel->params.next_mean = args->outputs[0].data;
    kernel->params.next_variance = args->outputs[1].data;
    return weir_cuda_grid_launch(&kernel->grid, lane, &kernel->params);
}

const weir_cuda_family weir_cuda_running = {
    .state_bytes = sizeof(running_kernel),
    .prepare = prepare_running,
    .launch = launch_running,
};
