// Ops that work row by row: softmax, cross-entropy and layer norm, with their gradients.
#include "kernels/cuda/gpu/rows.h"

#include "kernels/cuda/family.h"
#include "kernels/cuda/indices.h"
#include "kernels/cuda/sums.h"

// Each op takes dy if it is a gradient, then x, and then its labels, or its scale and bias.
static const char *const ops[] = {
    [WEIR_ROWS_SOFTMAX] = "softmax",
    [WEIR_ROWS_LOG_SOFTMAX] = "log_softmax",
    [WEIR_ROWS_SOFTMAX_GRAD] = "softmax_grad",
    [WEIR_ROWS_LOG_SOFTMAX_GRAD] = "log_softmax_grad",
    [WEIR_ROWS_CROSS_ENTROPY] = "cross_entropy",
    [WEIR_ROWS_CROSS_ENTROPY_GRAD] = "cross_entropy_grad",
    [WEIR_ROWS_LAYER_NORM] = "layer_norm",
    [WEIR_ROWS_LAYER_NORM_GRAD] = "layer_norm_grad",
};

typedef struct {
    weir_cuda_rows_kind kind;
    bool backward, has_labels, normalizes;
    weir_cuda_rows_params params;
    weir_cuda_grid grid;
    weir_cuda_sums sums; // for the gradients of a layer norm's scale and bias
} rows_kernel;

static rows_kernel describe(const weir_kernel_spec *spec) {
    rows_kernel kernel = {.backward = strstr(spec->stages[0].op->name, "_grad") != NULL};
    while (!weir_cuda_op_is(spec, ops[kernel.kind]))
        kernel.kind++;
    kernel.has_labels =
        kernel.kind == WEIR_ROWS_CROSS_ENTROPY || kernel.kind == WEIR_ROWS_CROSS_ENTROPY_GRAD;
    kernel.normalizes =
        kernel.kind == WEIR_ROWS_LAYER_NORM || kernel.kind == WEIR_ROWS_LAYER_NORM_GRAD;
    const weir_meta *x = &spec->inputs[kernel.backward].meta;
    int32_t axis = weir_cuda_axis_from(kernel.has_labels ? -1 : weir_cuda_int(spec, "axis"), x);
    int32_t end = kernel.normalizes ? x->ndim : axis + 1;
    int64_t length = weir_meta_span(x, axis, end), inner = weir_meta_span(x, end, x->ndim);
    kernel.params = (weir_cuda_rows_params){
        .count = (uint32_t)(weir_meta_span(x, 0, axis) * inner),
        .length = (uint32_t)length,
        .inner = (uint32_t)inner,
        // With many rows side by side, a thread for each reads neighbouring memory.
        .team = inner >= WEIR_CUDA_WARP ? 1 : weir_cuda_team_for(length),
        .epsilon = kernel.normalizes ? weir_cuda_real(spec, "epsilon") : 0,
    };
    kernel.sums = weir_cuda_sums_of(x->dtype, kernel.params.count, length, 1);
    return kernel;
}

// The partial sums, and then each row's moments.
static size_t workspace_bytes(const void *state) {
    const rows_kernel *kernel = state;
    if (kernel->kind != WEIR_ROWS_LAYER_NORM_GRAD)
        return 0;
    return weir_cuda_sums_workspace(&kernel->sums) + 2 * sizeof(double) * kernel->params.count;
}

static void choose(const weir_cuda_device *device, weir_kernel_spec *spec,
                   weir_kernel_choice *choice) {
    rows_kernel kernel = describe(spec);
    weir_cuda_make_plain(device, spec, choice);
    choice->workspace_bytes = workspace_bytes(&kernel);
    if (kernel.kind != WEIR_ROWS_CROSS_ENTROPY && kernel.kind != WEIR_ROWS_LAYER_NORM_GRAD)
        choice->in_place = kernel.has_labels ? 1 : 0;
}

static weir_error *prepare(weir_cuda_device *device, const weir_kernel_spec *spec, void *state) {
    rows_kernel *kernel = state;
    *kernel = describe(spec);
    weir_cuda_rows_params *params = &kernel->params;
    const weir_operand *x = &spec->inputs[kernel->backward];
    weir_dtype dtype = x->meta.dtype;
    if (kernel->has_labels)
        params->labels =
            weir_cuda_indices_into(device, WEIR_INDEX_LABEL, x + 1, x, x->meta.ndim - 1);
    if (kernel->kind == WEIR_ROWS_LAYER_NORM_GRAD)
        WEIR_TRY(weir_cuda_sums_load(&kernel->sums, dtype, dtype));
    bool wide = params->inner == 1 && weir_cuda_fits_packs(dtype, params->length);
    return weir_cuda_grid_init(&kernel->grid, weir_cuda_rows_entry(kernel->kind, dtype, wide),
                               params->count, (int32_t)(WEIR_CUDA_BLOCK / params->team));
}

static weir_error *launch(void *state, const weir_cuda_lane *lane, const weir_launch_args *args) {
    rows_kernel *kernel = state;
    weir_cuda_rows_params *params = &kernel->params;
    const weir_view *in = args->inputs + kernel->backward;
    params->dy = args->inputs[0].data;
    params->x = in[0].data;
    params->y = args->outputs[0].data;
    params->labels.data = kernel->has_labels ? in[1].data : NULL;
    params->labels.task = args->name;
    params->scale = kernel->normalizes ? in[1].data : NULL;
    params->bias = kernel->kind == WEIR_ROWS_LAYER_NORM ? in[2].data : NULL;
    if (kernel->kind != WEIR_ROWS_LAYER_NORM_GRAD)
        return weir_cuda_grid_launch(&kernel->grid, lane, params);
    weir_cuda_sums *sums = &kernel->sums;
    params->moments = (double *)args->workspace + weir_cuda_sums_workspace(sums) / sizeof(double);
    sums->partial.x = params->x;
    sums->partial.dy = params->dy;
    sums->partial.row_moments = params->moments;
    sums->total.first = args->outputs[1].data;
    sums->total.second = args->outputs[2].data;
    WEIR_TRY(weir_cuda_grid_launch(&kernel->grid, lane, params));
    return weir_cuda_sums_launch(sums, lane, args->workspace);
}

const weir_cuda_family weir_cuda_rows = {
    .choose = choose,
    .accepts = weir_cuda_is_plain,
    .state_bytes = sizeof(rows_kernel),
    .prepare = prepare,
    .workspace_bytes = workspace_bytes,
    .launch = launch,
};
