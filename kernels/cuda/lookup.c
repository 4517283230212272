// Ops that take indices as input 1: embedding, the gathers, their gradients, and scatter.
#include "kernels/cuda/gpu/lookup.h"

#include "kernels/cuda/family.h"
#include "kernels/cuda/indices.h"

typedef struct {
    bool sums, replaces; // either way, the output is the table
    bool by_element;
    size_t table_bytes;
    weir_cuda_elements_params params;
    weir_cuda_grid link_grid, grid;
} lookup_kernel;

static lookup_kernel classify(const weir_kernel_spec *spec) {
    const char *op = spec->stages[0].op->name;
    return (lookup_kernel){strstr(op, "_grad") != NULL, strcmp(op, "scatter") == 0,
                           strstr(op, "_elements") != NULL};
}

static bool needs_links(const lookup_kernel *kernel) {
    return (kernel->sums || kernel->replaces) && !kernel->by_element;
}

static void choose(const weir_cuda_device *device, weir_kernel_spec *spec,
                   weir_kernel_choice *choice) {
    lookup_kernel kernel = classify(spec);
    weir_cuda_make_plain(device, spec, choice);
    choice->in_place = kernel.replaces ? 0 : -1;
    choice->workspace_bytes =
        needs_links(&kernel) ? sizeof(uint32_t) * weir_cuda_count(&spec->inputs[1]) : 0;
}

static weir_error *prepare_elements(lookup_kernel *kernel, const weir_operand *table,
                                    const weir_operand *picked, int32_t axis) {
    weir_cuda_elements_params *params = &kernel->params;
    weir_cuda_box lines = weir_cuda_box_of(table), order = weir_cuda_box_of(picked);
    params->stride = (uint32_t)lines.strides[axis];
    memcpy(lines.extents, order.extents, sizeof lines.extents);
    lines.extents[axis] = 1;
    params->lines = weir_cuda_walk_of(&lines, &order);
    params->dtype = table->meta.dtype;
    params->lookup.slots = weir_cuda_axis_of(picked->meta.dims[axis]);
    params->lookup.inner =
        weir_cuda_axis_of(weir_meta_span(&picked->meta, axis + 1, picked->meta.ndim));
    int64_t line_count = weir_meta_span(&picked->meta, 0, axis) * params->lookup.inner.extent;
    if (kernel->sums)
        return weir_cuda_grid_of_packs(&kernel->grid, weir_cuda_add_elements_entry(), line_count,
                                       false);
    return weir_cuda_grid_of_packs(&kernel->grid, weir_cuda_gather_elements_entry(),
                                   params->lookup.count, false);
}

static weir_error *prepare(weir_cuda_device *device, const weir_kernel_spec *spec, void *state) {
    lookup_kernel *kernel = state;
    *kernel = classify(spec);
    const weir_operand *indices = &spec->inputs[1],
                       *table = kernel->sums ? spec->outputs : spec->inputs;
    const weir_operand *picked = kernel->sums       ? spec->inputs
                                 : kernel->replaces ? &spec->inputs[2]
                                                    : spec->outputs;
    bool embeds = strstr(spec->stages[0].op->name, "embedding") != NULL;
    int32_t axis = embeds || kernel->replaces
                       ? 0
                       : weir_cuda_axis_from(weir_cuda_int(spec, "axis"), &table->meta);
    weir_cuda_lookup_params *params = &kernel->params.lookup;
    kernel->table_bytes = weir_meta_bytes(&table->meta);
    params->indices = weir_cuda_indices_into(device, embeds ? WEIR_INDEX_ID : WEIR_INDEX_PLACE,
                                             indices, table, axis);
    params->count = weir_cuda_count(picked);
    if (kernel->by_element)
        return prepare_elements(kernel, table, picked, axis);
    params->slots = weir_cuda_axis_of(weir_cuda_count(indices));
    params->inner = weir_cuda_axis_of(weir_meta_span(&table->meta, axis + 1, table->meta.ndim));
    if (needs_links(kernel))
        WEIR_TRY(weir_cuda_grid_of_packs(&kernel->link_grid, weir_cuda_link_entry(),
                                         weir_cuda_count(indices), false));
    weir_dtype dtype = table->meta.dtype;
    bool wide = weir_cuda_fits_packs(dtype, params->inner.extent);
    const void *entry = kernel->sums       ? weir_cuda_scatter_sum_entry(dtype, wide)
                        : kernel->replaces ? weir_cuda_scatter_entry(weir_dtype_size(dtype), wide)
                                           : weir_cuda_gather_entry(weir_dtype_size(dtype), wide);
    return weir_cuda_grid_of_packs(&kernel->grid, entry, params->count, wide);
}

static size_t workspace_bytes(const void *state) {
    const lookup_kernel *kernel = state;
    return kernel->link_grid.blocks > 0 ? sizeof(uint32_t) * kernel->params.lookup.slots.extent : 0;
}

static weir_error *launch(void *state, const weir_cuda_lane *lane, const weir_launch_args *args) {
    lookup_kernel *kernel = state;
    weir_cuda_lookup_params *params = &kernel->params.lookup;
    params->x = args->inputs[kernel->replaces ? 2 : 0].data;
    params->y = args->outputs[0].data;
    params->indices.data = args->inputs[1].data;
    params->indices.task = args->name;
    params->links = args->workspace;
    if (kernel->sums)
        WEIR_TRY(WEIR_CUDA(cudaMemsetAsync, params->y, 0, kernel->table_bytes, lane->stream));
    if (kernel->replaces && params->y != args->inputs[0].data)
        WEIR_TRY(WEIR_CUDA(cudaMemcpyAsync, params->y, args->inputs[0].data, kernel->table_bytes,
                           cudaMemcpyDeviceToDevice, lane->stream));
    WEIR_TRY(weir_cuda_grid_launch(&kernel->link_grid, lane, params));
    // The lookup's params are the first member, so this serves both kinds of kernel.
    return weir_cuda_grid_launch(&kernel->grid, lane, &kernel->params);
}

const weir_cuda_family weir_cuda_lookup = {
    .choose = choose,
    .accepts = weir_cuda_is_plain,
    .state_bytes = sizeof(lookup_kernel),
    .prepare = prepare,
    .workspace_bytes = workspace_bytes,
    .launch = launch,
};
