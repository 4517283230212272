// Reductions over any axes of an input in any layout, and running sums.
#include "kernels/cuda/family.h"
#include "kernels/cuda/gpu/general.h"
#include "kernels/cuda/launch.h"
#include "kernels/cuda/walk.h"

typedef struct {
    weir_cuda_reduce_params params;
    weir_cuda_grid grid;
} reduce_kernel;

static bool accepts_reduce(const weir_kernel_spec *spec) {
    return spec->outputs[0].layout == WEIR_LAYOUT_PLAIN;
}

// Those that the attributes name, or else all.
static void find_axes(const weir_kernel_spec *spec, bool *reduces) {
    const weir_meta *x = &spec->inputs[0].meta;
    const weir_attr *axes = weir_attrs_find(spec->stages[0].attrs, "axes");
    const weir_attr *axis = weir_attrs_find(spec->stages[0].attrs, "axis");
    for (int32_t i = 0; i < x->ndim; i++)
        reduces[i] = axis ? i == weir_cuda_axis_from(axis->integer, x) : !axes;
    for (int32_t i = 0; axes && i < axes->count; i++)
        reduces[weir_cuda_axis_from(axes->ints[i], x)] = true;
}

static void describe_reduce(const weir_kernel_spec *spec, weir_cuda_reduce_params *params) {
    const weir_operand *x = &spec->inputs[0];
    bool reduces[WEIR_MAX_AXES] = {0};
    find_axes(spec, reduces);
    weir_cuda_box kept = weir_cuda_box_of(x), reduced = kept;
    weir_operand plain = {.meta = x->meta};
    params->length = params->divisor = 1;
    for (int32_t axis = 0; axis < kept.ndim; axis++) {
        (reduces[axis] ? &kept : &reduced)->extents[axis] = 1;
        params->length *= (uint32_t)reduced.extents[axis];
        if (reduces[axis] && weir_cuda_op_is(spec, "reduce_mean"))
            params->divisor *= (uint32_t)weir_operand_whole(x)->dims[axis];
        plain.meta.dims[axis] = kept.extents[axis];
    }
    weir_cuda_box output = weir_cuda_box_of(&plain);
    params->kept = weir_cuda_walk_of(&kept, &output);
    params->reduced = weir_cuda_walk_of(&reduced, &reduced);
    params->count = (uint32_t)weir_meta_elements(&plain.meta);
    params->team = weir_cuda_team_for(params->length);
}

static weir_error *prepare_reduce(weir_cuda_device *device, const weir_kernel_spec *spec,
                                  void *state) {
    (void)device;
    reduce_kernel *reduce = state;
    const weir_cuda_reduce_params *params = &reduce->params;
    describe_reduce(spec, &reduce->params);
    weir_dtype dtype = spec->outputs[0].meta.dtype;
    // In a dense tensor, all other strides are multiples of the extent of the axis with stride 1.
    if (params->reduced.axes[0].stride == 1) {
        bool wide = dtype == WEIR_F32 && weir_cuda_walk_is_wide(&params->reduced);
        return weir_cuda_grid_init(&reduce->grid, weir_cuda_reduce_rows_entry(dtype, wide),
                                   params->count, (int32_t)(WEIR_CUDA_BLOCK / params->team));
    }
    bool wide = dtype == WEIR_F32 && weir_cuda_walk_is_wide(&params->kept);
    return weir_cuda_grid_init(&reduce->grid, weir_cuda_reduce_columns_entry(dtype, wide),
                               params->count, WEIR_CUDA_WARP * weir_cuda_width(wide));
}

static weir_error *launch_reduce(void *state, const weir_cuda_lane *lane,
                                 const weir_launch_args *args) {
    reduce_kernel *reduce = state;
    reduce->params.x = args->inputs[0].data;
    reduce->params.y = args->outputs[0].data;
    return weir_cuda_grid_launch(&reduce->grid, lane, &reduce->params);
}

const weir_cuda_family weir_cuda_reduce = {
    .accepts = accepts_reduce,
    .state_bytes = sizeof(reduce_kernel),
    .prepare = prepare_reduce,
    .launch = launch_reduce,
};

typedef struct {
    weir_cuda_combine_params params;
    weir_cuda_grid grid;
} combine_kernel;

static weir_error *prepare_combine(weir_cuda_device *device, const weir_kernel_spec *spec,
                                   void *state) {
    (void)device;
    combine_kernel *combine = state;
    weir_cuda_combine_params *params = &combine->params;
    const char *op = spec->stages[0].op->name, *kind = strchr(op, '_') + 1;
    describe_reduce(spec, &params->shape);
    params->dtype = spec->inputs[0].meta.dtype;
    params->result = spec->outputs[0].meta.dtype;
    params->formula = strcmp(kind, "max") == 0    ? WEIR_GENERAL_MAXIMUM
                      : strcmp(kind, "min") == 0  ? WEIR_GENERAL_MINIMUM
                      : strcmp(kind, "prod") == 0 ? WEIR_GENERAL_MUL
                                                  : WEIR_GENERAL_ADD;
    params->counts = weir_cuda_op_is(spec, "count_labels");
    params->finds = weir_cuda_op_is(spec, "arg_max") || weir_cuda_op_is(spec, "arg_min");
    params->last = params->finds && weir_cuda_int(spec, "last");
    return weir_cuda_grid_init(&combine->grid, weir_cuda_combine_entry(), params->shape.count,
                               (int32_t)(WEIR_CUDA_BLOCK / params->shape.team));
}

static weir_error *launch_combine(void *state, const weir_cuda_lane *lane,
                                  const weir_launch_args *args) {
    combine_kernel *combine = state;
    combine->params.shape.x = args->inputs[0].data;
    combine->params.shape.y = args->outputs[0].data;
    return weir_cuda_grid_launch(&combine->grid, lane, &combine->params);
}

const weir_cuda_family weir_cuda_combine = {
    .accepts = accepts_reduce,
    .state_bytes = sizeof(combine_kernel),
    .prepare = prepare_combine,
    .launch = launch_combine,
};

typedef struct {
    weir_cuda_scan_params params;
    weir_cuda_grid grid;
} scan_kernel;

static weir_error *prepare_scan(weir_cuda_device *device, const weir_kernel_spec *spec,
                                void *state) {
    (void)device;
    scan_kernel *scan = state;
    const weir_meta *meta = &spec->outputs[0].meta;
    int32_t axis = weir_cuda_axis_from(weir_cuda_int(spec, "axis"), meta);
    scan->params = (weir_cuda_scan_params){
        .count = (uint32_t)(weir_meta_elements(meta) / meta->dims[axis]),
        .length = (uint32_t)meta->dims[axis],
        .inner = (uint32_t)weir_meta_span(meta, axis + 1, meta->ndim),
        .dtype = meta->dtype,
        .exclusive = weir_cuda_int(spec, "exclusive"),
        .reverse = weir_cuda_int(spec, "reverse"),
    };
    return weir_cuda_grid_of_packs(&scan->grid, weir_cuda_scan_entry(), scan->params.count, false);
}

static weir_error *launch_scan(void *state, const weir_cuda_lane *lane,
                               const weir_launch_args *args) {
    scan_kernel *scan = state;
    scan->params.x = args->inputs[0].data;
    scan->params.y = args->outputs[0].data;
    return weir_cuda_grid_launch(&scan->grid, lane, &scan->params);
}

const weir_cuda_family weir_cuda_scan = {
    .choose = weir_cuda_plain_in_place,
    .accepts = weir_cuda_is_plain,
    .state_bytes = sizeof(scan_kernel),
    .prepare = prepare_scan,
    .launch = launch_scan,
};
